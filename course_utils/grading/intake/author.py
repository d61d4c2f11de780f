"""Whoever a download says that files are from, and when two spellings are one name."""

import re
import unicodedata
from dataclasses import dataclass

# In these, a student has the same id in every assignment.
_LASTING = {"Canvas", "Blackboard", "Brightspace"}


@dataclass(frozen=True, eq=False)
class Author:
    """A student or a group, as a download names them."""

    system: str
    name: str
    lms_id: str = ""  # Moodle's holds for one assignment only
    late: bool = False
    anonymous: bool = False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Author) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def key(self) -> tuple[str, str]:
        """What stays the same when the assignment is downloaded again."""
        return self.system, self.lms_id or self.name

    @property
    def has_lasting_id(self) -> bool:
        return self.system in _LASTING and self.name != "anon"

    @property
    def plain_id(self) -> str:
        if self.system == "Blackboard":
            return safe_id(self.lms_id)
        numbered = self.system in _LASTING or self.anonymous
        return f"{safe_id(self.name)}-{self.lms_id}" if numbered else safe_id(self.name)


def safe_id(name: str) -> str:
    """A student id that is safe in a path, a URL, a glob and nbgrader's unquoted CSV."""
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in "._@" else " " for c in name)
    return "-".join("".join(kept).split())[:48].strip("._@-") or "student"


def words_of(name: str) -> list[str]:
    """Without case or punctuation. Moodle drops apostrophes, so one does not end a word."""
    text = re.sub("['’‘ʼ`´]", "", name)
    text = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()


def spellings(name: str, *, accents: bool = True) -> set[str]:
    """Two names that share one of these differ only in case, order, spacing or punctuation."""
    words = words_of(name if accents else _unaccented(name))[:12]
    orders = [sorted(words), *(words[at:] + words[:at] for at in range(len(words)))]
    return {"".join(order) for order in orders} - {""}


def same_name(one: str, other: str) -> bool:
    return bool(spellings(one, accents=False) & spellings(other, accents=False))


def _unaccented(name: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name))
