"""Plays forks of a run's stored episodes. One that is stored already is not played again."""

import hashlib
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

from mulligan.agents.models.faults import Stopped
from mulligan.experiments.config.arms import Arm, make_arm
from mulligan.experiments.config.parts import Part
from mulligan.experiments.config.sweep import Sweep
from mulligan.experiments.planning import provenance
from mulligan.experiments.planning.plan import Plan, Started
from mulligan.experiments.running.calls.ledger import RunLedger
from mulligan.experiments.running.episode.branch import Branch, NotTheSame
from mulligan.experiments.running.episode.memories import ArmMemory
from mulligan.experiments.running.episode.player import Assignment, Player, break_off
from mulligan.experiments.running.runner import Runner
from mulligan.experiments.store.fork_names import Asked
from mulligan.experiments.store.writer import Store
from mulligan.inputs import InputError
from mulligan.records import Episode, Key

ASKED = "forks_asked"  # In the run's meta table until they are all played, for a resume.


@dataclass(frozen=True)
class Fork:
    """Each None stands for what the parent had."""

    parent: Key
    steps: int
    arm: str | None = None  # Whose player goes on.
    lessons: list[str] | None = None
    action: str | None = None
    uncut: bool = False  # No evaluator may end it.
    draw: int = 1
    version: str | None = None  # Of its code and game, unless they are those the run began with.

    @property
    def key(self) -> Key:
        lessons, action = _digest(self.lessons) or "", _digest(self.action) or ""
        asked = Asked(self.steps, self.arm or "", lessons, action, self.version or "", self.uncut)
        return self.parent._replace(fork=asked.name(self.draw))


class Forks:
    def __init__(
        self, plan: Plan, store: Store, runner: Runner, player: Player, ledger: RunLedger
    ) -> None:
        self._plan, self._store, self._runner = plan, store, runner
        self._player, self._ledger = player, ledger
        self._arms, self._sweep = {arm.name: arm for arm in plan.arms}, Sweep(plan.settings)

    def player_of(self, parent: Episode, name: str | None) -> Arm:
        """An arm of the run or else, with the run's settings, one that it could have had."""
        settings = self._plan.settings
        cell = self._sweep.beside(name or parent.arm, self._arms[parent.arm].cell)
        if cell.name not in self._arms:
            folder = cell.replaced.get("prompts", settings.prompts)
            same = (a.prompts.texts for a in self._plan.arms if a.settings.prompts == folder)
            own = "prompts" in settings.arm.get(cell.arm, {})
            self._arms[cell.name] = make_arm(cell, settings, None if own else next(same, None))
        return self._arms[cell.name]

    def lessons_of(self, parent: Episode, name: str | None) -> list[str]:
        """What that arm was given for the same trial, or for its last if it stopped sooner."""
        arm = self.player_of(parent, name)
        trials = self._store.trials(parent.key._replace(arm=arm.name))
        if played := [e for e in trials if e.trial <= parent.trial and not e.broken]:
            return played[-1].lessons
        known = arm.settings.library in (None, *self._plan.libraries)
        if not (arm.per_task and known) or arm.donor_task or "model" in arm.memory.asks:
            raise InputError(
                f"The arm {arm.name} has not played {parent.task}, so its lessons are not known. "
                f"Add it first: mulligan resume {self._store.folder} --arms {arm.name}"
            )
        if arm.memory.use == "told" and not parent.secrets:
            raise InputError(
                f"{parent.env} states no secrets, so {arm.name} would be told nothing."
            )
        models = self._player.models
        memory = ArmMemory(self._plan, arm, parent.repeat, models, self._ledger, lambda _: [])
        lessons = memory.recall(blank := replace(_unplayed(parent), secrets=parent.secrets))
        if blank.broken:
            raise InputError(blank.reason)
        return lessons

    def checked(self, forks: Sequence[Fork], accept_changes: bool) -> list[Fork]:
        """Each with its version, once the env is seen to replay its steps. Nothing is paid for."""

        def replay(fork: Fork) -> Started:
            def failed(why: str) -> None:
                raise InputError(why)

            given = self._assignment(fork)
            with self._ledger.catching(fork.key, failed):
                self._player.start(given)
            return {(given.env.title, fork.parent.task): given.episode}

        each = self._runner.map(replay, forks)
        now = provenance.describe(self._plan, dict(ChainMap(*each)))
        if (changed := provenance.changes(self._store, now)) and not accept_changes:
            raise InputError(
                f"Changed since the run began: {'; '.join(changed)}. A fork would differ from its "
                "parent in that too. Put that back, or add --accept-changes."
            )
        mixed = changed or any(note.startswith(provenance.CHANGED) for note in self._store.notes)
        on_record = () if mixed else (None, *self._store.arms)
        return [
            replace(fork, version=None if fork.arm in on_record else self._version(fork, started))
            for fork, started in zip(forks, each, strict=True)
        ]

    def _version(self, fork: Fork, started: Started) -> str | None:
        arm = self._arms[fork.arm or fork.parent.arm]
        now = provenance.describe(replace(self._plan, arms=[arm]), started)
        facts = "sources", "arguments", "prompts", "fingerprints", "instructions"
        return _digest([now["settings"]["arm"].get(arm.cell.arm), *map(now.get, facts)])

    def play(self, forks: Sequence[Fork]) -> list[Episode]:
        """All of them, in order. `Stopped` is raised unless all have been played to their end."""
        if missing := [fork for fork in forks if not self._finished(fork)]:
            self._play_all(missing)
        played = [episode for fork in forks if (episode := self._store.episode(fork.key))]
        if broken := [episode for episode in played if episode.broken]:
            raise Stopped(f"{len(broken)} of the forks broke. The first: {broken[0].reason}")
        return played

    def keep_cause(self, parent: Key, found: dict[str, Any]) -> None:
        self._store.keep_cause(parent, found)

    def left_unplayed(self) -> list[Fork]:
        """By the last command to ask for forks."""
        asked = [Fork(**f | {"parent": Key(*f["parent"])}) for f in self._store.meta(ASKED, [])]
        return [fork for fork in asked if not self._finished(fork)]

    def _finished(self, fork: Fork) -> bool:
        episode = self._store.episode(fork.key)
        return not (episode is None or episode.broken)

    def _play_all(self, forks: list[Fork]) -> None:
        self._store.set_meta(**{ASKED: list(map(asdict, forks))})
        self._ledger.attach(self._store)
        self._ledger.keeps_notes = False  # They would pass for notes on the run's arms.
        try:
            with self._ledger.progress.counting(len(forks), not self._plan.settings.verbose):
                self._runner.map(self._play, forks)
        except InputError:  # A resume would only be refused again.
            self._store.set_meta(**{ASKED: []})
            raise
        self._store.set_meta(**{ASKED: []})

    def _play(self, fork: Fork) -> None:
        given = self._assignment(fork)
        with self._ledger.catching(fork.key, partial(break_off, given.episode)):
            try:
                self._player.play(given)
            except NotTheSame as fault:
                raise InputError(str(fault)) from None
        self._store.add_episodes([given.episode])
        self._ledger.progress.finished(given.episode, last=True, fresh=True)

    def _assignment(self, fork: Fork) -> Assignment:
        parent = self._store.episode(fork.parent)
        assert parent
        arm, episode = self.player_of(parent, fork.arm), _unplayed(parent)
        episode.fork, episode.model = fork.key.fork, arm.player
        if fork.lessons is None:
            episode.lessons, episode.recalled = parent.lessons, parent.recalled
        else:
            episode.lessons = fork.lessons
        # It is the parent's game, whoever plays on.
        game: dict[str, Any] = {"strict": self._arms[parent.arm].settings.strict}
        arm = replace(arm, settings=arm.settings.model_copy(update=game))
        arm = replace(arm, evaluators=[Part("evaluator", "none")]) if fork.uncut else arm
        if fork.arm:
            branch = Branch(parent, fork.steps)
        else:
            branch = Branch.for_same_player(self._store, parent, fork.steps)
        branch = replace(branch, action=fork.action, draw=fork.draw)
        calls = self._store.calls(fork.key)
        return Assignment(arm, self._plan.env_of(fork.parent), episode, calls, branch=branch)


