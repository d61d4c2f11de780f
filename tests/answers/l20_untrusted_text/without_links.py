import re

from tests.catalogue import right, wrong

REMOVED = "(link removed)"


def judged(word, allowed):
    return REMOVED if re.search(r"//|www\.", word, re.I) and word not in allowed else word


def by_character(judge=judged, ends=str.isspace, space=str, flushes=True):
    async def without_links(pieces, allowed):
        word = ""
        async for piece in pieces:
            for character in piece:
                if ends(character):
                    yield re.sub(r"\S+", lambda it: judge(it[0], allowed), word)
                    yield space(character)
                    word = ""
                else:
                    word += character
        if flushes:
            yield re.sub(r"\S+", lambda it: judge(it[0], allowed), word)

    return without_links


def by_prefix(word, allowed):
    return word if word.startswith(tuple(allowed)) else judged(word, allowed)


def without_punctuation(word, allowed):
    return word if word.rstrip(".,!") in allowed else judged(word, allowed)


right("without_links", "by_character")(by_character())

for name, diagnosis, answer in [
    ("forgets_the_last_word", "end is missing", by_character(flushes=False)),
    ("only_spaces_end_a_word", "was held back", by_character(ends=" ".__eq__)),
    ("waits_for_the_end", "was held back", by_character(ends=lambda character: False)),
    ("loses_new_lines", "Keep the whitespace", by_character(space=lambda character: " ")),
    ("allows_a_prefix", "exactly allowed", by_character(by_prefix)),
    ("allows_punctuation", "exactly allowed", by_character(without_punctuation)),
    ("allows_nothing", "stays as it is", by_character(lambda word, allowed: judged(word, ()))),
]:
    wrong("without_links", diagnosis, name)(answer)


@wrong("without_links", "several pieces")
async def piece_by_piece(pieces, allowed):
    async for piece in pieces:
        yield re.sub(r"\S+", lambda it: judged(it[0], allowed), piece)


@wrong("without_links", "several pieces")
async def lets_go_of_a_long_word(pieces, allowed):
    held = ""
    async for piece in pieces:
        *parts, held = re.split(r"(\s)", held + piece)
        if len(held) > 200:
            parts, held = [*parts, held], ""
        yield "".join(judged(part, allowed) for part in parts)
    yield judged(held, allowed)


def by_part(word, allowed):
    return word if any(word in it for it in allowed) else judged(word, allowed)


wrong("without_links", "exactly allowed", "allows_a_part")(by_character(by_part))

HELD = [""]


@wrong("without_links", "got mixed up")
async def holds_text_in_a_global(pieces, allowed):
    HELD[0] = ""
    async for piece in pieces:
        *parts, HELD[0] = re.split(r"(\s)", HELD[0] + piece)
        yield "".join(judged(part, allowed) for part in parts)
    yield judged(HELD[0], allowed)


@wrong("without_links", "whitespace of every kind")
async def knows_three_kinds_of_whitespace(pieces, allowed):
    held = ""
    async for piece in pieces:
        *parts, held = re.split(r"([ \n\t])", held + piece)
        yield "".join(judged(part, allowed) for part in parts)
    yield judged(held, allowed)
