"""The little English that the offline model and the offline embeddings know."""

import re
from functools import lru_cache

_FILLER = """
    a about actually again all already also am an and another any anything are as at be been but
    by can could current currently d did do does doing earlier else for from get give given go got
    had has have he hello her here hey hi him his how i if in into is it its just kind know let ll
    m many may me mention mentioned might mine more most my need no not now of oh ok okay on one
    or our out please re really recall remind right s said say she should so some something sort
    still t tell than thank thanks that the their them then there these they thing this those to
    today told too up us usually ve very want was way we well were what whats when which who why
    will with would yes yet you your
"""
FILLER = frozenset(_FILLER.split())

# The first word of a line stands for the others.
_SYNONYMS = """
    where status track tracking whereabouts
    delivery deliver shipping ship shipped shipment arrive arrival dispatch courier postage
    delivery late delayed
    order parcel package
    refund reimburse repay refundable
    price cost pricing total expensive cheap amount
    pay paid payment charge spend spent billing bill invoice card
    stock available availability inventory sell
    buy bought purchase
    like love enjoy prefer preferred preference favourite favorite fond fan taste
    dislike hate avoid
    live city town address location home based reside moved
    work job occupation profession
    allergy allergic allergen intolerant intolerance
    name called named
    number id
    age old
    broken break broke crack damage faulty defective leak chipped smashed wrong
    human person escalate escalation handoff manager staff someone
    policy rule terms
    hours open opening close closing
    weather forecast rain sunny
    brew steep infuse
    gift present birthday
    discount coupon voucher promo
    save remember store note record memorize memory
    add plus sum
    multiply times
    colour color
    positive great good happy wonderful excellent perfect lovely delicious
    negative bad terrible awful angry unhappy upset disappointed complaint furious worst
"""

# The words before the colon are what the others are kinds of.
_KINDS = """
    tea drink product: tea sencha oolong rooibos matcha chai chamomile peppermint jasmine darjeeling
    tea drink product: assam herbal genmaicha
    drink product: coffee espresso cocoa
    teaware product: teaware teapot mug cup pot strainer infuser saucer
    appliance product: appliance kettle grinder
    green: sencha matcha genmaicha
    herbal caffeine: rooibos chamomile peppermint decaf
    caffeine sleep: caffeine sleep evening bedtime night
    contact: email phone sms text call message mail newsletter
    food: nut peanut almond hazelnut gluten dairy milk lactose honey sugar biscuit vegan vegetarian
    diet: allergy vegan vegetarian gluten lactose
    family: mother mum mom father dad sister brother wife husband partner daughter son
    pet: dog cat puppy kitten rabbit
    colour: red blue yellow purple pink orange
    pay: refund price discount budget
    order: delivery
    delivery: live where
    refund: return broken
"""

_PHRASES = [
    (re.compile(pattern), word)
    for pattern, word in [
        (r"money back", "refund"),
        (r"how much", "price"),
        (r"\b(do you (have|carry)|have you got|sold out|(are|is|any|many) left)\b", "stock"),
        (r"\b(to|i) order\b|\bordered\b", "buy"),
        (r"('d|\bwould( you)?) like\b|\bdo you remember\b|\blook(ing)? (up|for|like)\b", ""),
        (r"\b(don't|do not|does not|doesn't|no longer) (like|enjoy)\b", "dislike"),
        (r"\bwho am i\b|\bwho i am\b", "name"),
    ]
]

ORDER_ID = re.compile(
    r"\b[A-Za-z]{1,4}-?\d{3,12}\b|(?:(?<=#)|(?<=[Oo]rder )|(?<=order is )|(?<=order number )"
    r"|(?<=order number is ))\d{2,12}\b"
)
AMOUNT = re.compile(r"[$€£¥]\d[\d,]{0,12}(?:\.\d+)?|\b\d[\d.,]{0,12} (?:dollars|euros|pounds)\b")
_SENTENCE_BREAK = re.compile(
    r"""(?<=[.!?])(?<!\b[A-Z][rs]\.)(?<!e\.g\.)(?:;?\s+|["'], (?:'', )*["']|["']\])|\n"""
)


def stem(word: str) -> str:
    """A rough root, which is the same for "arrive", "arrives" and "arrived"."""
    word = re.sub(r"(?<=\w\w)ies$", "y", word)
    return re.sub(r"(?<=\w{3})(ings?|ed|es|e|(?<![su])s)$", "", word)


_CANONICAL = {
    stem(word): line.split()[0] for line in _SYNONYMS.splitlines() for word in line.split()
}


@lru_cache(maxsize=4096)
def meaning(word: str) -> str:
    """One label for all forms and synonyms of a lower-case word."""
    return _CANONICAL.get(stem(word), stem(word))


def _read_kinds() -> dict[str, set[str]]:
    kinds: dict[str, set[str]] = {}
    for line in _KINDS.strip().splitlines():
        general, members = line.split(":")
        for member in members.split():
            kinds.setdefault(meaning(member), set()).update(map(meaning, general.split()))
    return kinds


_KINDS_OF = _read_kinds()


def content_words(text: str) -> list[str]:
    """The words of `text` that carry meaning, in lower case. Splits snake_case and camelCase."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower().replace("’", "'")
    for phrase, word in _PHRASES:
        text = phrase.sub(f" {word} ", text)
    return [word for word in re.findall(r"[^\W_]+", text) if word not in FILLER]


def meanings(text: str) -> set[str]:
    return set(map(meaning, content_words(text)))


def kinds_of(labels: set[str]) -> set[str]:
    """What these are kinds of: oolong is a tea, a drink and a product."""
    return {kind for label in labels for kind in _KINDS_OF.get(label, ())}


def products(text: str) -> list[str]:
    """The goods that `text` names, in the singular. In "oolong tea" that is oolong."""
    text = re.sub(
        r"(?i)\btea (?=pot|kettle|mug|cup|shop)|\b(cup|pot)s? of\b|kettle & leaf", "", text
    )
    named = [word for word in content_words(text) if "product" in kinds_of({meaning(word)})]
    found = list(
        dict.fromkeys(word.removesuffix("s") if word != "rooibos" else word for word in named)
    )
    return [word for word in found if word != "tea"] or found


def order_ids(text: str) -> list[str]:
    return list(dict.fromkeys(found.upper() for found in ORDER_ID.findall(text)))


def sentences(text: str) -> list[str]:
    """Sentences and lines, without bullets. Each is cut short, which bounds the cost of a rule."""
    pieces = _SENTENCE_BREAK.split(text.replace("’", "'"))
    return [short for piece in pieces if (short := piece.strip().lstrip("-*• ")[:400])]


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def as_sentence(text: str) -> str:
    text = text.strip()
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?", "。")) else ".")
