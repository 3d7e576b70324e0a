"""Builds an arm's parts around the loop, for one episode at a time, here or on a cluster."""

import os
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mulligan.agents.evaluators import FirstOf
from mulligan.agents.models.faults import Broken
from mulligan.agents.models.retries import Halt, Line
from mulligan.agents.protocols import Evaluator, View
from mulligan.agents.reflectors.person import Keyboard, review
from mulligan.envs import EngineError
from mulligan.experiments import loop
from mulligan.experiments.arms import Arm
from mulligan.experiments.calls import PERSON, Call
from mulligan.experiments.planning import parts
from mulligan.experiments.playing.env_pool import EnvPool, EnvSpec
from mulligan.experiments.playing.journal import Journal, Ledger, Source
from mulligan.experiments.playing.sources import Sources
from mulligan.experiments.store import StoreError
from mulligan.inputs import InputError
from mulligan.memory.records import Episode, Lesson, Verdict

# These concern the whole run, so they are never put down to one episode.
RUN_FAULTS = (InputError, StoreError)


@dataclass(frozen=True)
class Job:
    """All that a worker needs. It can be pickled."""

    arm: Arm
    env: EnvSpec
    episode: Episode
    calls: Sequence[Call] = ()  # Made for this episode before the run was last stopped.
    past: Sequence[Episode] = ()  # The task's earlier trials.
    demonstration: Episode | None = None


@dataclass(frozen=True)
class Opening:
    """How a task starts: an episode with no steps, and what the actor would see."""

    episode: Episode
    view: View | None  # None if the engine broke.


class Worker:
    def __init__(self, halt: Halt, ledger: Ledger) -> None:
        self._halt, self._ledger = halt, ledger
        self._envs, self._sources = EnvPool(), Sources(halt, ledger)

    def open(self, job: Job) -> Opening:
        episode, settings = job.episode, job.arm.settings
        self._halt.check()
        try:
            with self._envs.borrow(job.env, settings.strict, settings.engine_timeout) as env:
                info = loop.begin(env, episode)
        except RUN_FAULTS:
            raise
        except Exception:
            return Opening(episode, None)  # Playing it will break again, and be recorded.
        return Opening(episode, loop.view_of(episode, info))

    def play(self, job: Job) -> Episode:
        arm, episode, settings = job.arm, job.episode, job.arm.settings
        journal = self.journal(arm, episode, job.calls)
        try:
            with self._envs.borrow(job.env, settings.strict, settings.engine_timeout) as env:
                self._halt.check()
                info = loop.begin(env, episode)
                actor = parts.build("actor", arm.found["actor"], self.offer(arm, journal, "actor"))
                evaluator = self.evaluator(arm, journal)
                shown = settings.admissible != "hidden"
                loop.play(
                    env, actor, evaluator, episode, info, show_admissible=shown, watch=self._watch
                )
                episode.unmet = [] if episode.won else list(env.get_wrapper_attr("unmet")())
        except RUN_FAULTS:
            raise
        except Exception as error:
            return broken(episode, explain(error))
        return episode

    def reflect(self, job: Job) -> Lesson:
        arm, episode = job.arm, as_seen(job.episode)
        journal = self.journal(arm, episode, job.calls)
        lesson = Lesson("", "nobody")
        if found := arm.found["reflector"]:
            offered = self.offer(arm, journal, "reflector")
            offered["past"] = [as_seen(earlier) for earlier in job.past]
            offered["demonstration"] = job.demonstration and as_seen(job.demonstration)
            said = parts.build("reflector", found, offered).reflect(episode) or ""
            lesson = (
                said if isinstance(said, Lesson) else Lesson(said.strip(), parts.name_of(found))
            )
        if arm.settings.person and not episode.won:
            keyboard = Source(PERSON, Keyboard(), Line(self._halt, 0, False, self._ledger.say), {})
            return review(journal.asker(PERSON, keyboard), episode, lesson)
        return lesson

    def journal(self, arm: Arm, episode: Episode, calls: Sequence[Call]) -> Journal:
        return Journal(episode, arm.settings.seed, calls, self._ledger)

    def evaluator(self, arm: Arm, journal: Journal) -> Evaluator:
        offered = self.offer(arm, journal, "evaluator")
        return FirstOf([parts.build("evaluator", found, offered) for found in arm.evaluators])

    def offer(self, arm: Arm, journal: Journal, role: str) -> dict[str, Any]:
        """What a part's constructor may ask for."""
        offered = dict(arm.settings) | {"prompts": arm.prompts, "seed": journal.seed(role)}
        for name, asking in (("model", role), ("critic", "critic")):
            source = self._sources.get(arm, asking) if name == "model" or role == "actor" else None
            offered[name] = source and journal.asker(asking, source)
        return offered

    def close(self) -> None:
        self._envs.close()
        self._sources.close()

    def _watch(self, episode: Episode) -> None:
        self._ledger.watch(episode)
        if episode.outcome is None:
            self._halt.check()


def as_seen(episode: Episode) -> Episode:
    """A copy without what no agent may know."""
    steps = [replace(step, state=None) for step in episode.steps]
    hidden: dict[str, Any] = {"start_state": None, "correct": None, "unmet": []}
    return replace(episode, steps=steps, lessons=list(episode.lessons), **hidden)


def broken(episode: Episode, reason: str) -> Episode:
    episode.end(Verdict("error", reason))
    episode.correct = None
    return episode


def explain(error: BaseException) -> str:
    """One line in place of a traceback."""
    if isinstance(error, Broken | EngineError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    said = f"{type(error).__name__}: {error}{where}"
    for name, secret in os.environ.items():  # A user's own client may quote its key.
        if name.endswith(("_KEY", "_TOKEN")) and len(secret) > 7:
            said = said.replace(secret, "[key]")
    return said
