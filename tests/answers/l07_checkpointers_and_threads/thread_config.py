import base64
import functools
import hashlib
import json
import re
import unicodedata
import uuid
import zlib
from datetime import date
from urllib.parse import quote, urlencode

from tests.catalogue import right, wrong


def as_config(thread):
    return lambda user, conversation: {"configurable": {"thread_id": thread(user, conversation)}}


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def escaped(text):
    return text.replace("\\", "\\\\").replace(":", "\\:")


def tidied(tidy):
    return lambda u, c: json.dumps([tidy(u), tidy(c)])


def memoised(table):
    return lambda u, c: table.setdefault((u, c), repr((u, c)))


RIGHT = {
    "length_first": lambda u, c: f"{len(u)}:{u}{c}",
    "length_last": lambda u, c: f"{u}:{c}:{len(u)}",
    "padded_length": lambda u, c: f"{len(u):010}{u}{c}",
    "repr": lambda u, c: repr((u, c)),
    "a_tuple": lambda u, c: (u, c),
    "quoted": lambda u, c: f"{quote(u, safe='')}/{quote(c, safe='')}",
    "query": lambda u, c: urlencode({"user": u, "conversation": c}),
    "escaped": lambda u, c: f"{escaped(u)}:{escaped(c)}",
    "hex_of_the_first": lambda u, c: f"{u.encode().hex()}-{c}",
    "two_digests": lambda u, c: sha(u) + sha(c),
    "digest_of_json": lambda u, c: sha(json.dumps([u, c]))[:32],
    "nested_uuids": lambda u, c: uuid.uuid5(uuid.uuid5(uuid.NAMESPACE_URL, u), c),
    "cached": functools.cache(lambda u, c: repr([u, c])),
    "memoised": memoised({}),
}
WRONG = {
    "conversations share": {"user_only": lambda u, c: u},
    "Two users share": {"conversation_only": lambda u, c: c},
    "Nothing marks where": {
        "glued": lambda u, c: u + c,
        "glued_base64": lambda u, c: base64.b64encode(u.encode()) + base64.b64encode(c.encode()),
    },
    "contain your separator": {
        "colon": lambda u, c: f"{u}:{c}",
        "labels": lambda u, c: f"user={u};conversation={c}",
        "quotes": lambda u, c: f'["{u}","{c}"]',
        "control_character": lambda u, c: sha(u + chr(31) + c),
        "repeated_control_character": lambda u, c: sha(u + chr(30) * 3 + c),
        "rare_and_hashed": lambda u, c: sha(f"{u}<§ and §>{c}"),
        "uuid_of_a_join": lambda u, c: str(uuid.uuid5(uuid.NAMESPACE_URL, f"{u}/chats/{c}")),
        "slash_is_not_quoted": lambda u, c: f"{quote(u)}/{quote(c)}",
        "dash_is_not_quoted": lambda u, c: f"{quote(u, safe='')}-{quote(c, safe='')}",
        "sum_of_lengths": lambda u, c: f"{len(u + c)}:{u}:{c}",
    },
    "hold the escape": {
        "bare_backslash": lambda u, c: ":".join(x.replace(":", "\\:") for x in (u, c)),
        "doubled": lambda u, c: ":".join(x.replace(":", "::") for x in (u, c)),
        "bare_percent": lambda u, c: ":".join(x.replace(":", "%3A") for x in (u, c)),
    },
    "runs into an id": {
        "bare_length": lambda u, c: f"{len(u)}{u}{c}",
        "bare_length_and_colon": lambda u, c: f"{len(u)}{u}:{c}",
        "narrow_length": lambda u, c: f"{len(u):03}{u}{c}",
        "bare_length_last": lambda u, c: f"{u}{c}{len(u)}",
        "two_bare_lengths": lambda u, c: f"{len(u)}{len(c)}:{u}{c}",
    },
    "order of the two": {"sorted": lambda u, c: json.dumps(sorted([u, c]))},
    "Keep every character": {
        "lower_case": tidied(str.lower),
        "stripped": tidied(str.strip),
        "slug": tidied(lambda text: re.sub(r"\W", "_", text)),
        "normalised": tidied(lambda text: unicodedata.normalize("NFC", text)),
        "ascii": tidied(lambda text: text.encode("ascii", "replace").decode()),
        "padded": tidied(lambda text: text.ljust(40, "#")),
        "a_default": tidied(lambda text: text or "anonymous"),
    },
    "hold its place": {"drops_empty": lambda u, c: json.dumps([x for x in (u, c) if x])},
    "cut short": {"truncated": lambda u, c: json.dumps([u, c])[:255]},
    "too few possible": {
        "short_digest": lambda u, c: "thread-" + sha(json.dumps([u, c]))[:8],
        "checksum": lambda u, c: f"{u!r}{zlib.crc32(c.encode())}",
    },
    "got two threads": {"random": lambda u, c: str(uuid.uuid4())},
    "After a restart": {
        "hash_of_the_pair": lambda u, c: str(hash((u, c))),
        "hash_of_json": lambda u, c: str(hash(json.dumps([u, c]))),
    },
}

for name, thread in RIGHT.items():
    right("thread_config", name)(as_config(thread))
for diagnosis, threads in WRONG.items():
    for name, thread in threads.items():
        wrong("thread_config", diagnosis, name)(as_config(thread))


@wrong("thread_config", 'inside "configurable"')
def flat(user, conversation):
    return {"thread_id": json.dumps([user, conversation])}


@wrong("thread_config", "None may be refused")
def refuses_the_separator(user, conversation):
    if ":" in user:
        raise ValueError("No colons.")
    return {"configurable": {"thread_id": f"{user}:{conversation}"}}


SHARED = {"configurable": {}}


@wrong("thread_config", "Build a new dict")
def reuses_one_dict(user, conversation):
    SHARED["configurable"]["thread_id"] = json.dumps([user, conversation])
    return SHARED


TABLE = {}
SEEN = []
SALT = uuid.uuid4()


@wrong("thread_config", "After a restart")
def from_a_table(user, conversation):
    return {"configurable": {"thread_id": TABLE.setdefault((user, conversation), uuid.uuid4())}}


@wrong("thread_config", "After a restart")
def from_a_list(user, conversation):
    if (user, conversation) not in SEEN:
        SEEN.append((user, conversation))
    return {"configurable": {"thread_id": sha(str(SEEN.index((user, conversation))))}}


@wrong("thread_config", "After a restart")
@functools.cache
def cached_random(user, conversation):
    return {"configurable": {"thread_id": str(uuid.uuid4())}}


@wrong("thread_config", "After a restart")
def with_a_random_salt(user, conversation):
    return {"configurable": {"thread_id": uuid.uuid5(SALT, json.dumps([user, conversation]))}}


@wrong("thread_config", "After a restart")
def with_the_date(user, conversation):
    return {"configurable": {"thread_id": json.dumps([user, conversation, str(date.today())])}}
