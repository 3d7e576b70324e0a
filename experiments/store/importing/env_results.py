"""Reflexion's `env_results_trial_N.json`: every task's standing after a trial, with no steps."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import pydantic

from mulligan.inputs import InputError
from mulligan.records import Episode, Outcome, Verdict

_WINDOW = 3  # The latest lessons that the authors' scripts put in a prompt.


class _Standing(pydantic.BaseModel):
    name: str
    memory: list[str] = []
    is_success: bool  # In this trial, or in any before it.


_STANDINGS = pydantic.TypeAdapter(list[_Standing])


def is_env_results(text: str) -> bool:
    return bool(re.match(r"\s*\[\s*\{", text)) and '"is_success"' in text


def read_env_results(texts: Mapping[Path, str]) -> dict[Path, list[Episode]]:
    """The episodes of each folder, which is one arm."""
    folders: dict[Path, dict[int, list[_Standing]]] = defaultdict(dict)
    for file, text in texts.items():
        if not (named := re.search(r"trial_(\d{1,3})\b", file.name)):
            raise InputError(f"{file} does not say its trial. Name it env_results_trial_N.json.")
        trials = folders[file.resolve().parent]
        if int(named[1]) in trials:
            raise InputError(f"{file} is the second file for trial {named[1]}. Give one.")
        trials[int(named[1])] = _standings(text, file)
    return {folder: list(_episodes(folder, trials)) for folder, trials in folders.items()}


def _standings(text: str, file: Path) -> list[_Standing]:
    try:
        standings = _STANDINGS.validate_json(text)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        places = (f"entry {at + 1}" if isinstance(at, int) else at for at in fault["loc"])
        where = ", ".join([str(file), *places])
        raise InputError(
            f'{where}: {fault["msg"]}. Expected a list with "name", "memory" and '
            '"is_success" for each task.'
        ) from None
    if len({standing.name for standing in standings}) < len(standings):
        raise InputError(f"{file} lists a task twice. Keep one entry for each name.")
    return standings


def _episodes(folder: Path, trials: dict[int, list[_Standing]]) -> Iterator[Episode]:
    if missing := set(range(max(trials))) - set(trials):
        raise InputError(
            f"env_results_trial_{min(missing)}.json of {folder} was not given. These files say "
            "only what is solved so far, so import every one from trial 0 on."
        )
    # Both worlds call their tasks env_0 and so on, and must not be paired.
    env = re.fullmatch(r"(alfworld|webshop)_runs", folder.parent.name)
    latest: dict[str, _Standing] = {}
    for number in sorted(trials):
        for now in trials[number]:
            before = latest.get(now.name, _Standing(name=now.name, is_success=False))
            if before.is_success:
                continue
            latest[now.name], lessons = now, [text.strip() for text in now.memory]
            episode = Episode(task=now.name, arm=folder.name or "imported", trial=number + 1)
            episode.env = env[1] if env else episode.env
            episode.lessons = [text.strip() for text in before.memory[-_WINDOW:]]
            episode.lesson = lessons[-1] if len(lessons) > len(before.memory) else None
            episode.end(Verdict(Outcome.WON if now.is_success else Outcome.LOST))
            yield episode
