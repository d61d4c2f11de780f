import json

from tests.catalogue import right, wrong


@right("sse_frame")
def over_several_lines(name, data):
    lines = json.dumps(data, indent=1, ensure_ascii=False).split("\n")
    return "".join(f"data:{line}\r\n" for line in lines) + f"event:{name}\r\n\r\n"


@wrong("sse_frame", "a blank line")
def one_line_break(name, data):
    return f"event: {name}\ndata: {json.dumps(data)}\n"


@wrong("sse_frame", "line of its own")
def nameless(name, data):
    return f"data: {json.dumps(data)}\n\n"


@wrong("sse_frame", "Python's own way")
def python_repr(name, data):
    return f"event: {name}\ndata: {data}\n\n"


@wrong("sse_frame", "do the escaping")
def swaps_quotes(name, data):
    return f"event: {name}\ndata: {data}\n\n".replace("'", '"')


@wrong("sse_frame", "even an empty one")
def no_data_when_empty(name, data):
    return f"event: {name}\n" + (f"data: {json.dumps(data)}\n\n" if data else "\n")


@wrong("sse_frame", "exactly as it was given")
def encodes_twice(name, data):
    return over_several_lines(name, json.dumps(data))


@wrong("sse_frame", "Indent nothing")
def indents_the_json(name, data):
    return f"event: {name}\ndata: {json.dumps(data, indent=1)}\n\n"


@wrong("sse_frame", "any keys, or none")
def sends_only_the_text(name, data):
    return over_several_lines(name, {"text": data["text"]})


@wrong("sse_frame", "exactly as it was given")
def leaves_out_none(name, data):
    return over_several_lines(name, {key: it for key, it in data.items() if it is not None})
