"""ExpeL (Zhao et al., 2024): rules with votes, drawn from wins and losses, and the nearest wins."""

from dataclasses import dataclass
from typing import Literal

from mulligan.agents.models.faults import BadReply
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask
from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode

MOST_RULES, MOST_CHANGES, WINS_AT_ONCE, EXAMPLES = 20, 4, 8, 2


@dataclass
class RuleChange:
    do: Literal["add", "edit", "agree", "remove"]
    rule: int | None = None
    text: str | None = None


@dataclass
class Changes:
    changes: list[RuleChange]


class ExpeL:
    reads_lessons, learning_trials = "to retry", 4

    def __init__(self, entries: Entries, model: Ask, prompts: Prompts, trials: int) -> None:
        self._entries, self._model, self._prompts, self._trials = entries, model, prompts, trials
        self._losses: dict[str, str] = {}  # The latest, of each task that is being retried.
        self._wins: list[str] = []  # Since the last group was read.

    def recall(self, episode: Episode) -> list[Entry]:
        wins = self._entries.nearest(episode.objective, EXAMPLES, "win")
        return self._entries.fitting([*self._lessons(episode), *self._rules(), *wins])

    def remember(self, episode: Episode) -> None:
        task, text = _name(episode), self._prompts.example(episode, self._entries.tokens // 2)
        loss = self._losses.pop(task, None)
        if episode.failed and episode.trial < self._trials:
            self._losses[task] = text
            if episode.lesson:
                self._entries.add(episode.lesson, kind="lesson", key=task)
            return
        for lesson in self._lessons(episode):
            self._entries.remove(lesson)
        if episode.failed:
            return
        if not self._entries.find(text):
            self._entries.add(text, kind="win", key=episode.objective)
        self._wins.append(text)
        if loss:
            self._revise(episode, [loss])
        if len(self._wins) >= WINS_AT_ONCE:
            others, self._wins = self._wins[-WINS_AT_ONCE:-1], []
            self._revise(episode, others)

    def _lessons(self, episode: Episode) -> list[Entry]:
        return [e for e in self._entries.latest(kind="lesson") if e.key == _name(episode)]

    def _rules(self) -> list[Entry]:
        return sorted(self._entries.latest(kind="rule"), key=lambda rule: -_votes(rule))

    def _revise(self, win: Episode, others: list[str]) -> None:
        rules = {rule.id: rule for rule in self._rules()}
        full = len(rules) >= MOST_RULES

        def accept(reply: Changes) -> Changes:
            for change in reply.changes:
                lacks_text = change.do in ("add", "edit") and not (change.text or "").strip()
                if lacks_text or (change.do != "add" and change.rule not in rules):
                    raise BadReply("A change lacks its text, or names no rule.")
            return reply

        shown = {"others": others, "rules": list(rules.values()), "full": full}
        reply = self._prompts.ask(self._model, "expel", win, Changes, accept, **shown)
        for change in reply.changes[:MOST_CHANGES]:
            if change.do == "add" and not self._entries.find(change.text or ""):
                self._entries.add(change.text or "", kind="rule", votes=2)
            elif change.do != "add" and (rule := rules.pop(change.rule or 0, None)):
                votes = _votes(rule) + (1 if change.do != "remove" else -3 if full else -1)
                self._entries.update(
                    rule, change.text if change.do == "edit" else None, votes=votes
                )
                if votes <= 0:
                    self._entries.remove(rule)
        for rule in self._rules()[MOST_RULES:]:
            self._entries.remove(rule)


def _votes(rule: Entry) -> float:
    return rule.counters.get("votes", 0)


def _name(episode: Episode) -> str:
    return f"{episode.env} {episode.task}"
