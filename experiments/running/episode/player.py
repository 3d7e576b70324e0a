"""Builds an arm's parts and plays with them, in this process or in one of a cluster's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from mulligan.agents.evaluators import FirstOf
from mulligan.agents.models.roles import Role
from mulligan.agents.models.stop_signal import StopSignal
from mulligan.agents.protocols import Evaluator, View
from mulligan.agents.reflectors.person import review
from mulligan.experiments import loop
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.old_wording import as_begun
from mulligan.experiments.config.parts import Part
from mulligan.experiments.planning.envs import EnvSpec
from mulligan.experiments.running.calls.journal import Journal, Ledger
from mulligan.experiments.running.calls.models import Models
from mulligan.experiments.running.episode.branch import Branch, Copier
from mulligan.experiments.running.episode.env_pool import Env, EnvPool
from mulligan.experiments.store.calls import Call
from mulligan.memory.feedback import as_seen
from mulligan.records import Episode, Lesson, Outcome, Verdict


@dataclass(frozen=True)
class Assignment:
    """All that a player needs. It can be pickled."""

    arm: Arm
    env: EnvSpec
    episode: Episode
    calls: Sequence[Call] = ()  # Made for this episode before the run was last stopped.
    past: Sequence[Episode] = ()  # The task's earlier trials.
    demonstration: Episode | None = None
    branch: Branch | None = None

    @property
    def start(self) -> Branch:
        """The steps that it starts with: without a branch, none of its own."""
        return self.branch or Branch(self.episode, 0)


class Player:
    """It fills in the assignment's episode as it goes, so an error leaves the steps before it."""

    def __init__(self, stop: StopSignal, ledger: Ledger) -> None:
        self._stop, self._ledger = stop, ledger
        self._envs, self.models = EnvPool(), Models(stop, ledger)

    def start(self, given: Assignment) -> View:
        """Reset the env to the task and replay the steps that it starts with, with no part."""
        episode, branch = given.episode, given.start
        with self._envs.borrow(given.env, given.arm.settings) as env:
            info = _begin(env, given)
            for number in range(1, branch.steps + 1):
                info = loop.take_step(env, episode, branch.move(number), info)
                branch.check(episode)
        given.episode.world = given.env.world if given.episode.secrets else None
        return loop.view_of(given.episode, info)

    def play(self, given: Assignment) -> Episode:
        arm, episode, branch = given.arm, given.episode, given.start
        journal = Journal(episode, arm.settings.seed, given.calls, self._ledger, branch.draw)
        critic = {"critic": self.models.asker(arm, Role.CRITIC, journal)}
        offered = self._offer(arm, Role.ACTOR, journal) | _baseline_for(arm.actor, given.env)
        with self._envs.borrow(given.env, arm.settings) as env:
            self._stop.check()
            info, episode.replayed = _begin(env, given), branch.steps
            evaluator = self.evaluator(arm, journal, given.env.patience)
            parts = Copier(branch, journal, arm.actor.build(offered | critic), evaluator)
            loop.act_and_evaluate(
                env,
                parts,
                parts,
                episode,
                info,
                show_admissible=arm.setting(arm.actor, "admissible") != "hidden",
                watch=partial(self._watch, branch),
            )
            episode.unmet = [] if episode.won else list(env.get_wrapper_attr("unmet")())
        return episode

    def reflect(self, given: Assignment) -> Lesson:
        arm, feedback = given.arm, given.arm.settings.feedback
        episode = as_seen(given.episode, feedback)
        journal = Journal(episode, arm.settings.seed, given.calls, self._ledger)
        lesson = Lesson("", "nobody")
        if arm.reflector.found:
            offered = self._offer(arm, Role.REFLECTOR, journal)
            offered |= _baseline_for(arm.reflector, given.env)
            offered["past"] = [as_seen(earlier, feedback) for earlier in given.past]
            offered["rewinds"] = arm.rewinds or None
            if arm.reflector.is_built_in and arm.in_stream:
                offered["for_other_tasks"] = arm.across_tasks and arm.settings.trials == 1
            offered["demonstration"] = given.demonstration and as_seen(given.demonstration)
            said = arm.reflector.build(offered).reflect(episode) or ""
            lesson = said if isinstance(said, Lesson) else Lesson(said.strip(), arm.reflector.name)
        if arm.settings.person and not episode.won:
            return review(self.models.person(journal), episode, lesson)
        return lesson

    def evaluator(self, arm: Arm, journal: Journal, env_patience: int | None) -> Evaluator:
        offered = self._offer(arm, Role.EVALUATOR, journal) | {"env_patience": env_patience}
        return FirstOf([part.build(offered) for part in arm.evaluators])

    def close(self) -> None:
        self._envs.close()
        self.models.close()

    def _offer(self, arm: Arm, role: Role, journal: Journal) -> dict[str, Any]:
        """What a part's constructor may ask for."""
        model = self.models.asker(arm, role, journal)
        return arm.offered | {"prompts": arm.prompts, "seed": journal.seed(role), "model": model}

    def _watch(self, branch: Branch, episode: Episode) -> None:
        branch.check(episode)
        self._ledger.watch(episode)
        if episode.outcome is None:
            self._stop.check()


def _begin(env: Env, given: Assignment) -> loop.Info:
    info = loop.begin(env, episode := given.episode)
    episode.instructions = as_begun(episode.instructions, given.env.instructions)
    given.start.check(episode)
    return info


def _baseline_for(part: Part, env: EnvSpec) -> dict[str, Any]:
    return {"env_baseline": env.baseline} if part.use == "rules" else {}


def break_off(episode: Episode, reason: str) -> None:
    episode.end(Verdict(Outcome.ERROR, reason))
    episode.correct = None
