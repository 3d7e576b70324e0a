"""ExpeL (Zhao et al., 2024): rules with votes, drawn from wins and losses, and the nearest wins."""

from dataclasses import dataclass
from typing import Any, Literal

from mulligan.agents.models.faults import BadReply
from mulligan.memory.entries import Entry
from mulligan.memory.methods.base import ModelMemory, Number, Text
from mulligan.records import Episode

MOST_CHANGES, WINS_AT_ONCE, EXAMPLES, CANDIDATES = 4, 8, 2, 20
FULL = 20  # From so many rules, a removal is asked for.
OVERFULL = 25  # From so many, it counts threefold.


@dataclass
class RuleChange:
    do: Literal["add", "edit", "agree", "remove"]
    rule: Number | None = None
    text: Text | None = None


@dataclass
class Changes:
    changes: list[RuleChange]


@dataclass(eq=False, repr=False)
class ExpeL(ModelMemory):
    trials: int

    reads_lessons, learning_trials = "to retry", 4
    recalls_from, lessons_recalled = "transcript", 3

    def __post_init__(self) -> None:
        self._losses: dict[str, str] = {}  # The latest, of each task that is being retried.
        self._wins: list[Episode] = []  # Since the last group was read.

    def recall(self, episode: Episode) -> list[Entry]:
        lessons = self.entries.fitting(self._lessons(episode))
        rules = [rule.shown_as(f"Rule {n}. {rule}") for n, rule in enumerate(self._rules(), 1)]
        fitting = {entry.id for entry in self.entries.fitting([*lessons, *rules])}
        rules, wins = [rule for rule in rules if rule.id in fitting], list[Entry]()
        for win in self.entries.nearest(episode.opening, CANDIDATES, "win"):
            if len(wins) == EXAMPLES:
                break
            if sum(each.tokens for each in [*lessons, *rules, *wins, win]) <= self.entries.tokens:
                wins.append(win)
            else:
                self.entries.leave_out([win])
        return [*rules, *wins, *lessons]

    def remember(self, episode: Episode) -> None:
        task, text = _name(episode), self.prompts.example(episode, thoughts=True)
        loss = self._losses.pop(task, None)
        if episode.failed and episode.trial < self.trials:
            self._losses[task] = text
            if episode.lesson:
                self.entries.add(episode.lesson, kind="lesson", key=task)
            return
        for lesson in self._lessons(episode):
            self.entries.remove(lesson)
        if episode.failed:
            return
        if not self.entries.find(text):
            self.entries.add(text, kind="win", key=episode.opening)
        self._wins.append(episode)
        if loss:
            self._revise(episode, [loss])
        if len(self._wins) >= WINS_AT_ONCE:
            self.end_stage()

    def end_stage(self) -> None:
        """Read the wins that have not been read, however few."""
        wins, self._wins = self._wins, []
        if wins:
            self._revise(wins.pop(), [self.prompts.example(win, thoughts=True) for win in wins])

    def _lessons(self, episode: Episode) -> list[Entry]:
        return [e for e in self.entries.latest(kind="lesson") if e.key == _name(episode)]

    def _rules(self) -> list[Entry]:
        """An entry that a person wrote has no kind, and is a rule."""
        return sorted((e for e in self.entries if e.kind in ("rule", "")), key=lambda e: -_votes(e))

    def _revise(self, win: Episode, others: list[str]) -> None:
        rules: dict[int | None, Entry] = dict(enumerate(self._rules(), 1))

        def accept(reply: Changes) -> Changes:
            good = [c for c in reply.changes if (c.text if c.do == "add" else c.rule in rules)]
            if reply.changes and not good:
                raise BadReply("Each change lacked its text, or named no rule of the list.")
            return Changes(good)

        numbered = [Entry(number, rule.text) for number, rule in enumerate(rules.values(), 1)]
        shown: dict[str, Any] = {"rules": numbered, "full": len(rules) >= FULL}
        reply = self.prompts.ask(self.model, "expel", win, Changes, accept, others=others, **shown)
        removal = -3 if len(rules) >= OVERFULL else -1
        for change in reply.changes[:MOST_CHANGES]:
            if change.do == "add" and change.text and not self.entries.find(change.text):
                self.entries.add(change.text, kind="rule", votes=2)
            elif change.do != "add" and (rule := rules.pop(change.rule, None)):
                votes = _votes(rule) + (removal if change.do == "remove" else 1)
                self.entries.update(rule, change.text if change.do == "edit" else None, votes=votes)
                if votes <= 0:
                    self.entries.remove(rule)


def _votes(rule: Entry) -> float:
    return rule.counters.get("votes", 2)


def _name(episode: Episode) -> str:
    return f"{episode.env} {episode.task}"
