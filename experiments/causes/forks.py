"""Plays forks of a run's stored episodes. One that is stored already is not played again."""

import contextlib
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

from mulligan.agents.models.faults import ContextFull, Stopped
from mulligan.agents.prompts import IN_PLAY
from mulligan.envs.ideal.theory import Theory
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.making import make_arm
from mulligan.experiments.config.parts import Part
from mulligan.experiments.config.sweep import Sweep
from mulligan.experiments.planning import provenance
from mulligan.experiments.planning.plan import Plan, Started
from mulligan.experiments.planning.refusals import require_a_reader_of_secrets
from mulligan.experiments.planning.resuming import plan_resume
from mulligan.experiments.reports.blocks import Block
from mulligan.experiments.running.episode.branch import Branch, NotTheSame
from mulligan.experiments.running.episode.memories import ArmMemory
from mulligan.experiments.running.episode.player import Assignment, break_off
from mulligan.experiments.running.launch import Launch, launched
from mulligan.experiments.running.runner import INTERRUPTED
from mulligan.experiments.store.calls import Spend
from mulligan.experiments.store.forks import Fork, digest
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.status import more_budget
from mulligan.experiments.store.writer import Store
from mulligan.inputs import InputError
from mulligan.records import BASELINE, Episode

GROWTH = {"trials", "tasks", "repeats", "arms", "arm", "sweep", "stage", "learn"}
MOST_TIMES = 1000

J = TypeVar("J")
R = TypeVar("R")


class Result:
    """Of a command that plays forks."""

    def __init__(self) -> None:
        self.stopped: str | None = None  # Why it ended early.

    def blocks(self) -> Iterator[Block]:
        """For the terminal."""
        raise NotImplementedError


@contextlib.contextmanager
def forking(
    run: RunReader, settings: dict[str, Any], accept_changes: bool, result: Result
) -> Iterator["Forks"]:
    """The run, open for forks. They are played here, even if the run was on a cluster."""
    if not run.manifest.settings:
        raise InputError(f"{run.folder} holds imported episodes, so it has no game to play on in.")
    if growth := GROWTH & settings.keys():
        raise InputError(f"A fork cannot change {min(growth)}. Resume the run to do that.")
    with Store(run.folder) as store:
        plan = plan_resume(store, {"cluster": None} | settings, accept_changes)
        with _launched(plan, store, accept_changes, result) as forks:
            yield forks


def finish_forks(plan: Plan, store: Store, accept_changes: bool) -> None:
    """Those that the last command left."""
    with _launched(plan, store, accept_changes, Result()) as forks:
        if left := forks.unfinished(store.manifest.forks_asked):
            forks.say(f"Finishing the forks that were last asked for ({len(left):,}).")
            forks.play(forks.checked(left))


@contextlib.contextmanager
def _launched(plan: Plan, store: Store, accept_changes: bool, result: Result) -> Iterator["Forks"]:
    """However forks end, the run stays as complete as it was."""
    with launched(plan) as launch, launch.ledger.log.writing_in(store.folder):
        launch.trust_addresses(store)
        try:
            yield Forks(launch, store, accept_changes)
        except (Stopped, KeyboardInterrupt) as stop:
            result.stopped, again = str(stop) or INTERRUPTED, "the same command again"
            said, calls = f"Stopped early. {result.stopped}", launch.ledger.budget.spend.calls
            if budget := more_budget(launch.stop.budget):
                said += f" It covers the whole run, which has made {calls:,} calls."
                again += f" with{budget}"
            said += f"\nAll that was paid for is stored. To go on, give {again}."
            launch.ledger.say(said, even_if_quiet=True)
            if isinstance(stop, KeyboardInterrupt):
                raise


