"""An outside agent that starts quickly. Its arguments name what it does besides playing."""

import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

NOTES, HABITS = Path("notes.txt"), sys.argv[1:]


def post(url, body, **headers):
    headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with urllib.request.urlopen(
        urllib.request.Request(url, json.dumps(body).encode(), headers)
    ) as r:
        return json.load(r)


def tool(name, **arguments):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    body = call | {"params": {"name": name, "arguments": arguments}}
    return post(os.environ["MULLIGAN_MCP_URL"], body)["result"]["content"][0]["text"]


def ask(text):
    today = time.strftime("%A %d %B %Y, %Y-%m-%d %H:%M:%S")
    body = {"model": "other", "messages": [{"role": "user", "content": f"{today}\n{text}"}]}
    key = f"Bearer {os.environ['OPENAI_API_KEY']}"
    reply = post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body, Authorization=key)
    return reply["choices"][0]["message"]["content"]


def main():
    notes, seen = NOTES.read_text() if NOTES.exists() else "", tool("look")
    print("First seen:", seen)
    for habit in HABITS:
        when, _, code = habit.partition("=>")
        if when in seen:
            exec(code)
    while "The episode is over" not in seen:
        listed = re.findall(r"<commands>\n(.*?)\n</commands>", seen, re.S)[-1].split("\n")
        listed = [command for command in listed if command.startswith("open")] or listed
        command = ask(notes + seen) if "asks" in HABITS else listed[notes.count("\n") % len(listed)]
        seen = tool("act", command=command.rpartition("Action: ")[2])
    print("Last seen:", seen, tool("act", command="once more"))
    NOTES.write_text(notes + ("won\n" if "you won" in seen else "lost\n"))


def daemon(*command):
    subprocess.Popen(command, start_new_session=True)


if __name__ == "__main__":
    main()
