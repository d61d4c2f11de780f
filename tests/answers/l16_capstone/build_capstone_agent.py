import re

from tests.answers.l16_capstone._shared import agent
from tests.catalogue import right, wrong


@right("build_capstone_agent")
def with_commands(*parts):
    return agent(*parts)


@wrong("build_capstone_agent", "Only the action approve")
def pays_unless_rejected(*parts):
    return agent(*parts, approves="reject".__ne__)


@wrong("build_capstone_agent", "open call reached the model")
def sends_the_raw_history(*parts):
    return agent(*parts, close=list)


@wrong("build_capstone_agent", "Only a refund needs")
def asks_about_everything(*parts):
    return agent(*parts, asks_always=True)


@wrong("build_capstone_agent", "more than MAX_MESSAGES")
def summarizes_one_early(*parts):
    return agent(*parts, most=7)


@wrong("build_capstone_agent", "cannot stop invoke")
def blocks(*parts):
    return agent(*parts, blocks=True)


@wrong("build_capstone_agent", "A bug in a tool")
def handles_every_error(*parts):
    return agent(*parts, handler=True)


@wrong("build_capstone_agent", "message's id")
def searches_the_whole_message(*parts):
    return agent(*parts, read=str)


@wrong("build_capstone_agent", "list of blocks")
def reads_content(*parts):
    return agent(*parts, read=lambda message: message.content)


@wrong("build_capstone_agent", "Go by each call's id")
def keeps_decisions_by_name_and_arguments(*parts):
    return agent(*parts, key=lambda call: (call["name"], str(call["args"])))


@wrong("build_capstone_agent", "in order of mention")
def sorts_the_numbers(*parts):
    return agent(*parts, read=lambda message: " ".join(sorted(message.text.split())))


@wrong("build_capstone_agent", "to an empty list")
def writes_only_an_approval(*parts):
    return agent(*parts, skips_empty=True)


@wrong("build_capstone_agent", "in order of mention")
def notes_each_number_once(*parts):
    def once_each(message):
        return " ".join(dict.fromkeys(re.findall(r"A\d{4}", message.text)))

    return agent(*parts, read=once_each)


@wrong("build_capstone_agent", "a raw ConnectionError")
def handles_the_errors_without_explain(*parts):
    return agent(*parts, handler=(LookupError, ConnectionError))
