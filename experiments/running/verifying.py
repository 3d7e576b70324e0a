"""Plays a run again from its own stored replies, in a copy of it, and with no endpoint."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mulligan.agents.models.faults import StopSignal
from mulligan.experiments.planning.places import found_again
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.planning.resuming import plan_resume
from mulligan.experiments.running.calls.ledger import RunLedger
from mulligan.experiments.running.episode.episodes import Episodes
from mulligan.experiments.running.episode.player import Player
from mulligan.experiments.running.preflight import start_tasks
from mulligan.experiments.running.runner import Runner
from mulligan.experiments.running.schedule import Job
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.upgrade import changed_rules
from mulligan.experiments.store.writer import Store
from mulligan.inputs import InputError
from mulligan.records import Episode, Key

# Who paid, which file the game was in, and what only later releases record.
_BESIDE_THE_POINT = ("shared_from", "fingerprint", "shared_memory", "unmet", "multiline", "dropped")


@dataclass
class Verification:
    episodes: int  # Those that are stored, less any that broke.
    different: dict[Key, str]  # How, in the order in which they were played.
    changed: list[str]  # What this release does otherwise than the one that played the run.


def verify_folder(folder: Path, trust: bool) -> Verification:
    """For `mulligan verify`. The run may be in a folder that cannot be written."""
    run = RunReader(folder)
    with _copied(run) as copy:
        copy.save(replace(found_again(run.manifest, run.folder), paths={}))
        if not copy.manifest.settings:
            raise InputError(f"{folder} holds imported episodes, which have no game to play.")
        plan = plan_resume(copy, {"trust": trust}, False)
        if not trust and any(
            a.is_outside and not a.actor.own.get("sandbox", True) for a in plan.arms
        ):
            raise InputError(
                f"{folder} would start its agent outside the sandbox. Read the command in its "
                "settings.toml, and if you trust it, add --trust."
            )
        return verify(copy, plan)


def verify(run: RunReader, plan: Plan, exactly: bool = False) -> Verification:
    """Unless `exactly`, a reflector or a memory may word its requests otherwise."""
    stored, order = set(run.keys()), dict[Key, None]()
    offline: dict[str, Any] = {"cache": None, "cluster": None, "verbose": False, "debug": False}
    plan = replace(plan, settings=plan.settings.model_copy(update=offline))
    ledger, stop = RunLedger(plan.settings, StopSignal()), StopSignal()
    ledger.is_offline, ledger.past.played = True, set() if exactly else stored
    ledger.past.contexts = {e.key: e.context for e in run.episodes() if e.context}
    ledger.past.donated, lacking = dict(_donated(run, plan)), list[Key]()
    player, runner = Player(stop, ledger), Runner(plan.workers, stop, ledger.progress, False)
    with _copied(run) as copy, closing(player), closing(runner):
        copy.forget_episodes()
        ledger.attach(copy)
        episodes = Episodes(plan, start_tasks(plan, runner, player, ledger), copy, player, ledger)
        schedule = episodes.schedule(stored)

        def take() -> Job | None:
            while (job := schedule.take()) and job.key not in stored:
                lacking.append(job.key)
            return job

        def finish(job: Job, outcome: str) -> None:
            schedule.finish(job.key, outcome)
            order[job.key] = None

        with episodes.with_memories():
            runner.run(take, episodes.play, finish)
        found = {
            key: next(_differences(then, copy.episode(key)), "")
            for key in [*order, *sorted(stored - {*order})]
            if (then := run.episode(key)) and not then.broken
        }
    if not run.stopped and not exactly:
        found |= dict.fromkeys(lacking, "The run is said to be complete, and lacks it.")
    changed = changed_rules(run.manifest, plan.arms, run.episodes)
    return Verification(len(found), {key: how for key, how in found.items() if how}, [*changed])


@contextmanager
def _copied(run: RunReader) -> Iterator[Store]:
    with tempfile.TemporaryDirectory() as folder:
        run.copy_to(Path(folder))
        with Store(Path(folder)) as copy:
            yield copy


def _donated(run: RunReader, plan: Plan) -> Iterator[tuple[Key, list[str]]]:
    """Tasks that were added later can change a donor, so any of its arm's windows will do."""
    for arm in (arm for arm in plan.arms if arm.traits.donor_task == "other"):
        windows = {tuple(episode.lessons) for episode in run.episodes(arm=arm.settings.donor_arm)}
        given = run.episodes(arm=arm.name)
        yield from ((each.key, each.lessons) for each in given if tuple(each.lessons) in windows)


def _differences(then: Episode, now: Episode | None) -> Iterator[str]:
    if now is None or now.broken:
        yield now.reason if now else "The run does not lead to it."
        return
    if not then.lesson_author:  # The run may have stopped before it was written.
        now = replace(now, lesson=None, lesson_author=None, blamed=None)
    for number, (old, new) in enumerate(zip(then.steps, now.steps, strict=False), 1):
        for name in _unlike(old.to_dict(), new.to_dict()):
            yield f"The {name} of step {number} differs."
    yield from (f"Its field {name} differs." for name in _unlike(then.to_dict(), now.to_dict()))


def _unlike(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [
        name
        for name in then | now
        if then.get(name) != now.get(name) and name not in _BESIDE_THE_POINT
    ]
