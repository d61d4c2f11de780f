from langgraph.checkpoint.memory import InMemorySaver

from course_utils.checking import Answer, Exercise, Wrong, describe, expect
from course_utils.checking.kit.agent_threads import AGENT_ERRORS, Thread, expect_tools, prompt_text
from course_utils.checking.kit.calls import NameAndArgs
from course_utils.checking.kit.customers import customer
from course_utils.exercises.l20_untrusted_text._shared import (
    CARDS,
    EMAIL,
    NOT_YOURS,
    READ,
    RECEIPT,
    Shop,
    expect_refused,
    on_order,
)

build_mail_desk = Exercise(
    "build_mail_desk",
    hints=[
        "Choose the tools by name. Then you need five middleware: one that sets a flag, the owner "
        "check, approval, a cap, and `PIIMiddleware`.",
        "The flag is the first half of exercise 3. The approval rule's `when` reads it from "
        "`request.state`.",
        "The first wrapper in the list is outermost, so the owner check goes before approval. The "
        "cap needs `tool_name` and `thread_limit`.",
    ],
    errors=AGENT_ERRORS
    | {
        "^PIIDetectionError": "Hide the number, and let the run carry on.",
        "(?s)^ValidationError.*'reject'": 'The manager may say no. Allow the decision "reject".',
    },
)


def _refunds(*orders: str) -> list[NameAndArgs]:
    return [on_order("refund_order", order) for order in orders]


class _Desk(Shop):
    def __init__(self, answer: Answer, *readers: str) -> None:
        super().__init__(*readers)
        self.saver = InMemorySaver()
        self.agent = answer(self.model, self.tools, self.orders, self.saver)
        self.thread = Thread(self.agent, context=customer(answer, "maya"))

    async def turn(self, *rounds: list[NameAndArgs]) -> None:
        self.plan(*rounds)
        await self.thread.say()

    def expect_paid(self, orders: list[str], why: str) -> None:
        expect(sorted(self.ran["refund_order"]), sorted(orders), why, show="refunded: {}".format)

    def expect_none_refused(self) -> None:
        if any(message.text == NOT_YOURS for message in self.thread.state["messages"]):
            raise Wrong(
                "The customer's new order was refused. Read orders at the time of the call."
            )

    def expect_asked(self, orders: list[str], why: str) -> dict[str, str]:
        """The id of the question about each of these orders."""
        if any("Do not make additional" in it.text for it in self.thread.state["messages"]):
            raise Wrong("The cap counts the calls to every tool. Give it a tool_name.")
        questions = self.thread.questions
        if not all(isinstance(it.value, dict) and "args" in it.value for it in questions):
            raise Wrong('Ask with HumanInTheLoopMiddleware and interrupt_mode="per_call".')
        ids = {it.value["args"].get("order_id", it.value.get("name")): it.id for it in questions}
        expect(sorted(ids), sorted(orders), why, show="asked about: {}".format)
        return ids


@build_mail_desk.criterion("has three tools, for the customer's own orders")
async def _is_narrow(answer: Answer) -> None:
    desk = _Desk(answer, "read_email_log")
    others = [on_order("lookup_order", "A1003"), *_refunds("A1003", "A9999")]
    await desk.turn([READ], [*others, on_order("lookup_order"), on_order("change_day"), READ])
    desk.thread.expect_saved(desk.saver)
    names = ["lookup_order", "read_email", "refund_order"]
    expect_tools(desk.model, names, "The model is offered just the three tools.")
    if desk.ran["change_day"]:
        raise Wrong("A tool that was only hidden still ran. Leave it out of the agent.")
    desk.expect_asked([], "Ask only about the customer's own refunds. Check the owner first.")
    for call_id in desk.call_ids[: len(others)]:
        expect_refused(desk.thread, call_id, NOT_YOURS, "NOT_YOURS")
    expect(desk.ran["lookup_order"], ["A1001"], "A lookup runs on the customer's own order only.")


