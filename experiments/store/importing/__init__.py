"""Making a run from episodes that were recorded elsewhere."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mulligan.experiments.store.importing.env_results import is_env_results, read_env_results
from mulligan.experiments.store.importing.hotpotqa_logs import is_hotpotqa_log, read_hotpotqa_logs
from mulligan.experiments.store.importing.jsonl import read_jsonl
from mulligan.experiments.store.importing.logs import link_lessons, read_log
from mulligan.experiments.store.manifest import ArmRecord, Manifest
from mulligan.experiments.store.upgrade import fork_parameters
from mulligan.experiments.store.writer import Store, require_free
from mulligan.inputs import InputError, read_text_or_gzip
from mulligan.records import Episode, Key

LIMIT_MB = 1000


def import_files(files: Sequence[Path], out: Path) -> tuple[list[Episode], list[str]]:
    """Store the files' episodes as a new run. Nothing is created unless every file is good."""
    require_free(out)
    episodes, notes = read_files(files, with_skipped_wins=True)
    tasks = defaultdict(set)
    for episode in episodes:
        tasks[episode.env].add(episode.task)
    names = dict.fromkeys(episode.arm for episode in episodes)
    arms = {name: ArmRecord(is_told=name == "told") for name in names}
    manifest = Manifest(arms=arms, tasks={env: sorted(tasks[env]) for env in tasks})
    with Store.create(out, manifest) as store:
        store.add_episodes(episode for episode in episodes if not episode.fork)
        store.add_forks((e, fork_parameters(e.fork)) for e in episodes if e.fork)
        for note in notes:
            store.add_note(note)
    return episodes, notes


def read_files(
    files: Sequence[Path], with_skipped_wins: bool = False
) -> tuple[list[Episode], list[str]]:
    """Every episode in order, each with a key of its own, and what a reader should know."""
    episodes: list[Episode] = []
    notes: list[str] = []
    solved_before: list[Episode] = []
    # Several of these files make one arm, so they are read together.
    results: dict[Path, str] = {}
    questions: dict[Path, str] = {}
    by_folder: dict[Path, list[Episode]] = defaultdict(list)
    for file in _distinct(files):
        text = read_text_or_gzip(file, limit_mb=LIMIT_MB)
        if is_env_results(text):
            results[file] = text
        elif is_hotpotqa_log(text):
            questions[file] = text
        elif text.lstrip().startswith("{") or file.suffix.lower() in (".jsonl", ".ndjson", ".json"):
            episodes += read_jsonl(text, file, notes)
        else:
            logged = read_log(text, file, notes, solved_before)
            by_folder[file.resolve().parent] += logged
            episodes += logged
    link_lessons([episode for logged in by_folder.values() for episode in logged])
    for folder, standings in read_env_results(results).items():
        episodes += _not_logged(standings, by_folder[folder])
    episodes += read_hotpotqa_logs(questions, notes)
    if not episodes:
        raise InputError(f"No episodes in {', '.join(map(str, files))}.")
    won = {(e.arm, e.task) for e in episodes if e.won}
    latest_first = sorted(solved_before, key=lambda e: -e.trial)
    if unseen := {(e.arm, e.task): e for e in latest_first if (e.arm, e.task) not in won}:
        notes.append(
            f"{len(unseen)} tasks were solved in trials whose logs were not given. Each counts as "
            "solved from the first log that says so."
        )
        envs = {episode.arm: episode.env for episode in episodes}
        wins = (replace(win, env=envs.get(win.arm, win.env)) for win in unseen.values())
        episodes += wins if with_skipped_wins else []
    _name_tasks(episodes)
    if moved := _separate_repeats(episodes):
        notes.append(
            f"{moved} episodes had the env, task, arm and trial of an earlier one, "
            "and are kept as further repeats."
        )
    return episodes, notes


def _not_logged(standings: list[Episode], logged: list[Episode]) -> Iterator[Episode]:
    """Where a folder's log has the same episode, that one is kept, since it has the steps."""
    with_steps = {(episode.task, episode.trial): episode for episode in logged}
    for standing in standings:
        if twin := with_steps.get((standing.task, standing.trial)):
            twin.env, twin.lesson = standing.env, twin.lesson or standing.lesson
        else:
            yield standing


def _distinct(files: Sequence[Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for file in files:
        if file.is_dir():
            raise InputError(f"{file} is a folder. Give its files, as in {file / 'trial_*.log'}.")
        if file.resolve() in found:
            raise InputError(f"{file} is given twice, which would count its episodes twice.")
        found[file.resolve()] = file
    return list(found.values())


def _name_tasks(episodes: list[Episode]) -> None:
    taken = {episode.task for episode in episodes}
    for number, episode in enumerate(episodes, 1):
        if not episode.task:
            episode.task = f"episode-{number:05d}"
            while episode.task in taken:
                episode.task += "+"


def _separate_repeats(episodes: list[Episode]) -> int:
    """Give an episode whose key is taken to the latest repeat that could have played it."""
    highest: dict[tuple[str, ...], int] = defaultdict(int)
    for episode in episodes:
        task = episode.env, episode.task, episode.arm
        highest[task] = max(highest[task], episode.repeat)
    # For each series, its repeats by number, and whether each won its trials.
    series: dict[Key, dict[int, dict[int, bool]]] = {}
    moved = 0
    for episode in episodes:
        task, trial = (episode.env, episode.task, episode.arm), episode.trial
        repeats = series.setdefault(episode.key.series, {episode.repeat: {}})
        if all(trial in trials for trials in repeats.values()):
            highest[task] += 1
            repeats[highest[task]] = {}
        free = [number for number in reversed(repeats) if trial not in repeats[number]]
        home = next((number for number in free if trial < _first_win(repeats[number])), free[0])
        repeats[home][trial] = episode.won
        moved += home != episode.repeat
        episode.repeat = home
    return moved


def _first_win(trials: dict[int, bool]) -> float:
    return next((trial for trial, won in trials.items() if won), math.inf)
