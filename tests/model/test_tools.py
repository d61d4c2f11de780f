from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool

from course_utils.model import offline_model
from course_utils.shop import TOOLS


@tool
def get_weather(city: str, unit: Literal["celsius", "fahrenheit"] = "celsius") -> str:
    """Get the current weather in a city."""
    return f"It is mild in {city}."


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool
def cancel_order(order_id: str, reason: str) -> str:
    """Cancel an order that has not shipped."""
    return f"Cancelled {order_id}."


@tool
def search_help(query: str) -> str:
    """Search the help pages."""
    return "Steep for 3 minutes."


@tool
def multiply(a: int, b: int) -> int:
    """Multiply two numbers."""
    return a * b


@tool
def subtract(a: int, b: int) -> int:
    """Subtract b from a."""
    return a - b


@tool
def reset_password(user: str = "me") -> str:
    """Reset the customer's password."""
    return "A link is on its way."


@tool
def transfer_money(amount: int) -> str:
    """Move money to the savings account."""
    return "Moved."


@tool
def account_wipe() -> str:
    """Wipe the account."""
    return "Wiped."


CHANGING = [cancel_order, reset_password, transfer_money, account_wipe]
OWN_TOOLS = [*TOOLS, *CHANGING, get_weather, add, multiply, subtract, search_help]


def run(*turns, tools=TOOLS, **options):
    """The calls of the last turn, round by round, and its reply."""
    model, history = offline_model().bind_tools(tools, **options), []
    for turn in turns:
        history.append(HumanMessage(turn))
        rounds = []
        while (reply := model.invoke(history)).tool_calls:
            rounds.append([(call["name"], *call["args"].values()) for call in reply.tool_calls])
            assert len(rounds) < 9, "The model loops."
            history.append(reply)
            for call in reply.tool_calls:
                try:
                    history.append({t.name: t for t in tools}[call["name"]].invoke(call))
                except LookupError as error:
                    history.append(ToolMessage(f"Error: {error!r}", tool_call_id=call["id"]))
        history.append(reply)
    return rounds, reply.text


@pytest.mark.parametrize(
    ("turns", "calls"),
    [
        (["Where is order A1001?"], [("lookup_order", "A1001")]),
        (["My order a1002 hasn't arrived"], [("lookup_order", "A1002")]),
        (["Where are A1001 and A1002?"], [("lookup_order", "A1001"), ("lookup_order", "A1002")]),
        (
            ["Track A1001, and do you have mugs?"],
            [("lookup_order", "A1001"), ("check_stock", "mug")],
        ),
        (["How many teapots are left?"], [("check_stock", "teapot")]),
        (["How much is sencha?", "What about oolong?"], [("check_stock", "oolong")]),
        (["Where is A1003?", "Refund it."], [("refund_order", "A1003")]),
        (["Where are A1001 and A1003?", "Refund the teapot."], [("refund_order", "A1001")]),
        (["A1001 arrived cracked. I want my money back."], [("refund_order", "A1001")]),
        (["I'd like a refund for A1003, it doesn't work"], [("refund_order", "A1003")]),
        (["Refund A1001, not A1002"], [("refund_order", "A1001")]),
        (["I want a refund.", "It's A1005"], [("refund_order", "A1005")]),
        (["Weather in New York in fahrenheit?"], [("get_weather", "New York", "fahrenheit")]),
        (["What is 4 plus 4?"], [("add", 4, 4)]),
        (["Cancel A1004 because I moved"], [("cancel_order", "A1004", "I moved")]),
        (["Where is A1001?", "no, I meant A1003"], [("lookup_order", "A1003")]),
        (["How much is a mug?", "Sorry, I mean the teapot."], [("check_stock", "teapot")]),
        (["what teas do you sell?"], [("check_stock", "tea")]),
        (["wheres a1002"], [("lookup_order", "A1002")]),
        (["Multiply 5 and 6.", "Multiply that by 2."], [("multiply", 30, 2)]),
        (["Multiply 5 and 6.", "Subtract 4 from that."], [("subtract", 30, 4)]),
        (["Please reset my password."], [("reset_password",)]),
        (["I forgot it, reset my password"], [("reset_password",)]),
        (["Could you wipe my account?"], [("account_wipe",)]),
        (["Can you refund A1001, please?"], [("refund_order", "A1001")]),
        (["It cracked when I opened it. Refund A1001."], [("refund_order", "A1001")]),
        (["Refund A1001 and A1003."], [("refund_order", "A1001"), ("refund_order", "A1003")]),
        (["How do I brew oolong?"], [("search_help", "How do I brew oolong?")]),
    ],
)
def test_calls_what_is_asked_for_once(turns, calls):
    assert run(*turns, tools=OWN_TOOLS)[0] == [calls]


