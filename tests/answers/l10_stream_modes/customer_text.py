from langchain_core.messages import AIMessage, AIMessageChunk

from tests.catalogue import right, wrong


@right("customer_text")
def by_pattern(part, speakers):
    match part:
        case {"type": "messages", "data": (AIMessage(text=text), {"langgraph_node": node})}:
            return str(text) * (node in speakers)
    return ""


@wrong("customer_text", "Only a messages part")
def unpacks_any_part(part, speakers):
    message, metadata = part["data"]
    return by_pattern(part, speakers)


@wrong("customer_text", "Only AI messages")
def by_node_alone(part, speakers):
    spoke = part["type"] == "messages" and part["data"][1]["langgraph_node"] in speakers
    return part["data"][0].text if spoke else ""


@wrong("customer_text", "not one of the speakers")
def by_type_alone(part, speakers):
    return by_pattern(part, [*speakers, "agent", "agent_notes"])


@wrong("customer_text", "arrives whole")
def chunks_only(part, speakers):
    text = by_pattern(part, speakers)
    return text if text and isinstance(part["data"][0], AIMessageChunk) else ""


@wrong("customer_text", ".type is not 'ai'")
def by_the_type_field(part, speakers):
    text = by_pattern(part, speakers)
    return text if text and part["data"][0].type == "ai" else ""


@wrong("customer_text", "Any node in speakers")
def agent_only(part, speakers):
    return by_pattern(part, ["agent"])


@wrong("customer_text", "list of blocks")
def reads_content(part, speakers):
    return by_pattern(part, speakers) and part["data"][0].content


@wrong("customer_text", "Do not strip")
def strips(part, speakers):
    return by_pattern(part, speakers).strip()


@wrong("customer_text", "list of blocks")
def takes_the_first_block(part, speakers):
    content = by_pattern(part, speakers) and part["data"][0].content
    return content if isinstance(content, str) else content[0].get("text", "")


@wrong("customer_text", "Only AI messages")
def hides_only_tools_and_humans(part, speakers):
    if part["type"] != "messages" or part["data"][0].type in ("tool", "human"):
        return ""
    return part["data"][0].text if part["data"][1]["langgraph_node"] in speakers else ""


@wrong("customer_text", "both tool calls and text")
def hides_a_message_with_calls(part, speakers):
    text = by_pattern(part, speakers)
    return "" if text and part["data"][0].tool_calls else text


@wrong("customer_text", "A chunk that ends a reply")
def skips_the_chunk_that_finishes(part, speakers):
    is_last = part["type"] == "messages" and part["data"][0].response_metadata.get("finish_reason")
    return "" if is_last else by_pattern(part, speakers)


@wrong("customer_text", "nothing between them")
def joins_blocks_with_a_space(part, speakers):
    content = by_pattern(part, speakers) and part["data"][0].content
    if isinstance(content, str):
        return content
    return " ".join(block["text"] for block in content if block["type"] == "text")
