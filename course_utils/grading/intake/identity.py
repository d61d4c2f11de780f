"""Gives each submission a student id: the same one for one student, and never one for two."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import chain, count

from course_utils.grading.intake.author import Author, safe_id
from course_utils.grading.intake.receipt import Receipt
from course_utils.grading.intake.register import Register


def uncontested[Key: Hashable](candidates: dict[Key, set[str]]) -> dict[Key, str]:
    """Those who have one candidate, which is nobody else's."""
    claims = Counter(chain.from_iterable(candidates.values()))
    return {
        key: min(it) for key, it in candidates.items() if len(it) == claims[min(it or [""])] == 1
    }


def free_id(wishes: Iterable[str], taken: set[str]) -> str:
    """The first wish that is not taken, or else the last with a number. It is then taken too."""
    *_, last = wishes = list(wishes)
    numbered = (f"{last}-{number}" for number in count(2))
    student = next(it for it in chain(wishes, numbered) if it.casefold() not in taken)
    taken.add(student.casefold())
    return student


def earlier_holders(new: Iterable[Receipt], receipts: dict[str, Receipt]) -> dict[Author, str]:
    """Under which student each author's work for this module already is.

    Canvas's file ids are all that links an anonymous download with a named one.
    """
    by_author = {receipt.author: student for student, receipt in receipts.items()}
    by_file = {it: student for student, receipt in receipts.items() for it in receipt.file_ids}
    held = {it.author: by_author[it.author] for it in new if it.author in by_author}
    claimed = set(held.values())
    linked = {
        it.author: {by_file[file] for file in it.file_ids if file in by_file} - claimed
        for it in new
        if it.author not in held
    }
    return held | uncontested(linked)


def student_ids(
    authors: list[Author],
    held: dict[Author, str],
    receipts: dict[str, Receipt],
    other_modules: list[dict[str, Receipt]],
    register: Register,
) -> dict[Author, str]:
    """`receipts` are this module's. The surest evidence is used first."""
    lasting: dict[Author, str] = {}
    named: dict[str, set[str]] = defaultdict(set)
    for student, receipt in chain.from_iterable(it.items() for it in other_modules):
        if receipt.author.has_lasting_id and not receipt.members:
            lasting[receipt.author] = student
        elif student not in register.people:
            named[receipt.author.name].add(student)
    ids: dict[Author, str] = {}
    taken: set[str] = set()

    def give(find: Callable[[Author], str | None]) -> None:
        for author in authors:
            student = None if author in ids else find(author)
            if student and student.casefold() not in taken and is_free(student, author):
                ids[author] = student
                taken.add(student.casefold())

    def is_free(student: str, author: Author) -> bool:
        """Work that came from another system is replaced. A classmate's work never is."""
        if student not in receipts or held.get(author) == student:
            return True
        return author not in held and receipts[student].author.system != author.system

    def is_provisional(author: Author) -> bool:
        return receipts[held[author]].author.anonymous and not author.anonymous

    # Canvas names a group's work by one member's id.
    groups = {it: held.get(it, safe_id(it.name)) for it in authors if register.members(it.name)}
    give(lambda it: safe_id(it.name) if groups.get(it) in register.people else groups.get(it))
    give(register.student_of)
    give(lambda it: held[it] if held.get(it) in register.people else None)
    rest = [author for author in authors if author not in ids]
    give(uncontested({it: register.students_like(it) for it in rest}).get)
    give(lambda it: held[it] if it in held and not is_provisional(it) else None)
    give(lasting.get)

    taken |= {it.casefold() for it in chain(receipts, lasting.values(), register.people)}
    wished = Counter(author.plain_id.casefold() for author in authors)
    for author in authors:
        if author not in ids:
            wishes = [author.plain_id]
            if author.system == "Moodle" and author.lms_id and not author.anonymous:
                wishes.append(f"{author.plain_id}-{author.lms_id}")
                if wished[author.plain_id.casefold()] > 1 or len(named[author.name]) > 1:
                    del wishes[0]
            ids[author] = free_id(wishes, taken)
    return ids
