from concurrent.futures import ThreadPoolExecutor, as_completed

from langchain_core.messages import ToolMessage

from tests.catalogue import harmless, right, wrong


def answer_one(call, tools, catch=Exception, words=repr, status="error"):
    try:
        return {each.name: each for each in tools}[call["name"]].invoke(call)
    except catch as error:
        return ToolMessage(words(error), tool_call_id=call["id"], status=status)


@right("answer_tool_calls")
def invokes_with_the_whole_call(message, tools):
    return [answer_one(call, tools) for call in message.tool_calls]


@wrong("answer_tool_calls", "Each call gets one answer")
def only_the_first_call(message, tools):
    return [answer_one(call, tools) for call in message.tool_calls[:1]]


@wrong("answer_tool_calls", "Catch any Exception")
def catches_too_little(message, tools):
    return [answer_one(call, tools, catch=(LookupError, ValueError)) for call in message.tool_calls]


@wrong("answer_tool_calls", "raises on bad arguments")
def catches_only_a_missing_order(message, tools):
    return [answer_one(call, tools, catch=LookupError) for call in message.tool_calls]


@wrong("answer_tool_calls", "act only on what it reads")
def says_only_that_it_failed(message, tools):
    return [answer_one(call, tools, words=lambda _: "Failed.") for call in message.tool_calls]


@wrong("answer_tool_calls", 'status="error"')
def forgets_the_status(message, tools):
    return [answer_one(call, tools, status="success") for call in message.tool_calls]


@wrong("answer_tool_calls", "tool that does not exist")
def looks_up_outside_the_try(message, tools):
    by_name = {each.name: each for each in tools}
    return [answer_one(call, [by_name[call["name"]]]) for call in message.tool_calls]


@wrong("answer_tool_calls", "its invoke method")
def calls_the_tool_inside_the_try(message, tools):
    def answer(call):
        try:
            content = {each.name: each for each in tools}[call["name"]](**call["args"])
        except Exception as error:
            return ToolMessage(str(error), tool_call_id=call["id"], status="error")
        return ToolMessage(content, tool_call_id=call["id"])

    return [answer(call) for call in message.tool_calls]


for mutant in (
    "if call['name'] not in by_name: => pass",
    """raise LookupError(f"There is no tool called {call['name']}.") => pass""",
):
    harmless("answer_tool_calls", mutant, "The KeyError that follows also holds the name.")


@right("answer_tool_calls")
def side_by_side(message, tools):
    with ThreadPoolExecutor() as workers:
        return list(workers.map(lambda call: answer_one(call, tools), message.tool_calls))


@wrong("answer_tool_calls", "Each call gets one answer")
def in_the_order_of_finishing(message, tools):
    with ThreadPoolExecutor() as workers:
        running = [workers.submit(answer_one, call, tools) for call in message.tool_calls]
        return [done.result() for done in as_completed(running)]


@wrong("answer_tool_calls", "act only on what it reads")
def takes_any_key_error_for_an_unknown_tool(message, tools):
    def answer(call):
        def words(error):
            return f"No tool {call['name']}" if isinstance(error, KeyError) else str(error)

        return answer_one(call, tools, words=words)

    return [answer(call) for call in message.tool_calls]


@wrong("answer_tool_calls", "that it names exactly once")
def keeps_the_last_tool_found(message, tools):
    answers, chosen = [], None
    for call in message.tool_calls:
        chosen = next((each for each in tools if each.name == call["name"]), chosen)
        name = chosen.name if chosen else call["name"]
        answers.append(answer_one(call | {"name": name}, tools))
    return answers


@wrong("answer_tool_calls", "marked as an error")
def goes_by_the_word_error(message, tools):
    answers = invokes_with_the_whole_call(message, tools)
    return [m.model_copy(update={"status": "error"}) if "Error" in m.text else m for m in answers]


@wrong("answer_tool_calls", "pass only the args")
def wraps_the_message(message, tools):
    answers = invokes_with_the_whole_call(message, tools)
    return [ToolMessage(str(m), tool_call_id=m.tool_call_id, status=m.status) for m in answers]


@wrong("answer_tool_calls", "hiding a slip")
def passes_the_arguments_as_keywords(message, tools):
    return [
        answer_one(call | {"args": {"args": call["args"]}}, tools) for call in message.tool_calls
    ]


@wrong("answer_tool_calls", "was run again")
def tries_a_failure_again(message, tools):
    answers = [(call, answer_one(call, tools)) for call in message.tool_calls]
    return [answer_one(call, tools) if it.status == "error" else it for call, it in answers]


@wrong("answer_tool_calls", "as tool_call_id, not id")
def quotes_the_call_as_id(message, tools):
    return [ToolMessage(answer_one(call, tools).text, id=call["id"]) for call in message.tool_calls]


@wrong("answer_tool_calls", "returns for the call's arguments")
def passes_the_arguments_by_position(message, tools):
    names = {each.name: list(each.args) for each in tools}
    return [
        answer_one(
            call
            | {"args": dict(zip(names.get(call["name"], []), call["args"].values(), strict=False))},
            tools,
        )
        for call in message.tool_calls
    ]


@wrong("answer_tool_calls", "so only read it")
def takes_the_calls_out(message, tools):
    return [answer_one(message.tool_calls.pop(0), tools) for _ in list(message.tool_calls)]


@wrong("answer_tool_calls", "args may be empty")
def reads_the_first_arg(message, tools):
    return [answer_one(call, tools, words=lambda e: e.args[0]) for call in message.tool_calls]


@wrong("answer_tool_calls", "cut short")
def shortens_the_error(message, tools):
    return [answer_one(call, tools, words=lambda it: repr(it)[:200]) for call in message.tool_calls]


@wrong("answer_tool_calls", "Each call gets one answer")
def answers_five_calls(message, tools):
    return [answer_one(call, tools) for call in message.tool_calls[:5]]


@wrong("answer_tool_calls", "may have no calls")
def has_a_worker_for_each_call(message, tools):
    with ThreadPoolExecutor(len(message.tool_calls)) as pool:
        return list(pool.map(lambda call: answer_one(call, tools), message.tool_calls))