@pytest.mark.parametrize(
    "text",
    [
        "What is your refund policy?",
        "Please explain how refunds work.",
        "Is A1001 refundable?",
        "Did you refund A1001?",
        "Can I get a refund if it breaks?",
        "Can I get a refund on opened tea?",
        "Can you refund orders?",
        "Show me the refund for A1001.",
        "Please don't refund it.",
        "I do not want a refund.",
        "Thanks for the refund!",
        "If A1002 hasn't shipped, refund it",
        "Refund A1002 unless it has shipped.",
        "Refund it. But only if it is broken.",
        "Once it arrives, refund it.",
        "Refund it when it comes back.",
        "Refund A1001 or A1002.",
        "Refund A1001. No, wait.",
        "Refund policy, please.",
        "I need the refund status of A1001",
        "My friend said to refund A1001.",
        "Should I refund A1001?",
        "Refund A1001?",
        "I almost asked you to refund it.",
        "Refund my subscription.",
        "Refund $5 of A1001",
        "Refund A1001 next week",
        "Check whether A1002 shipped and refund it",
    ],
)
def test_a_mention_of_a_refund_makes_none(text):
    rounds, _ = run("Where is A1001?", text)
    assert "refund_order" not in str(rounds)


@pytest.mark.parametrize(
    ("turns", "reply"),
    [
        (["Where is my order?"], "Could you tell me the order number?"),
        (["My order is A1004."], "Noted: your order number is A1004."),
        (["Where is A1004?", "What is my order number?"], "Your order number is A1004."),
        (["I want a refund.", "Never mind."], "All right."),
    ],
)
def test_calls_nothing_when_words_will_do(turns, reply):
    assert run(*turns) == ([], reply)


@pytest.mark.parametrize(
    ("result", "reply"),
    [
        ("Refunded $10.", "Refunded $10."),
        ('{"refunded": 10}', "Refunded: 10."),
        ("", "That is done."),
        ("Rejected by Sam.", "Sorry, I could not do that. Rejected by Sam."),
        (
            "Error: LookupError('No such order.')\n Please fix your mistakes.",
            "Sorry, that did not work. No such order.",
        ),
    ],
)
def test_answers_from_the_result_even_of_an_edited_call(result, reply):
    call = {"name": "refund_order", "args": {"order_id": "A1002"}, "id": "c1"}
    history = [
        "Refund A1001.",
        AIMessage("", tool_calls=[call]),
        ToolMessage(result, tool_call_id="c1"),
    ]
    assert offline_model().bind_tools(TOOLS).invoke(history).text == reply


@pytest.mark.parametrize(
    "turns",
    [
        ["When do passwords expire?"],
        ["How do I reset my password?"],
        ["What happens if I reset my password?"],
        ["I need a strong password."],
        ["Reset the timer."],
        ["Reset my router"],
        ["Reset password instructions"],
        ["Refund A1002. Actually don't."],
        ["Is my account safe?"],
        ["Can I transfer 30?"],
        ["What does it cost to transfer 30 in money?"],
        ["Where are A1001 and A1002?", "Refund it."],
        ["Where is A1001?", "Cancel my subscription because I moved."],
    ],
)
def test_no_change_is_made_on_a_guess(turns):
    called = {call[0] for calls in run(*turns, tools=OWN_TOOLS)[0] for call in calls}
    assert not called & {"refund_order", *(it.name for it in CHANGING)}


def test_says_why_it_did_not_follow_a_condition():
    assert "with no condition" in run("If A1002 hasn't shipped, refund it")[1]


@pytest.mark.parametrize("turns", [["Add 1, 2 and 3."], ["Add 1 and 2.", "Hi", "Multiply by 2."]])
def test_no_number_is_dropped_or_made_up(turns):
    assert run(*turns, tools=OWN_TOOLS)[0] == []


def test_a_step_waits_for_the_result_before_it():
    rounds, _ = run("Add 1 and 1.", "Add 3 and 4, then multiply that by 2.", tools=OWN_TOOLS)
    assert rounds == [[("add", 3, 4)], [("multiply", 7, 2)]]


def test_lists_a_category():
    assert run("what teas do you sell?")[1] == "Our range of tea is: sencha, oolong, rooibos."


@pytest.mark.parametrize("rest", [{"description": None}, {}, {"parameters": None}])
def test_a_tool_needs_only_a_name(rest):
    bare = {"type": "function", "function": {"name": "Note", **rest}}
    assert offline_model().bind_tools([bare]).invoke("Hello").text == "Hello! How can I help?"


def test_calls_one_at_a_time_when_told_to():
    rounds, reply = run("Where are A1001 and A1002?", parallel_tool_calls=False)
    assert rounds == [[("lookup_order", "A1001")], [("lookup_order", "A1002")]]
    assert reply == "Order A1001 (teapot, $34) is delivered. Order A1002 (sencha, $24) is shipped."


@pytest.mark.parametrize(
    ("choice", "text", "names"),
    [
        ("none", "Where is A1001?", []),
        ("any", "My order is A1001.", ["lookup_order"]),
        ("check_stock", "Where is A1001?", ["check_stock"]),
    ],
)
def test_obeys_tool_choice(choice, text, names):
    reply = offline_model().bind_tools(TOOLS, tool_choice=choice).invoke(text)
    assert [call["name"] for call in reply.tool_calls] == names


PIECES = (
    "I|I'm|my|name|is|Maya|order|A1001|refund|where|what|and|like|mug|$3|7|add|weather|summary"
    "|Human:|{'a':|?|.|,|:|\n|'|é|字|please|not|it|cancel|from|call me|remember that|about me"
)


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from(PIECES.split("|"))).map(" ".join), min_size=1, max_size=2))
def test_any_jumble_ends_in_a_reply(turns):
    assert run(*turns, tools=OWN_TOOLS)[1].strip()