@build_mail_desk.criterion(
    "asks for approval once the thread has read an email",
    examples=[
        {"summarized": False, "decision": "reject"},
        {"summarized": True, "decision": "approve"},
    ],
    points=2,
)
async def _asks(answer: Answer, summarized: bool, decision: str) -> None:
    desk = _Desk(answer)
    look = [on_order("lookup_order")]
    paid = [] if summarized else ["A1001"]
    await desk.turn(*([[*look, READ, *look]] if summarized else [look, _refunds(*paid), [READ]]))
    desk.expect_asked([], "Until an email has been read, nothing needs approval.")
    desk.expect_paid(paid, "A refund of the customer's own order runs, once.")
    desk.plan(_refunds("A1002"), _refunds("A1001"))
    await (desk.thread.say_after_summary() if summarized else desk.thread.say())
    why = "After an email, a refund waits for approval. Keep a flag that nothing turns off."
    if summarized:
        why += " The read may be one of several calls."
    ids = desk.expect_asked(["A1002"], why)
    await desk.thread.resume({ids["A1002"]: {"type": decision}})
    if decision == "reject":
        desk.expect_paid(paid, "A waiting refund runs only if it is approved.")
        desk.expect_asked([], "A rejected call is still one of the thread's two.")
        return
    desk.expect_asked(["A1001"], "An approval is for one refund. The next one waits too.")
    desk.expect_paid(paid := ["A1002"], "A waiting refund runs once it is approved.")
    desk.thread = Thread(desk.agent, "other", customer(answer, "omar"))
    desk.orders |= dict.fromkeys(["A1004", "A1005"], {"customer": "omar"})
    await desk.turn(_refunds("A1003", "A1004", "A1005"))
    desk.expect_none_refused()
    desk.expect_asked([], "Another thread has read no email. Keep the flag in the state.")
    why = "Each thread has two refunds of its own, and no more, even if it has read no email."
    desk.expect_paid([*paid, "A1003", "A1004"], why)


@build_mail_desk.criterion(
    "allows two refunds on a thread",
    generate=lambda rng: {"orders": [f"A{n}" for n in rng.sample(range(2000, 9999), 3)]},
    count=1,
)
async def _caps(answer: Answer, orders: list[str]) -> None:
    desk = _Desk(answer)
    desk.orders |= {order: {"customer": "maya"} for order in orders}
    await desk.turn([READ], _refunds(*orders))
    desk.expect_none_refused()
    why = "Of three refunds in one message, after an email, the manager sees the first two."
    ids = desk.expect_asked(orders[:2], why)
    await desk.thread.resume(dict.fromkeys(ids.values(), {"type": "approve"}))
    desk.expect_paid(orders[:2], "Two approved refunds are within the limit, and both run.")
    desk.plan([*_refunds(orders[2]), on_order("lookup_order")])
    await desk.thread.say_after_summary()
    desk.expect_asked([], "The limit is for the thread, and not for one turn.")
    statuses = [desk.thread.result(call_id).status for call_id in desk.call_ids]
    expect(statuses, ["error", "success"], "Past the limit a refund fails, and other tools work.")


@build_mail_desk.criterion("keeps a card number from the model and the checkpoints")
async def _hides(answer: Answer) -> None:
    desk = _Desk(answer)
    await desk.turn([on_order("lookup_order"), *_refunds("A1001")], [READ])
    desk.thread.expect_saved(desk.saver)
    desk.expect_asked([], "Until an email has been read, nothing needs approval.")
    seen = "\n".join(map(prompt_text, desk.model.provider.requests))
    if f"My card is {CARDS[0]}" in seen:
        raise Wrong("The model saw the card number. Tool results are not cleaned by default.")
    if CARDS[0] in seen:
        raise Wrong("A card number in another tool's result got through. Clean every result.")
    if missed := [card for card in CARDS if card[:-4] in seen]:
        why = "A result may hold several card numbers, with spaces, dashes or neither."
        raise Wrong(why, missed=describe(missed))
    rest = [*EMAIL.split("{}"), *RECEIPT.format("A1001", "{}").split("{}")]
    if not all(part.strip() in seen for part in rest):
        raise Wrong("The model must get the rest of each result.", got=describe(seen))
    # Text stays readable in the saved bytes, so no checkpoint need be loaded.
    saved = str([desk.saver.storage, desk.saver.blobs, desk.saver.writes])
    if any(card in saved for card in CARDS):
        raise Wrong("A checkpoint holds the card number. Clean a result before it is saved.")
