"""A model that answers every memory's prompts in the right form, by the request alone."""

import json
import random
import re
import zlib

from endpoint import Response, text_of, wander

METHODS = ("exprag", "expel", "awm", "cheatsheet", "ace", "reasoningbank", "memrl")


def form_of(request):
    """The first key of the JSON object that a prompt asks for, or else `cheatsheet` or None."""
    prompt = request["messages"][-1]["content"]
    asked = re.search(r'Reply with one JSON object.*\n\{"(\w+)"', prompt)
    return asked[1] if asked else "cheatsheet" if "between <cheatsheet>" in prompt else None


def vectors(request):
    """Texts are near as far as they share words."""
    data = []
    for index, text in enumerate(request["input"]):
        vector = [0.0] * 128
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % 128] += 1
        data.append({"index": index, "embedding": vector})
    usage = {"prompt_tokens": len("".join(request["input"])) // 4}
    return Response(body={"data": data[::-1], "usage": usage})


def keeper(request, otherwise=wander):
    if "input" in request:
        return vectors(request)
    rng = random.Random(f"{request.get('seed')}{text_of(request)}")
    note = f"Note {rng.randrange(10**9)}."
    listed = [int(number) for number in re.findall(r"<lesson>\n(\d+)\. ", text_of(request))]
    vote = [{"do": rng.choice(["agree", "remove"]), "rule": rule} for rule in listed[:1]]
    replies = {
        "reason": {"won": "You have won" in text_of(request)},
        "changes": {"changes": [{"do": "add", "text": note}, *vote]},
        "routines": {"routines": [{"name": "A routine", "steps": note}]},
        "routine": {"routine": note},  # As a run of an earlier release asks.
        "insight": {"insight": note, "helpful": listed[:1], "harmful": listed[1:2]},
        "bullets": {"bullets": [{"section": "Notes", "text": note}]},
        "items": {"items": [{"title": "A note", "when": "Always.", "content": note}]},
        "procedure": {"procedure": note},
    }
    if (form := form_of(request)) == "cheatsheet":
        return f"<cheatsheet>{note}</cheatsheet>"
    return json.dumps(replies[form]) if form else otherwise(request)


class Keeper:
    def complete(self, request):
        return keeper({"messages": request.messages, "seed": request.seed})