def _unplayed(parent: Episode) -> Episode:
    kept = "env task arm repeat trial position stage frozen world objective intro max_steps"
    return Episode(**{name: getattr(parent, name) for name in kept.split()})


def _digest(value: object) -> str | None:
    return None if value is None else hashlib.sha256(ascii(value).encode()).hexdigest()[:10]


MOST_TIMES = 1000


class Forking:
    def __init__(
        self, forks: Forks, parent: Episode, as_arm: str | None, steps: int, accept_changes: bool
    ) -> None:
        """`steps` are the most that its forks will copy."""
        if parent.broken:
            raise InputError(
                f"Trial {parent.trial} of {parent.task} ended in an error. Resume the run first."
            )
        if not (isinstance(steps, Integral) and 0 <= steps <= len(parent.steps)):
            raise InputError(
                f"--step is how many steps to copy, so from 0 to {len(parent.steps)} in trial "
                f"{parent.trial}, and not {steps!r}."
            )
        self._forks: Forks = forks
        self._parent: Episode = parent
        self.arm: Arm = forks.player_of(parent, as_arm)
        other = None if self.arm.name == parent.arm else self.arm.name
        self.lessons: list[str] = forks.lessons_of(parent, other)
        [self._plain] = forks.checked([Fork(parent.key, int(steps), other)], accept_changes)

    def changed_lessons(
        self, without: int | Sequence[int] | None, added: str | Sequence[str] | None
    ) -> list[str]:
        numbers = without if isinstance(without, Sequence) else [without] * (without is not None)
        texts, most = [added] if isinstance(added, str) else [*(added or ())], len(self.lessons)
        if strangers := [n for n in numbers if n not in range(1, most + 1)]:
            there = f"Choose from 1 to {most}." if most else "It was given none."
            raise InputError(f"Trial {self._parent.trial} has no lesson {strangers[0]!r}. {there}")
        if not all(isinstance(text, str) and text.strip() for text in texts):
            raise InputError("--lesson takes the text of a lesson, and was given none.")
        return [*(text for n, text in enumerate(self.lessons, 1) if n not in numbers), *texts]

    def at(
        self, times: int, step: int, lessons: list[str], action: str | None = None, first: int = 1
    ) -> list[Fork]:
        if not (isinstance(times, Integral) and 1 <= times <= MOST_TIMES):
            raise InputError(f"--times is a whole number from 1 to {MOST_TIMES:,}, not {times!r}.")
        if action is not None and not (isinstance(action, str) and action.strip()):
            raise InputError("--action takes a command, and was given none.")
        if action and step == len(self._parent.steps):
            raise InputError(
                f"No action can follow the last step. Give a --step from 0 to {step - 1}."
            )
        own = None if lessons == self._parent.lessons else lessons
        fork = replace(self._plain, steps=int(step), lessons=own, action=action and action.strip())
        return [replace(fork, draw=first + number) for number in range(times)]

    def afresh(self, times: int, step: int, lessons: list[str]) -> list[Episode]:
        """Without the parent's own seeds, whose outcome is known and would bias the share."""
        return self._forks.play(self.at(times, step, lessons, first=2))
