"""Answers every memory's prompts on Oddhouse with just what the quoted episodes prove.

It reads only the prompt, and writes facts in the words that the rule-based player reads.
"""

import json
import random
import re

from keepers import form_of

from mulligan import Reply
from mulligan.envs.oddhouse.baseline import proved_by
from mulligan.envs.oddhouse.errands import Errand

FACT = re.compile(r"(?:Washing|Waking|Marking|Carrying|Shelving) [^.\n]*? (?:is safe|does harm)\.")


def proved(prompt):
    episodes = re.findall(r"<episode>\n(.*?)</episode>", prompt, re.S)
    own = Errand.read(prompt.partition("<objective>")[2])
    return [str(fact) for text in episodes for fact in proved_by(Errand.read(text) or own, text)]


def answer(prompt, form):
    facts = [*dict.fromkeys(proved(prompt))]
    kept = re.findall(r"<(lessons?|cheatsheet)>\n(.*?)</\1>", prompt, re.S)
    known = [*dict.fromkeys(FACT.findall(" ".join(text for _, text in kept)))]
    told = FACT.findall("".join(re.findall(r"<critique>(.*?)</critique>", prompt, re.S)))
    new = [fact for fact in facts or told if fact not in known]
    return {
        "cheatsheet": "\n".join(known + new) or "Nothing yet.",
        "insight": {"insight": " ".join(facts), "helpful": [], "harmful": []},
        "bullets": {"bullets": [{"section": "Facts", "text": fact} for fact in new]},
        "changes": {"changes": [{"do": "add", "text": fact} for fact in new]},
        "routines": {"routines": [{"name": "A chore", "steps": fact} for fact in known + new]},
        "items": {"items": [{"title": "Facts", "content": " ".join(facts) or "None."}]},
        "procedure": {"procedure": " ".join(facts) or "Nothing was proved."},
    }[form]


def with_a_slip(said, rng):
    if isinstance(said, str):
        whole = f"<cheatsheet>\n{said}\n</cheatsheet>"
        remark = " I have put it between <cheatsheet> and </cheatsheet>, as you asked."
        return rng.choice([f"{whole}\n{remark}", whole + remark, f"<cheatsheet>\n{said}"])
    text, [(key, items), *_] = json.dumps(said), said.items()
    slips = [text[:-1] + ",}", repr(said), text[:-1], f'{text}\nYou asked for {{"{key}": "..."}}.']
    if isinstance(items, list):
        stray = {"do": "agree", "rule": 999} if key == "changes" else {"note": "nothing"}
        slips += [json.dumps(items), json.dumps({key: [stray, *items]})]
        slips += [json.dumps({key: [item | {"replaces": 0} for item in items]})]
    if key == "insight":
        slips += [json.dumps(said | {"helpful": [999]})]
    return rng.choice(slips)


class IdealWriter:
    def __init__(self, slips: bool = False):
        self.slips = slips

    def complete(self, request):
        prompt = request.messages[-1]["content"]
        if request.tools:  # The arm notes. It appends, and is done.
            given = json.dumps({"file": "facts", "text": "\n".join(proved(prompt)) or "None."})
            call = {"id": "", "function": {"name": "append_note", "arguments": given}}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
            return "Done" if len(request.messages) > 1 else Reply("", message=message)
        said = answer(prompt, form_of({"messages": request.messages}))
        if self.slips:
            return with_a_slip(said, random.Random(request.seed))
        return f"<cheatsheet>\n{said}\n</cheatsheet>" if isinstance(said, str) else json.dumps(said)