class Forks:
    def __init__(self, launch: Launch, store: Store, accept_changes: bool) -> None:
        self._plan, self.store, self._accept_changes = launch.plan, store, accept_changes
        self._runner, self._player, self._ledger = launch.runner, launch.player, launch.ledger
        self.say = launch.ledger.say
        self.arms = {arm.name: arm for arm in launch.plan.arms}

    def player_of(self, parent: Episode, name: str | None) -> Arm:
        """An arm of the run or else, with the run's settings, one that it could have had."""
        settings = self._plan.settings
        if name is None or (name in self.arms and not settings.sweep):
            return self.arms[name or parent.arm]
        cell = Sweep(settings).beside(name, self.arms[parent.arm].cell)
        if cell.name not in self.arms:
            folder = cell.replaced.get("prompts", settings.prompts)
            same = (a.prompts.texts for a in self._plan.arms if a.settings.prompts == folder)
            own = "prompts" in settings.arm.get(cell.arm, {})
            self.arms[cell.name] = make_arm(cell, settings, {} if own else next(same, {}))
        return self.arms[cell.name]

    def theory_of(self, episode: Episode) -> Theory | None:
        theory = self._plan.env_of(episode.key).theory
        return theory(episode.instructions) if theory else None

    def require_a_reader(self, arm: Arm, episode: Episode) -> None:
        require_a_reader_of_secrets(arm, self._plan.env_of(episode.key), episode)

    def lessons_of(self, parent: Episode, name: str | None) -> list[str]:
        """What that arm was given for the same trial, or for its last if it stopped sooner."""
        arm = self.player_of(parent, name)
        trials = self.store.trials(parent.key._replace(arm=arm.name))
        if played := [e for e in trials if e.trial <= parent.trial and not e.broken]:
            return played[-1].lessons
        known = arm.settings.library in (None, *self._plan.libraries)
        if not (arm.per_task and known) or arm.traits.donor_task or arm.memory.calls_model:
            raise InputError(
                f"The arm {arm.name} has not played {parent.task}, so its lessons are not known. "
                f"Add it first: mulligan resume {self.store.folder} --arms {arm.name}"
            )
        if arm.is_told and not parent.secrets:
            raise InputError(
                f"{parent.env} states no secrets, so {arm.name} would be told nothing."
            )
        if arm.is_told:
            self.require_a_reader(arm, parent)
        models = self._player.models
        memory = ArmMemory(self._plan, arm, parent.repeat, models, self._ledger, lambda _: [])
        with contextlib.closing(memory):
            lessons = memory.recall(blank := replace(_unplayed(parent), secrets=parent.secrets))
        if blank.broken:
            raise InputError(blank.reason)
        return lessons

    def checked(self, forks: Sequence[Fork]) -> list[Fork]:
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
        changed = provenance.changes(self.store, self._plan, now)
        if changed and not self._accept_changes:
            raise InputError(
                f"Changed since the run began: {'; '.join(changed)}. A fork would differ from its "
                "parent in that too. Put that back, or add --accept-changes."
            )
        mixed = changed or self.store.manifest.has_changed
        on_record = () if mixed else (None, *self.store.manifest.arms)
        return [
            replace(fork, version=None if fork.arm in on_record else self._version(fork, started))
            for fork, started in zip(forks, each, strict=True)
        ]

    def _version(self, fork: Fork, started: Started) -> str:
        """Of all that sways its play. It is part of stored forks' names, so its form must stay."""
        arm = self.arms[fork.arm or fork.parent.arm]
        now = provenance.describe(replace(self._plan, arms=[arm]), started)
        own, table = now.arms[arm.name], now.settings["arm"].get(arm.cell.arm)
        arguments = {f"the env {e}": env.arguments for e, env in now.envs.items() if env.arguments}
        arguments |= {f"{part} in {arm.name}": digests for part, digests in own.arguments.items()}
        prompts = [own.prompts[name] for name in IN_PLAY]
        known = [table, now.sources, arguments, prompts, now.fingerprints, now.instructions]
        return digest([*known, *now.files.values()])

    def play(self, forks: Sequence[Fork]) -> list[Episode]:
        """All of them, in order. `Stopped` is raised unless all have been played to their end."""
        if missing := self.unfinished(forks):
            self._play_all(missing)
        played = [episode for fork in forks if (episode := self.store.episode(fork.key))]
        if broken := [episode for episode in played if episode.broken]:
            raise Stopped(f"{len(broken)} of the forks broke. The first: {broken[0].reason}")
        return played

    def unfinished(self, forks: Sequence[Fork]) -> list[Fork]:
        return [f for f in forks if not (played := self.store.episode(f.key)) or played.broken]

    def each(self, work: Callable[[J], R], jobs: Sequence[J]) -> list[R]:
        """Does the jobs side by side. Each may call `play_one`, as often as it must."""

        def counted(job: J) -> R:
            result = work(job)
            self._ledger.progress.advance()
            return result

        self._ledger.attach(self.store)
        self._ledger.keeps_notes = False  # They would pass for notes on the run's arms.
        with self._ledger.progress.counting(len(jobs), not self._plan.settings.verbose):
            return self._runner.map(counted, jobs)

    def play_one(self, fork: Fork) -> Episode | None:
        """None if the model's context cannot hold its lessons."""
        if self.unfinished([fork]) and not self._play(fork):
            return None
        played = self.store.episode(fork.key)
        if played and played.broken:
            raise Stopped(f"A fork broke: {played.reason}")
        return played

    def _play_all(self, forks: list[Fork]) -> None:
        self._keep_asked(forks, self.store.manifest.forks_asked)
        try:
            self.each(self._play, forks)
        except InputError:  # A resume would only be refused again.
            self._keep_asked([])
            raise
        self._keep_asked([])

    def _keep_asked(self, forks: list[Fork], dropped: Sequence[Fork] = ()) -> None:
        manifest = self.store.manifest
        left = self.unfinished([*{f.key: f for f in [*manifest.forks_dropped, *dropped]}.values()])
        self.store.save(replace(manifest, forks_asked=forks, forks_dropped=left))

    def _play(self, fork: Fork) -> bool:
        """Gives whether the context had room for it."""
        given, had_room = self._assignment(fork), True
        with self._ledger.catching(fork.key, partial(break_off, given.episode)):
            try:
                self._player.play(given)
            except NotTheSame as fault:
                raise InputError(str(fault)) from None
            except ContextFull:
                had_room = False
                raise
        self.store.add_forks([(given.episode, fork.parameters)])
        self._ledger.progress.finished(given.episode, last=False, fresh=True)
        return had_room

    def _assignment(self, fork: Fork) -> Assignment:
        parent = self.store.episode(fork.parent)
        assert parent
        arm, episode = self.player_of(parent, fork.arm), _unplayed(parent)
        episode.fork, episode.model = fork.key.fork, arm.player
        if fork.lessons is None:
            episode.lessons, episode.recalled = parent.lessons, parent.recalled
        else:
            episode.lessons = fork.lessons
        # It is the parent's game, whoever plays on.
        game: dict[str, Any] = {"strict": self.arms[parent.arm].settings.strict}
        arm = replace(arm, settings=arm.settings.model_copy(update=game))
        arm = replace(arm, evaluators=[Part("evaluator", "none")]) if fork.uncut else arm
        if fork.arm:
            branch = Branch(parent, fork.steps)
        else:
            branch = Branch.for_same_player(self.store, parent, fork.steps)
        branch = replace(branch, action=fork.action, draw=fork.draw)
        calls = self.store.calls(fork.key)
        return Assignment(arm, self._plan.env_of(fork.parent), episode, calls, branch=branch)


def check_times(times: object) -> int:
    if not (isinstance(times, Integral) and 1 <= int(times) <= MOST_TIMES):
        raise InputError(f"--times is a whole number from 1 to {MOST_TIMES:,}, not {times!r}.")
    return int(times)


def calls_no_model(arm: Arm, forks: int) -> str:
    unmetered = " of the run's. Any call of the actor's own is not metered"
    return f"calls no model{unmetered if forks and arm.player != BASELINE else ''}"


def priced(paid: Spend, times: float, longer: float = 1, with_cost: bool = True) -> str:
    """So many times what was paid, with prompts that are `longer` by that factor."""
    sums = [f"{paid.calls * times:,.0f} calls"]
    if not paid.unknown_tokens:
        sums.append(f"{paid.tokens * times * longer:,.0f} tokens")
    if with_cost and not paid.unknown_cost:
        sums.append(f"a cost of {paid.cost * times * longer:,.4f}")
    return ", ".join(sums)


def _unplayed(parent: Episode) -> Episode:
    kept = "env task arm repeat trial position stage frozen world objective intro max_steps context"
    return Episode(**{name: getattr(parent, name) for name in kept.split()})
