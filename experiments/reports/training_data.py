"""Episodes as conversations to train on: each step's request, and the reply that was played."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from mulligan.agents.models.roles import Role
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Message, Reply
from mulligan.agents.reply import own_words, parse_reply
from mulligan.agents.transcript import about_task
from mulligan.experiments.store.calls import Exchange, common_length
from mulligan.experiments.store.reader import RunReader
from mulligan.inputs import InputError
from mulligan.memory.note_tools import NOTE_TOOLS
from mulligan.records import Episode, Key


def conversations(
    run: RunReader, episodes: Iterable[Episode], with_lessons: bool
) -> Iterator[dict[str, Any]]:
    """One for each step that a model chose. A first trial that arms share is given once."""
    written: set[Key] = set()
    episodes = list(episodes)
    worlds = {} if with_lessons else _worlds_to_name(episodes)
    for episode in episodes:
        if episode.broken or episode.paid_by in written:
            continue
        written.add(episode.paid_by)
        for step, exchange in _played(episode, run.exchanges(episode)):
            asked = list(map(_standard, exchange.request["messages"]))
            if not with_lessons and _has_note_tools(exchange.request.get("tools", [])):
                raise InputError(
                    f"The arm {episode.arm} read its notes in mid-episode, so they cannot be taken "
                    "out. Drop --no-lessons, or choose another --arm."
                )
            if episode.lessons and not with_lessons:
                change = _system_prompts(episode, run.manifest.arms[episode.arm].prompts)
                asked = _without_lessons(asked, episode.lessons, *change)
            if world := worlds.get(episode.key):
                asked = _naming(world, asked)
            said = _said(exchange.reply, episode.steps[step - 1].action)
            tools = {"tools": exchange.request["tools"]} if "tools" in exchange.request else {}
            about = episode.key.stated() | {"step": step, "solved": episode.solved}
            about |= {} if episode.world is None else {"world": episode.world}
            about |= {"stage": episode.stage} if episode.stage else {}
            yield {"messages": [*asked, said], **tools, "metadata": about}


def _worlds_to_name(episodes: list[Episode]) -> dict[Key, str]:
    """Without its lessons, a task reads alike in worlds whose right moves contradict each other."""
    versions: dict[tuple[str, object, str], list[str]] = defaultdict(list)
    names: dict[str, dict[Key, str]] = defaultdict(dict)
    changed: set[tuple[str, object]] = set()
    for episode in episodes:
        for id, secret in episode.secrets.items():
            if secret not in (known := versions[episode.env, episode.world, id]):
                known.append(secret)
                changed |= {(episode.env, episode.world)} if len(known) > 1 else set()
    for episode in episodes:
        words = [] if episode.world is None else [f"world {episode.world}"]
        words += [f"stage {episode.stage}"] if (episode.env, episode.world) in changed else []
        names[episode.env][episode.key] = f"You are in {', '.join(words)}." if words else ""
    return {
        k: name for own in names.values() if len({*own.values()}) > 1 for k, name in own.items()
    }


def _naming(world: str, messages: list[Message]) -> list[Message]:
    first, *rest = messages
    if first["role"] == "system" and isinstance(first["content"], str):
        return [first | {"content": f"{world}\n\n{first['content']}"}, *rest]
    return [{"role": "system", "content": world}, *messages]


def _played(episode: Episode, exchanges: list[Exchange]) -> Iterator[tuple[int, Exchange]]:
    """Of a step's plans, drafts, checks and re-asks, the last reply that gave its action."""
    by_step = defaultdict(list)
    for exchange in exchanges:
        if exchange.role == Role.ACTOR and not exchange.reply.fault:
            by_step[exchange.step].append(exchange)
    for number, step in enumerate(episode.steps, 1):
        if number > episode.replayed and step.action and (made := by_step[number]):
            yield number, max(reversed(made), key=partial(_likeness, step.action))


def _likeness(action: str, exchange: Exchange) -> tuple[bool, ...]:
    reply = exchange.reply
    moved = parse_reply(reply.text, [action], multiline="\n" in action).action == action
    calls_to_move = bool(reply.message and not _has_note_tools(reply.message["tool_calls"]))
    return calls_to_move, moved, _has(reply.text, action)


def _has_note_tools(tools: list[dict[str, Any]]) -> bool:
    return any(tool.get("function", {}).get("name") in NOTE_TOOLS for tool in tools)


def _standard(message: Message) -> Message:
    """Without the hidden reasoning that some servers want back with a tool call."""
    return {key: value for key, value in message.items() if not key.startswith("reasoning")}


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


def _system_prompts(episode: Episode, templates: dict[str, str]) -> tuple[str, str]:
    """The stretch of the system prompt that its lessons change: with them, and without."""
    values = about_task(episode) | {"multiline": False, "json": False, "style": "react"}
    values |= {"tell_limit": True, "asked_forms": ()}
    prompts, unlearnt = Prompts(templates), values | {"lessons": []}
    full, bare = prompts.render("system", **values), prompts.render("system", **unlearnt)
    start = common_length(full, bare)
    end = common_length(full[start:][::-1], bare[start:][::-1])
    return full[start : len(full) - end], bare[start : len(bare) - end]


def _without_lessons(
    messages: list[Message], lessons: list[str], full: str, bare: str
) -> list[Message]:
    """From an actor that writes its own prompts, only their texts can be taken."""
    first, *rest = messages
    if full and isinstance(first.get("content"), str) and full in first["content"]:
        return [first | {"content": first["content"].replace(full, bare, 1)}, *rest]
    texts = re.compile("|".join(map(re.escape, sorted(lessons, key=len, reverse=True))))
    return [
        message | {"content": texts.sub("", message["content"])}
        if message["role"] != "assistant" and isinstance(message.get("content"), str)
        else message
        for message in messages
    ]
