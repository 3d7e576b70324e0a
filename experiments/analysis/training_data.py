"""Episodes as conversations to train on: each step's request, and the reply that was played."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from os.path import commonprefix
from typing import Any

from mulligan.agents.models.roles import Role
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Message, Reply
from mulligan.agents.reply import own_words
from mulligan.agents.transcript import about_task
from mulligan.experiments.store.calls import Exchange
from mulligan.experiments.store.reader import RunReader
from mulligan.inputs import InputError
from mulligan.memory.records import Episode, Key


def conversations(
    run: RunReader, episodes: Iterable[Episode], with_lessons: bool
) -> Iterator[dict[str, Any]]:
    """One for each step that a model chose. A first trial that arms share is given once."""
    templates = run.meta("prompts", {})
    written: set[Key] = set()
    for episode in episodes:
        if episode.broken or episode.paid_by in written:
            continue
        written.add(episode.paid_by)
        unwanted = [] if with_lessons else _lesson_texts(episode, templates)
        for step, exchange in _played(episode, run.exchanges(episode)):
            asked = [_without(message, unwanted) for message in exchange.request["messages"]]
            said = _said(exchange.reply, episode.steps[step - 1].action)
            tools = {"tools": exchange.request["tools"]} if "tools" in exchange.request else {}
            about = episode.key._asdict() | {"step": step, "solved": episode.solved}
            yield {"messages": [*asked, said], **tools, "metadata": about}


def _played(episode: Episode, exchanges: list[Exchange]) -> Iterator[tuple[int, Exchange]]:
    """Of a step's plans, drafts and re-asks, the last reply that has its action."""
    by_step = defaultdict(list)
    for exchange in exchanges:
        if exchange.role == Role.ACTOR and not exchange.reply.fault:
            by_step[exchange.step].append(exchange)
    for number, step in enumerate(episode.steps, 1):
        if number > episode.replayed and step.action and (made := by_step[number]):
            having = [exchange for exchange in made if _has(exchange.reply.text, step.action)]
            called = [exchange for exchange in made if exchange.reply.message]
            yield number, (called or having or made)[-1]


def _said(reply: Reply, action: str) -> Message:
    """Less what was not played: reasoning, further calls, and made-up observations."""
    if reply.message:
        said = {"role": "assistant", "content": reply.message.get("content")}
        return said | {"tool_calls": reply.message["tool_calls"][:1]}
    cut = own_words(reply.text, [action], multiline="\n" in action)
    return {"role": "assistant", "content": cut if _has(cut, action) else reply.text}


def _has(text: str, action: str) -> bool:
    spellings = action, json.dumps(action, ensure_ascii=False)[1:-1]
    return any(spelling.casefold() in text.casefold() for spelling in spellings)


def _lesson_texts(episode: Episode, templates: dict[str, dict[str, str]]) -> list[str]:
    """What its lessons add to the system prompt and then, for other prompts, each one bare."""
    if not episode.lessons or episode.arm not in templates:
        return episode.lessons
    prompts = Prompts(templates[episode.arm])
    values = about_task(episode) | {"multiline": False, "json": False, "style": "react"}
    full, bare = (
        prompts.render("system", **values | {"lessons": x}) for x in (episode.lessons, [])
    )
    start = len(commonprefix([full, bare]))  # noqa: RUF071 - these are not paths.
    added = full[start : start + len(full) - len(bare)]
    if full.replace(added, "") != bare:
        raise InputError(
            f"The system prompt of {episode.arm} has lessons in more than one place, or other "
            "words where there are none, so they cannot be left out. Drop --no-lessons."
        )
    return [added, *episode.lessons]


def _without(message: Message, texts: list[str]) -> Message:
    content = message.get("content")
    if message["role"] == "assistant" or not isinstance(content, str):
        return message
    for text in texts:
        content = content.replace(text, "")
    return message | {"content": content}
