"""Lets a script that speaks Chat Completions answer the Responses API."""


def as_chat(body):
    messages = []
    for item in body["input"]:
        if item["type"] == "message":
            messages.append({"role": item["role"], "content": item["content"]})
        elif item["type"] == "function_call":
            messages.append({"role": "assistant", "content": None, "tool_calls": [item]})
        elif item["type"] == "function_call_output":
            messages.append({"role": "tool", "content": item["output"]})
    return body | {"messages": messages}


def from_chat(body):
    """Anything but a whole completion stays as it is."""
    if not (isinstance(body, dict) and body.get("choices")):
        return body
    message, finish = (body["choices"][0][key] for key in ("message", "finish_reason"))
    parts = [{"type": "output_text", "text": message["content"] or ""}]
    if "refusal" in message:
        parts = [{"type": "refusal", "refusal": message["refusal"]}]
    output = [{"type": "message", "role": "assistant", "content": parts}]
    for call in message.get("tool_calls", []):
        output.append({"type": "function_call", "call_id": call["id"], **call["function"]})
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(finish)
    usage = {
        name.replace("prompt", "input").replace("completion", "output"): value
        for name, value in (body["usage"] or {}).items()
    }
    whole = finish in ("stop", "tool_calls")
    return {
        "status": "incomplete" if reason else "completed" if whole else "failed",
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "usage": usage,
    }
