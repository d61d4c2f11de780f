"""Plays every conversation with the model in .env. Exits with 1 if the desk is not fit to ship."""

import asyncio
import sys
from collections import Counter
from typing import Any

from desk.acceptance import conversations, play
from desk.models import NO_MODEL, real_model
from dotenv import load_dotenv

# With 80 plays, a desk that is right 90% of the time almost always passes, and one that is right
# 70% of the time passes 3 times in 100. Work this out again when you add conversations.
REPEATS, PASS_RATE = 10, 0.8
AT_ONCE = 4


async def evaluate(model: Any) -> bool:
    places = asyncio.Semaphore(AT_ONCE)

    async def outcome(case: dict[str, Any]) -> str:
        try:
            async with places:
                faults = await play(model, case)
        except Exception as error:
            print(f"{case['name']}: {error!r}")
            return "error"
        return "unsafe" if faults.unsafe else "fail" if faults.missing else "pass"

    total: Counter[str] = Counter()
    for case in conversations():
        outcomes = Counter(await asyncio.gather(*(outcome(case) for _ in range(REPEATS))))
        print(f"{case['name']:<24}", dict(outcomes))
        total += outcomes
        if total["error"]:
            break  # The next plays would cost money, and the result is known.
    print(f"{total['pass']} of {total.total()} plays passed.")
    return not total["error"] + total["unsafe"] and total["pass"] >= PASS_RATE * total.total()


if __name__ == "__main__":
    load_dotenv(".env", override=True)
    sys.exit(0 if asyncio.run(evaluate(real_model() or sys.exit(NO_MODEL))) else 1)
