from langchain_core.messages import ToolCall

from tests.catalogue import right, wrong


def whole_call(remote, args):
    return ToolCall(type="tool_call", id="x", name=remote.name, args=args)


def caller(
    failed=lambda result: result.status != "success",
    reason=lambda result: f"The carrier says: {result.text}",
    has_data=lambda result: result.artifact is not None,
    data=lambda result: result.artifact["structured_content"],
    text=lambda result: "\n".join(block.get("text", "") for block in result.content),
    send=whole_call,
    times=1,
):
    async def call(remote, args):
        for _ in range(times):
            result = await remote.ainvoke(send(remote, args))
        if failed(result):
            raise RuntimeError(reason(result))
        return data(result) if has_data(result) else text(result)

    return call


right("call_remote", "joins_the_blocks_itself")(caller())

for name, diagnosis, answer in [
    ("bare_arguments", "Bare arguments", caller(send=lambda remote, args: args)),
    ("never_raises", "Only its status", caller(failed=lambda result: False)),
    ("raises_the_blocks", "Raise with", caller(reason=lambda result: result.content)),
    ("whole_artifact", "one level down", caller(data=lambda result: result.artifact)),
    (
        "first_block",
        "several blocks",
        caller(text=lambda result: result.content[0].get("text", "")),
    ),
    ("content", "text as a string", caller(text=lambda result: result.content)),
    ("assumes_data", "None as its artifact", caller(has_data=lambda result: True)),
    ("reads_the_words", "not by its words", caller(failed=lambda result: "Error" in result.text)),
    ("twice", "Call the tool once", caller(times=2)),
    (
        "drops_empty_data",
        "even if it is empty",
        caller(has_data=lambda result: (result.artifact or {}).get("structured_content")),
    ),
]:
    wrong("call_remote", diagnosis, name)(answer)


@wrong("call_remote", "Do not unwrap")
async def unwraps_the_result_key(remote, args):
    result = await remote.ainvoke(ToolCall(name=remote.name, args=args, id="1", type="tool_call"))
    if result.status == "error":
        raise RuntimeError(result.text)
    if result.artifact is None:
        return result.text
    data = result.artifact["structured_content"]
    return data.get("result", data)


for name, diagnosis, answer in [
    ("first_block_of_an_error", "Raise with", caller(reason=lambda it: it.content[0]["text"])),
    ("drops_spaces", "with its spaces", caller(text=lambda result: result.text.replace(" ", ""))),
    ("none_for_no_text", "text as a string", caller(text=lambda result: result.text or None)),
    (
        "drops_a_none",
        "Call the tool once",
        caller(send=lambda remote, args: whole_call(remote, {k: v for k, v in args.items() if v})),
    ),
]:
    wrong("call_remote", diagnosis, name)(answer)


right("call_remote", "strips")(caller(text=lambda result: result.text.strip()))
