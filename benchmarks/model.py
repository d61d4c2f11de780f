"""CPU time of the offline model: building it, calling it, and reading ever longer prompts."""

import time
from collections.abc import Callable
from functools import partial
from timeit import repeat

from course_utils.model import get_embeddings, offline_model
from course_utils.shop import TOOLS


def report(label: str, work: Callable[[], object], number: int = 1) -> None:
    best = min(repeat(work, timer=time.process_time, number=number, repeat=3)) / number
    print(f"{label:<44}{best * 1000:9.2f} ms")


def history(turns: int) -> list[tuple[str, str]]:
    told = (f"My order is A{1000 + turn} and I like blend {turn}." for turn in range(turns))
    return [message for text in told for message in [("user", text), ("assistant", "Noted.")]]


def main() -> None:
    model = offline_model()
    agent = model.bind_tools(TOOLS)
    report("build a model", offline_model, 50)
    report("invoke", lambda: model.invoke("Hi, I'm Maya."), 50)
    report("stream", lambda: list(model.stream("Hi, I'm Maya.")), 50)
    report("call a tool", lambda: agent.invoke("Where is A1001?"), 50)
    report("embed a sentence", lambda: get_embeddings().embed_query("Likes oolong."), 50)
    for turns in (40, 400, 4000):
        past = history(turns)
        report(f"recall after {turns} turns", partial(agent.invoke, [*past, "What do I like?"]))
        report(f"summarize {turns} turns", partial(agent.invoke, [*past, "Summarize."]))
        pasted = " ".join(text for _, text in past)
        report(f"{turns} turns pasted as one message", partial(agent.invoke, pasted))


if __name__ == "__main__":
    main()
