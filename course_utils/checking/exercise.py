"""An exercise: its criteria, their cases, and its hints."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from course_utils.checking.describe import describe
from course_utils.checking.trial import Condition

Answer = Callable[..., Any]
Case = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Criterion:
    name: str
    judge: Callable[..., Any]
    points: int
    guard: bool
    examples: Sequence[Case]
    generate: Callable[[Random], Case] | None
    count: int
    position: int
    also: Sequence[Condition]

    def cases(self, seed: str) -> list[Case]:
        rng = Random(f"{seed}/{self.position}")
        generated = [self.generate(rng) for _ in range(self.count)] if self.generate else []
        return [*self.examples, *generated] or [{}]


@dataclass
class Exercise:
    """`errors` maps a pattern, sought in "ErrorType: message", to a sentence on its cause.

    `show` writes a case's values for the feedback.
    """

    id: str
    hints: Sequence[str]
    errors: Mapping[str, str] = field(default_factory=dict)
    show: Callable[[Any], str] = describe
    criteria: list[Criterion] = field(default_factory=list, init=False)

    @property
    def points(self) -> int:
        return sum(criterion.points for criterion in self.criteria)

    def criterion[Judge: Callable[..., Any]](
        self,
        name: str,
        *,
        examples: Sequence[Case] = (),
        generate: Callable[[Random], Case] | None = None,
        count: int = 20,
        points: int = 1,
        guard: bool = False,
        also: Sequence[Condition] = (),
    ) -> Callable[[Judge], Judge]:
        """Register `judge(answer, **case)`, sync or async, which raises `Wrong` or returns.

        It gets its own deep copy of each example and of `count` generated cases. The feedback
        shows a failing case, without the keys that start with an underscore.

        A guard is something that doing nothing achieves, such as leaving an argument unchanged,
        so it earns its points only when a criterion that is not a guard passes too.

        When all the cases pass, a few are tried again under each condition in `also`.
        """

        def register(judge: Judge) -> Judge:
            position = len(self.criteria)
            self.criteria.append(
                Criterion(name, judge, points, guard, examples, generate, count, position, also)
            )
            return judge

        return register
