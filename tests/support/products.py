"""Memories with clients of their own, and a scripted model for them, mem0 and the example agent."""

import json
import os
import random
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
from endpoint import Response, completion, text_of, tool_call, wander


class Diary:
    """It has the model sum up each episode twice, side by side, and keeps that in a file."""

    reads_lessons = False

    def __init__(self, base_url, api_key, folder):
        assert not any(folder.iterdir())
        self.client = openai.OpenAI(base_url=base_url, api_key=api_key)
        self.file = folder / "diary"
        self.file.touch()

    def recall(self, episode):
        return self.file.read_text().splitlines()

    def remember(self, episode):
        def sum_up(way):
            text = f"{os.environ.get('TODAY', '2031-04-05')}. Sum up in way {way}: {episode.steps}"
            asked = {"model": "other", "messages": [{"role": "user", "content": text}]}
            return self.client.chat.completions.create(**asked).choices[0].message.content

        ways = random.sample([1, 2], 2)
        with ThreadPoolExecutor() as pool, self.file.open("a") as file:
            print(*sorted(pool.map(sum_up, ways)), file=file)

    def close(self):
        self.client.close()


class Fickle(Diary):
    def recall(self, episode):
        return [*super().recall(episode), os.environ.get("TODAY", "")]


def model(request):
    """Whatever it says depends on the request's seed, and not on the day."""
    if "input" in request and "messages" not in request:
        return _embedded(request["input"])
    text, rng = text_of(request), random.Random(request.get("seed"))
    if "Sum up" in text:
        return f"Summary {rng.randrange(1000)} of way {re.search(r'way (.)', text)[1]}."
    if "## New Messages" in text:
        new = text.rpartition("## New Messages")[2].partition("## Observation Date")[0]
        return json.dumps({"memory": [{"id": "0", "text": " ".join(new.split())[-300:]}]})
    return _agent(request, rng) if "add_note" in str(request.get("tools")) else wander(request)


def _agent(request, rng):
    results = [m["content"] for m in request["messages"] if m["role"] == "tool"]
    last, id = results[-1] if results else "", f"c{len(results)}"
    if len(results) < 2:
        return tool_call({}, "look" if results else "read_notes", id)
    if last == "Kept.":
        return completion("", usage={"prompt_tokens": 50, "completion_tokens": 1})
    if "The episode is over" in last:
        return tool_call({"text": last.split("<observation>")[1].strip()[:200]}, "add_note", id)
    listed = re.findall(r"<commands>\n(.*?)\n</commands>", last, re.S)[-1].split("\n")
    return tool_call({"command": rng.choice(listed)}, "act", id)


def _embedded(texts):
    data = []
    for text in texts:
        data.append({"embedding": (vector := [0.0] * 32)})
        for word in text.split():
            vector[zlib.crc32(word.encode()) % 32] += 1
    return Response(body={"data": data, "usage": {"prompt_tokens": len(str(texts)) // 4}})


class Counting:
    """A script that keeps the server's own count."""

    def __init__(self, script=model):
        self.script, self.used = script, []

    def __call__(self, request):
        said = self.script(request)
        if isinstance(said, str):
            usage = {"prompt_tokens": len(text_of(request)) // 4, "completion_tokens": 7}
            said = completion(said, usage=usage)
        self.used.append(sum(said.body["usage"].values()))
        return said


EXAMPLES = Path(__file__).parents[2] / "examples"
