"""Reads runs one task at a time, and keeps only the few numbers that a report needs."""

import itertools
import math
from collections import Counter, defaultdict

from mulligan.agents.models.roles import PLAYING_ROLES
from mulligan.experiments.analysis.results import Account, ArmResults, Series, Span
from mulligan.experiments.analysis.secrets import mark_repeated
from mulligan.experiments.store.calls import Spend
from mulligan.experiments.store.manifest import ArmRecord, StageRecord
from mulligan.experiments.store.reader import RunReader
from mulligan.records import Key


def read_arms(run: RunReader) -> dict[str, ArmResults]:
    keys, manifest, spend, places = run.keys(), run.manifest, run.spend(), run.places()
    settings, planned = manifest.settings, manifest.tasks if manifest.settings else {}
    arms = {name: ArmResults(run, name, record, planned) for name, record in manifest.arms.items()}
    helpful: set[str] = set()
    streams: dict[tuple[str, int], list[tuple[str, Series]]] = defaultdict(list)
    for env, task in dict.fromkeys(key.env_task for key in keys):
        groups = defaultdict(list)
        for episode in run.episodes(env=env, task=task):
            groups[episode.arm, episode.repeat, episode.position].append(episode)
        for (name, repeat, position), episodes in groups.items():
            arm = arms.setdefault(name, ArmResults(run, name, ArmRecord(settings), planned))
            series = Series(episodes, places)
            if position:
                streams[name, repeat].append((env, series))
            else:
                arm.series.setdefault((env, task), {})[repeat] = series
            arm.told_at_first |= any(e.lessons for e in episodes if e.trial == 1)
            arm.models |= {episode.model for episode in episodes if episode.model}
            marks = series.marks
            if marks and name not in helpful and (marks[-1].next_won or not arm.sample):
                arm.sample = next(e for e in episodes if e.trial == marks[-1].trial)
                helpful |= {name} if marks[-1].next_won else set()
            for episode in episodes:
                if episode.shared_from:
                    paid = spend.get(episode.paid_by, {})
                    _charge(arm, episode.key, {r: paid[r] for r in paid if r in PLAYING_ROLES})
    for (name, repeat), stream in streams.items():
        _place(arms[name], repeat, stream)
    for arm in arms.values():
        _lay_out_stream(arm, manifest.stages)
    for key, roles in spend.items():
        if key.arm in arms and not key.fork:
            _charge(arms[key.arm], key, roles)
    for arm in arms.values():
        if arm.stages:
            _keep_common_start(arm)
        else:
            _keep_fair_sample(arm, side_by_side=manifest.workers // len(arms))
        if not settings:
            _skip_missing_start(arm)
        mark_repeated(arm)
    return arms


def _place(arm: ArmResults, repeat: int, stream: list[tuple[str, Series]]) -> None:
    seen: Counter[tuple[str, int]] = Counter()
    for env, series in sorted(stream, key=lambda pair: pair[1].position):
        seen[env, series.stage] += 1
        place = env, f"{series.stage} {seen[env, series.stage]}"
        arm.series.setdefault(place, {})[repeat] = series


def _lay_out_stream(arm: ArmResults, stages: list[StageRecord]) -> None:
    """From the run's plan or, for an import, from its episodes."""
    positions: dict[tuple[int, bool], list[int]] = defaultdict(list)
    if stages:
        arm.planned = {env: [] for env in arm.planned}
    last = 0
    for number, stage in enumerate(stages, 1):
        counts = {env: stage.passes * len(ids) for env, ids in stage.tasks.items()}
        positions[number, stage.frozen] += last + 1, (last := last + sum(counts.values()))
        for env, count in counts.items():
            arm.planned[env] += [f"{number} {place}" for place in range(1, count + 1)]
    for _, series in arm.every():
        if series.position:
            positions[series.stage, series.frozen].append(series.position)
    for (number, frozen), found in sorted(positions.items()):
        arm.stages[number] = Span(range(min(found), max(found) + 1), frozen)


def _keep_fair_sample(arm: ArmResults, side_by_side: int) -> None:
    """Count only the stretch of the order of play that is complete from its start.

    Wins finish first, so until a run is over, the tasks that have finished are no fair sample.
    Nor is a stretch shorter than what was played side by side: only its speed would set it apart.
    """
    complete_to = math.inf
    ranked = {(repeat, series.rank): series for repeat, series in arm.every()}
    ranks = range(1, sum(map(len, arm.planned.values())) + 1)
    for repeat in range(1, arm.settings.get("repeats", 1) + 1):
        played = [ranked.get((repeat, rank)) for rank in ranks]
        settled = [series.settled_to if series else 0 for series in played]
        if repeat == 1:
            complete_to = min(settled[:side_by_side], default=math.inf)
        elif arm.by_repeat:  # A memory that is half way is not like one that is done.
            complete_to = min([complete_to, *settled])
        for series, trial in zip(played, settled, strict=True):
            complete_to = min(complete_to, trial)
            if series:
                series.counts_to = complete_to


def _skip_missing_start(arm: ArmResults) -> None:
    """Where a log begins at a later trial, none before it is known to have solved nothing."""
    for env in {env for env, _ in arm.series}:
        first = min(series.trials[0].number for _, series in arm.every([env]))
        for _, series in arm.every([env]):
            series.counts_from = first


def _keep_common_start(arm: ArmResults) -> None:
    """Count only the positions that every repeat has played, so that all have learnt as long."""
    if arm.settings:
        trial = int(arm.limit([]))
        known = Counter(s.position for _, s in arm.every() if s.result(trial) is not None)
        first_gap = next(p for p in itertools.count(1) if known[p] < arm.settings["repeats"])
        for _, series in arm.every():
            series.counts_to = math.inf if series.position < first_gap else 0


def _charge(arm: ArmResults, key: Key, roles: dict[str, Spend]) -> None:
    stage = next((n for n, span in arm.stages.items() if key.position in span.positions), 0)
    for role, spend in roles.items():
        account = Account(key.env, stage, key.trial, role)
        arm.spend[account] = arm.spend.get(account, Spend()) + spend
