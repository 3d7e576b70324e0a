"""Builds an arm's parts and plays with them, in this process or in one of a cluster's."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from mulligan.agents.evaluators import FirstOf
from mulligan.agents.models.context import recall_limit
from mulligan.agents.models.faults import StopSignal
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Ask, Evaluator, View
from mulligan.agents.reflectors.person import review
from mulligan.envs.base import step_limit
from mulligan.experiments import loop
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.parts import Part
from mulligan.experiments.planning.envs import EnvSpec
from mulligan.experiments.running.calls.journal import Journal
from mulligan.experiments.running.calls.ledger import Ledger
from mulligan.experiments.running.calls.models import Models
from mulligan.experiments.running.episode.branch import Branch, Copier
from mulligan.experiments.running.episode.env_pool import EnvPool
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


class Player:
    """It fills in the assignment's episode as it goes, so an error leaves the steps before it."""

    def __init__(self, stop: StopSignal, ledger: Ledger) -> None:
        self._stop, self._ledger = stop, ledger
        self._envs, self.models = EnvPool(), Models(stop, ledger)
        self._limits: dict[tuple[str, str], int] = {}  # A solution may take seconds to find.

    def start(self, given: Assignment) -> View:
        """Reset the env to the task, and replay any steps that it starts with."""
        episode, branch = given.episode, given.branch
        with self._envs.borrow(given.env, given.arm.settings) as env:
            info = loop.begin(env, episode)
            if branch:
                branch.check(episode)
                for _ in loop.replay(env, episode, branch.parent.steps[: branch.steps], info):
                    branch.check(episode)
        episode.world = given.env.world if episode.secrets else None
        return loop.view_of(episode, info)

    def play(self, given: Assignment) -> Episode:
        arm, episode, branch = given.arm, given.episode, given.branch
        draw = branch.draw if branch else 1
        journal = Journal(episode, arm.settings.seed, given.calls, self._ledger, draw)
        with self._envs.borrow(given.env, arm.settings) as env, ExitStack() as stack:
            self._stop.check()
            info = loop.begin(env, episode)
            if not (arm.settings.max_steps or episode.fork):
                if (task := (given.env.title, episode.task)) not in self._limits:
                    self._limits[task], info = step_limit(env, info), loop.begin(env, episode)
                episode.max_steps = self._limits[task]
            offered = self._offer(given, arm.actor, journal)
            offered["critic"] = journal.asker(self.models, arm, Role.CRITIC)
            offered |= self._proxy(given, journal, stack) if arm.actor.uses_proxy else {}
            evaluator, actor = self.evaluator(given, journal), _actor(arm, offered, episode)
            end_episode = getattr(actor, "end_episode", None)
            if branch:
                branch.check(episode)
                episode.replayed = branch.steps
                actor = evaluator = Copier(branch, journal, actor, evaluator)
            shown, watch = arm.settings.admissible != "hidden", partial(self._watch, branch)
            loop.act_and_evaluate(
                env, actor, evaluator, episode, info, show_admissible=shown, watch=watch
            )
            episode.unmet = [] if episode.won else list(env.get_wrapper_attr("unmet")())
            if end_episode:
                end_episode(as_seen(episode, arm.settings.feedback))
        return episode

    def reflect(self, given: Assignment) -> Lesson:
        arm, feedback = given.arm, given.arm.settings.feedback
        episode = as_seen(given.episode, feedback)
        journal = Journal(episode, arm.settings.seed, given.calls, self._ledger)
        lesson = Lesson("", "nobody")
        if arm.reflector.found:
            offered = self._offer(given, arm.reflector, journal) | {
                "past": [as_seen(earlier, feedback) for earlier in given.past],
                "rewinds": bool(arm.traits.steps_to_copy) or None,
                "for_other_tasks": arm.writes_for_other_tasks,
                "demonstration": given.demonstration and as_seen(given.demonstration),
            }
            said = arm.reflector.build(offered).reflect(episode) or ""
            lesson = said if isinstance(said, Lesson) else Lesson(said.strip(), arm.reflector.name)
        if arm.settings.person and not episode.won:
            return review(partial(journal.ask, Role.PERSON, self.models.person), episode, lesson)
        return lesson

    def evaluator(self, given: Assignment, journal: Journal) -> Evaluator:
        parts = given.arm.evaluators
        return FirstOf([part.build(self._offer(given, part, journal)) for part in parts])

    def close(self) -> None:
        self._envs.close()
        self.models.close()

    def _offer(self, given: Assignment, part: Part, journal: Journal) -> dict[str, Any]:
        """What a part's constructor may ask for."""
        arm, role = given.arm, Role(part.kind)
        return arm.offered | {
            "seed": journal.seed(role),
            "max_steps": given.episode.max_steps,
            "model": journal.asker(self.models, arm, role),
            "env_patience": given.env.patience,
            "env_baseline": given.env.baseline if "env_baseline" in part.asks else None,
        }

    def _proxy(self, given: Assignment, journal: Journal, stack: ExitStack) -> dict[str, Any]:
        from mulligan.experiments.running.outside.agent import Host
        from mulligan.experiments.running.outside.proxy import Proxy

        proxy, arm = Proxy(self.models, given.arm, Role.ACTOR, self._ledger), given.arm
        stack.enter_context(proxy.billing(journal))
        host = Host(given.episode, arm.keeps_a_folder, proxy, self._ledger, self._stop, stack)
        return {"agent_host": host} if arm.is_outside else proxy.handed(stack)

    def _watch(self, branch: Branch | None, episode: Episode) -> None:
        if branch:
            branch.check(episode)
        self._ledger.watch(episode)
        if episode.outcome is None:
            self._stop.check()


def _actor(arm: Arm, offered: dict[str, Any], episode: Episode) -> Any:
    def build(model: Ask) -> Any:
        return arm.actor.build(offered | {"model": model})

    if arm.traits.equip and arm.is_equipped:
        room = recall_limit(arm.most_recalled, episode.context)
        return arm.traits.equip(build, offered["model"], episode, room)
    return build(offered["model"])


def break_off(episode: Episode, reason: str) -> None:
    episode.end(Verdict(Outcome.ERROR, reason))
    episode.correct = None
