"""The parts of the viewer, as HTML. The server and the saved file hold the same ones."""

import html
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, pairwise, takewhile
from operator import eq
from typing import Any

from mulligan.agents.protocols import Message
from mulligan.experiments.store.calls import Exchange
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer.graphs.drawing import trial_roles
from mulligan.experiments.viewer.selection import first_trials, in_arm_order, pick_trial
from mulligan.experiments.viewer.trial_history import remarks, tell
from mulligan.experiments.viewer.web.overview import overview_values
from mulligan.experiments.viewer.web.rendering import address, picture, render
from mulligan.inputs import InputError
from mulligan.memory.records import Episode, Key


class Pages:
    """`held` are the episodes of a saved file. Without it, all are reachable as they arrive."""

    def __init__(self, run: RunReader, held: Sequence[Key] | None = None) -> None:
        self.run, self.held = run, None if held is None else set(held)
        self._building = threading.Lock()
        self._overview: tuple[int | None, str] = (None, "")

    def part(self, name: str, query: Mapping[str, str]) -> str:
        """The part that an `address` names."""
        if name == "overview":
            return self.overview()
        parts = {"task": self.task, "episode": self.episode, "calls": self.calls}
        try:
            repeat, trial = (int(query.get(field, "1")[:18]) for field in ("repeat", "trial"))
            position = int(query.get("position", "0")[:18])
            key = Key(query["env"], query["task"], query["arm"], repeat, trial, position)
            show = None if name == "overlay" else parts[name]
        except (KeyError, ValueError):
            raise InputError("This address names no view.") from None
        return show(key) if show else self.overlay(key, query.get("trials", "all"))

    def overview(self) -> str:
        with self._building:
            if (revision := self.run.revision()) != self._overview[0]:
                page = render("overview.html", **overview_values(self.run, self.held))
                self._overview = revision, page
            return self._overview[1]

    def task(self, key: Key) -> str:
        keys = [other for other in self.held or self.run.keys() if other[:2] == key[:2]]
        several = len({other.repeat for other in keys}) > 1
        others = [
            (
                k,
                k.arm
                + f" · repeat {k.repeat}" * several
                + f" · position {k.position}" * bool(k.position),
            )
            for k in first_trials(in_arm_order(self.run, keys))
        ]
        trials = tell(self._trials(key))
        return render("task.html", trials=trials, others=others, overlays=self.overlays(key))

    def overlays(self, key: Key) -> dict[str, str]:
        """The choices of trials to draw, the default first. A file has no room for every pair."""
        played = [episode.trial for episode in self._trials(key) if episode.steps]
        if len(played) < 3:
            return {"all": "All trials"} if played else {}
        ends = played[0], played[-1]
        pairs = [ends, *(combinations(played, 2) if self.held is None else pairwise(played))]
        choices = {f"{a},{b}": f"Trials {a} and {b}" for a, b in pairs}
        everything = {"all": f"All {len(played)} trials"}
        return everything | choices if len(played) == 3 else choices | everything

    def overlay(self, key: Key, choice: str) -> str:
        episodes = [
            episode
            for episode in self._trials(key)
            if episode.steps and (choice == "all" or str(episode.trial) in choice.split(","))
        ]
        if not episodes:
            raise InputError("None of these trials has steps to draw.")
        return render("overlay.html", picture=picture(episodes), roles=trial_roles(episodes))

    def episode(self, key: Key) -> str:
        siblings = self._trials(key)
        episode = pick_trial(siblings, key.trial)
        paid = self.run.calls(episode.paid_by) if episode.shared_from else []
        asked = {call.step for call in self.run.calls(key)} | {c.step for c in paid if c.step}
        return render(
            "episode.html",
            trial=tell(siblings)[siblings.index(episode)],
            siblings=siblings,
            picture=picture([episode]) if episode.steps else None,
            asked=asked,
            remarks=remarks,
        )

    def calls(self, key: Key) -> str:
        episode = pick_trial(self._trials(key), key.trial)
        return html.escape(json.dumps(list(_packed(self.run.exchanges(episode)))), quote=False)

    def search(self, text: str) -> list[str]:
        """The addresses of the episodes in which the text was said."""
        wanted = text.lower()
        episodes = self.run.episodes()
        return [address("episode", e.key) for e in episodes if wanted in _said(e).lower()]

    def _trials(self, key: Key) -> list[Episode]:
        trials = [e for e in self.run.trials(key) if self.held is None or e.key in self.held]
        if not trials:
            raise InputError(f"This run has no episode of {key.task} in the arm {key.arm}.")
        return trials


def _said(episode: Episode) -> str:
    steps = (text for s in episode.steps for text in (s.thought, s.action, s.observation))
    return "\n".join([episode.objective, episode.intro, *steps, episode.lesson or ""])


def _packed(exchanges: Sequence[Exchange]) -> Iterator[dict[str, Any]]:
    """Prompts grow step by step, so each is the first `kept` lines of its role's last, and more.

    A line that is a list starts a message and holds its role.
    """
    last: dict[str, list[Any]] = {}
    for exchange in exchanges:
        settings = dict(exchange.sent or exchange.request)
        messages = settings.pop("messages", None) or settings.pop("input", [])
        lines = [line for message in messages for line in _lines(message)]
        kept = sum(takewhile(bool, map(eq, last.get(exchange.role, []), lines)))
        last[exchange.role], reply = lines, exchange.reply
        yield {
            **{"role": exchange.role, "step": exchange.step, "model": exchange.model},
            **{"kept": kept, "lines": lines[kept:], "settings": settings},
            **{"reply": _raw(exchange), "reasoning": reply.reasoning, "fault": reply.fault},
            **{"input": reply.usage.input, "output": reply.usage.output},
        }


def _lines(message: Message | str) -> list[Any]:
    """Its role, its text, and as JSON whatever else it has, such as a tool call."""
    rest = {"content": message} if isinstance(message, str) else dict(message)
    kind = rest.pop("type", "text")
    role, text = rest.pop("role", kind), rest.pop("output" if "output" in rest else "content", None)
    texts = [text] if isinstance(text, str) else [json.dumps(text)] * bool(text)
    texts += [json.dumps(rest, ensure_ascii=False)] * bool(rest)
    return [[role], *"\n".join(texts).split("\n")]


def _raw(exchange: Exchange) -> str:
    reply = exchange.reply
    if reply.message:
        return "\n".join(_lines(reply.message)[1:])
    return (reply.fault and exchange.received) or reply.text
