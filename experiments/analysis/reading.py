"""Reads runs one task at a time, and keeps only the few numbers that a report needs."""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial

from mulligan.agents.models.roles import PLAYING_ROLES, Role
from mulligan.envs.catalog import BUILT_IN
from mulligan.experiments.analysis.fair_sample import keep_fair_sample
from mulligan.experiments.analysis.results import Account, ArmResults, Game, Series, Span
from mulligan.experiments.analysis.secrets import mark_repeated
from mulligan.experiments.planning.envs import spellings
from mulligan.experiments.store.calls import UNSEEN, Spend
from mulligan.experiments.store.conditions import Conditions
from mulligan.experiments.store.manifest import ArmRecord, Manifest, StageRecord
from mulligan.experiments.store.reader import RunReader
from mulligan.memory.entries import BAD_REPLY
from mulligan.memory.learnt import Learnt, digest
from mulligan.records import Episode, Key

_NOT_THE_GAME = ("first", "world", "reward", "isolate")


def read_arms(run: RunReader) -> dict[str, ArmResults]:
    keys, manifest, spend, places = run.keys(), run.manifest, run.spend(), run.places()
    settings, planned = manifest.settings, manifest.tasks if manifest.settings else {}
    arms = {name: ArmResults(run, name, record, planned) for name, record in manifest.arms.items()}
    sharing: dict[str, Sharing] = defaultdict(Sharing)
    streams: dict[tuple[str, int], list[tuple[str, Series]]] = defaultdict(list)
    for env, task in dict.fromkeys(key.env_task for key in keys):
        groups = defaultdict(list)
        for episode in run.episodes(env=env, task=task):
            groups[episode.arm, episode.repeat, episode.position].append(episode)
        for (name, repeat, position), episodes in groups.items():
            arm = arms.setdefault(name, ArmResults(run, name, ArmRecord(settings), planned))
            series = Series(episodes, places, _game(manifest, episodes[0]))
            for trial in series.trials:
                if trial.stuck_at:
                    key = episodes[0].key._replace(arm=trial.played_by, trial=trial.number)
                    trial.tokens_while_stuck = run.tokens_after(key, trial.stuck_at)
            _count_replies(arm, episodes, spend)
            sharing[name].read(episodes)
            if stated := episodes[0].conditions:
                arm.stated = Conditions(**stated)
            if position:
                streams[name, repeat].append((env, series))
            else:
                arm.series.setdefault((env, task), {})[repeat] = series
            arm.models |= {episode.model for episode in episodes if episode.model}
            for episode in episodes:
                _charge(arm, episode.key, dict.fromkeys(arm.record.unmetered, UNSEEN))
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
        if not settings:
            arm.record = replace(arm.record, across_tasks=sharing[arm.name].across_tasks)
        keep_fair_sample(arm, side_by_side=manifest.workers // len(arms))
        _read_changes(arm)
        _mark_met(arm)
        mark_repeated(arm)
    return arms


class Sharing:
    """Whether an import's tasks share a memory: by its own word, or else by their lessons."""

    def __init__(self) -> None:
        self._stated: set[bool] = set()
        self._is_suspect = False
        self._written: set[str] = set()
        self._from_elsewhere: set[str] = set()

    def read(self, trials: list[Episode]) -> None:
        own = {episode.lesson for episode in trials if episode.lesson}
        self._written |= own
        for e in trials:
            given = set(e.lessons) - own - set(e.secrets.values())
            if e.shared_memory is not None:
                self._stated.add(e.shared_memory)
            else:
                self._from_elsewhere |= given
                self._is_suspect |= bool(e.position or e.recalled or (e.trial == 1 and given))

    @property
    def across_tasks(self) -> bool | None:
        if self._stated:
            return any(self._stated)
        return None if self._is_suspect or self._written & self._from_elsewhere else False


def _game(manifest: Manifest, episode: Episode) -> Game:
    options, env = None, manifest.envs.get(episode.env)
    if env and env.name not in BUILT_IN:
        stage = manifest.stages[episode.stage - 1] if episode.stage else None
        given = stage.options[episode.env] if stage else env.options
        own = {k: manifest.files.get(str(v), v) for k, v in given.items() if k not in _NOT_THE_GAME}
        options = json.dumps(own, sort_keys=True)
    # Another program may have worded or trimmed the first observation otherwise.
    intro = digest(episode.intro) if episode.fingerprint or env else None
    objective = digest(episode.objective) if episode.objective or env else None
    about = episode.world, objective, intro, episode.fingerprint, options
    return Game(episode.key.env_task, *about)


def _count_replies(
    arm: ArmResults, episodes: list[Episode], spend: dict[Key, dict[str, Spend]]
) -> None:
    for episode in episodes:
        unusable = {
            Role.REFLECTOR: episode.lesson_author and not episode.lesson,
            Role.MEMORY: False,  # Its bad replies are among its changes.
            Role.JUDGE: episode.judged is None,
        }
        for role in unusable.keys() & spend.get(episode.key, {}):
            asked, useless = arm.replies.get(role, (0, 0))
            arm.replies[role] = asked + 1, useless + bool(unusable[role])


def _read_changes(arm: ArmResults) -> None:
    for repeat in range(1, arm.settings.get("repeats", 0) + 1):
        for key, changes in arm.run.changes(arm.name, repeat):
            arm.bad_replies += [key] * changes.count(BAD_REPLY)
    if unusable := len(set(arm.bad_replies)):
        asked, _ = arm.replies.get(Role.MEMORY, (0, 0))
        arm.replies[Role.MEMORY] = max(asked, unusable), unusable


def _mark_met(arm: ArmResults) -> None:
    """The tasks that its memory had learnt on: in a file, or earlier in its stream."""
    manifest, learnt = arm.run.manifest, set[tuple[object, ...]]()
    paths = [arm.settings.get("library"), arm.record.saved_memory]
    files = [
        (Learnt(manifest.met.get(path, ())), manifest.memories.get(path)) for path in paths if path
    ]
    learns = arm.stages and not arm.is_frozen and arm.record.recalls not in ("nothing", "always")
    for repeat, series in sorted(arm.every(), key=lambda pair: pair[1].position):
        game = series.game
        series.was_met = (repeat, *game[:3]) in learnt or any(
            names.has(spellings(game.task[0]), game.task[1], partial(str, game.objective))
            and (not saved or saved.was_learnt_in(game.world))
            for names, saved in files
        )
        learnt |= {(repeat, *game[:3])} if learns and not series.frozen else set()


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
        length = max(counts.values()) if arm.run.manifest.envs_apart else sum(counts.values())
        positions[number, stage.frozen] += last + 1, (last := last + length)
        for env, count in counts.items():
            arm.planned[env] += [f"{number} {place}" for place in range(1, count + 1)]
    for _, series in arm.every():
        if series.position:
            positions[series.stage, series.frozen].append(series.position)
    for (number, frozen), found in sorted(positions.items()):
        arm.stages[number] = Span(range(min(found), max(found) + 1), frozen)


def _charge(arm: ArmResults, key: Key, roles: dict[str, Spend]) -> None:
    stage = next((n for n, span in arm.stages.items() if key.position in span.positions), 0)
    for role, spend in roles.items():
        account = Account(key.env, stage, key.trial, role)
        arm.spend[account] = arm.spend.get(account, Spend()) + spend
