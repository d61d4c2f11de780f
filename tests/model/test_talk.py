import pytest
from langchain.agents.middleware.summarization import DEFAULT_SUMMARY_PROMPT
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, get_buffer_string

from course_utils.model import offline_model
from course_utils.shop import SYSTEM_PROMPT


def chat(*turns, system=SYSTEM_PROMPT):
    model, history = offline_model(), [SystemMessage(system)]
    for turn in turns:
        history.append(HumanMessage(turn))
        history.append(model.invoke(history))
    return history


def reply(*turns, **options):
    return chat(*turns, **options)[-1].text


@pytest.mark.parametrize(
    ("told", "asked", "answer"),
    [
        ("Hi, I'm Maya.", "What's my name?", "Your name is Maya."),
        ("im sam", "whats my name", "Your name is Sam."),
        ("my name is zoë", "Who am I?", "Your name is Zoë."),
        ("我叫小明", "Do you remember my name?", "Your name is 小明."),
        ("My order A1001 is late.", "What is my order number?", "Your order number is A1001."),
        ("My order number is 12345", "What was my order?", "Your order number is 12345."),
        ("I paid $34.50 for it.", "How much did I pay?", "You paid $34.50 for it."),
        ("I live in Köln.", "Where do I live?", "You live in Köln."),
        ("I love oolong.", "Which tea do I like?", "You love oolong."),
        ("I'm allergic to nuts", "What am I allergic to?", "You are allergic to nuts."),
        ("My bike is a Brompton 🚲", "What is my bike?", "Your bike is a Brompton 🚲."),
        ("Remember that I skip sugar", "Do I skip sugar?", "You skip sugar."),
    ],
)
def test_recalls_what_it_was_sent_and_nothing_else(told, asked, answer):
    assert reply(told, "Thanks!", asked) == answer
    assert reply("Thanks!", asked).startswith("I don't know")


@pytest.mark.parametrize(
    ("turns", "answer"),
    [
        (["I'm Maya.", "Hello"], "Hello, Maya! How can I help?"),
        (["I'm Maya.", "Please call me Sam", "What's my name?"], "Your name is Sam."),
        (["I live in Rome.", "I moved to Oslo.", "Where do I live?"], "You moved to Oslo."),
        (["I prefer oolong.", "I prefer sencha now.", "What do I prefer?"], "You prefer sencha."),
        (["I like chai.", "I don't like chai.", "What do I dislike?"], "You do not like chai."),
        (["My dog's name is Rex.", "What's my name?"], "I don't know your name."),
        (["What's my dog's name?", "What is my dog?"], "I don't know your dog."),
        (["im waiting", "whats my name"], "I don't know your name."),
        (["My order is A1001", "no, I meant A1003"], "Noted: your order number is A1003."),
        (["I'm Sorry.", "What's my name?"], "I don't know your name."),
        (["My postcode is AB123.", "What's my order number?"], "I don't know your order number."),
        (["I like oolong.", "What's my favourite colour?"], "I don't know your favourite colour."),
        (["Who are you?"], "I am the support agent of Kettle & Leaf, a small tea shop."),
    ],
)
def test_conversations(turns, answer):
    assert reply(*turns) == answer


@pytest.mark.parametrize("text", ["Write a poem.", "What is the capital of France?"])
def test_admits_to_being_a_stand_in(text):
    assert "small rule-based stand-in" in reply(text)


@pytest.mark.parametrize(
    "system",
    [
        "Summary so far: The customer's name is Maya. The customer likes oolong.",
        "Give a brief answer, using this summary: Maya asked about A1001 and likes oolong.",
        "Profile: {'name': 'Maya', 'likes': ['oolong']}",
        "What you know:\n- Name: Maya\n- Likes oolong",
        "Memories: ['You are talking to Maya.', 'The user likes oolong.']",
    ],
)
def test_recalls_from_a_system_prompt(system):
    answer = reply("What's my name and what do I like?", system=system)
    assert answer == "Your name is Maya. You like oolong."


@pytest.mark.parametrize(
    "profile",
    [
        'Customer profile: {"name": null, "city": null, "allergies": []}',
        "Customer profile: {'name': None, 'city': '', 'allergies': []}",
        'Customer profile:\n{\n  "name": null,\n  "city": null,\n  "allergies": []\n}',
        'Customer profile: {"name": null, "city": null, "allergies": [], "order_id": "A1001"}',
        "Customer profile: name=None city=None allergies=[]",
        "Profile(name=None, city=None, allergies=[])",
        "Name: unknown\nCity: none\nAllergies: []",
    ],
)
@pytest.mark.parametrize("asked", ["What is my name?", "Where do I live?", "Am I allergic?"])
def test_an_empty_field_tells_nothing(profile, asked):
    answer = reply(asked, system=f"{SYSTEM_PROMPT}\n{profile}")
    assert answer == reply(asked)
    assert answer.startswith("I don't know")


def test_answers_from_the_shops_rules():
    system = f"{SYSTEM_PROMPT} Refunds are accepted for 30 days. Shipping takes 3 days."
    assert reply("What is the return policy?", system=system) == "Refunds are accepted for 30 days."
    assert reply("How long does delivery take?", system=system) == "Shipping takes 3 days."


EARLIER = "The customer's name is Maya. The customer lives in Rome."
HISTORY = [HumanMessage("I live in Oslo. My order is A1001."), AIMessage("Noted.")]
PASTED = get_buffer_string(HISTORY)


@pytest.mark.parametrize(
    "prompt",
    [
        [*HISTORY, HumanMessage(f"Summary to date: {EARLIER}\n\nExtend it with the messages.")],
        [SystemMessage(f"Summary: {EARLIER}"), *HISTORY, HumanMessage("Update the summary.")],
        [SystemMessage(f"Summarize the chat.\nEarlier summary: {EARLIER}"), *HISTORY],
        [SystemMessage(EARLIER), *HISTORY, SystemMessage("Write a brief summary of the above.")],
        [SystemMessage(EARLIER), *HISTORY, HumanMessage("What has happened so far?")],
        [SystemMessage(f"You summarise chats. {EARLIER}"), HumanMessage(PASTED)],
        DEFAULT_SUMMARY_PROMPT.format(
            messages=get_buffer_string([HumanMessage(EARLIER), *HISTORY], format="xml")
        ),
        f"Condense this:\n{PASTED}\n\nPrevious summary: {EARLIER}",
        f"Earlier summary: {EARLIER}\nMessages: {HISTORY}\nNew summary:",
    ],
)
def test_extends_a_summary_however_it_is_asked(prompt):
    assert offline_model().invoke(prompt).text == (
        "The customer's name is Maya. The customer lives in Oslo. The customer has order A1001."
    )


def test_a_running_summary_stays_short_and_loses_old_details():
    turns = ["I'm Maya. My order is A1001. I paid $34."]
    turns += [
        f"My {thing} is blue."
        for thing in ["hat", "car", "bike", "door", "coat", "bag", "pen", "boat"]
    ]
    summary = ""
    for turn in turns:
        summary = reply(turn, "Summarize our chat.", system=f"Summary: {summary}")
    assert len(summary.split()) <= 40

    def recall(question):
        return reply(question, system=f"Summary: {summary}")

    assert recall("What's my name?") == "Your name is Maya."
    assert recall("What's my order number?") == "Your order number is A1001."
    assert recall("What is my boat?") == "Your boat is blue."
    assert recall("How much did I pay?").startswith("I don't know")
