"""Episodes in the export format, one JSON object a line."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any

import pydantic

from mulligan.experiments.store.conditions import Conditions
from mulligan.experiments.store.upgrade import was_by_evaluator
from mulligan.inputs import InputError, printable
from mulligan.records import MOST_POSITIONS, Episode, Outcome, Step

MAX_TRIAL = 1000
_EPISODE = pydantic.TypeAdapter(Episode)
_KEYS = {field.name for field in dataclasses.fields(Episode)}
_STEP_KEYS = {field.name for field in dataclasses.fields(Step)}


def read_jsonl(text: str, file: Path, notes: list[str]) -> list[Episode]:
    episodes = []
    ignored: set[str] = set()
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip().removeprefix("\ufeff")  # Joined files keep their byte order marks.
        try:
            if line:
                episodes.append(_episode(_parse(line), ignored))
        except ValueError as error:
            raise InputError(f"{file}, line {number}: {_explain(error)}") from None
    if ignored:
        listed = ", ".join(sorted(ignored)[:12])
        notes.append(f"Unknown keys in {file.name} were ignored: {listed}.")
    return episodes


def _parse(line: str) -> dict[str, Any]:
    if line == "[" or line.startswith("[{"):
        fix = "Write one episode a line: `jq -c '.[]'` converts it."
        raise ValueError(f"this is a JSON list. {fix}")
    try:
        record = json.loads(line)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply to be an episode.") from None
    if not isinstance(record, dict):
        raise ValueError('expected one episode a line, as in {"steps": [...], "won": true}.')
    return record


def _episode(record: dict[str, Any], ignored: set[str]) -> Episode:
    ignored |= record.keys() - _KEYS
    record = _without_blanks(record)
    for key in ("steps", "won"):
        if key not in record:
            raise ValueError(f'"{key}" is missing or null. Every episode needs "steps" and "won".')
    if isinstance(record["steps"], list):
        record["steps"] = [_step(step, ignored) for step in record["steps"]]
    if "model" in record:
        record.setdefault("arm", record["model"])
    for key in ("env", "task", "arm", "task_type"):
        if type(record.get(key)) is int:
            record[key] = str(record[key])
    episode = _EPISODE.validate_python(record)
    _check(episode)
    Conditions.model_validate(episode.conditions)
    if episode.fingerprint is not None:  # So it is an export of Mulligan's, of any release.
        episode.by_evaluator |= was_by_evaluator(episode.outcome, episode.reason)
    if episode.outcome is None:
        at_limit = episode.max_steps is not None and len(episode.steps) >= episode.max_steps
        loss = Outcome.OUT_OF_STEPS if at_limit else Outcome.LOST
        episode.outcome = (Outcome.WON if episode.won else loss).value
    return episode


def _without_blanks(record: dict[str, Any]) -> dict[str, Any]:
    """Without nulls, or the NaN that a table writes where it has no value."""
    nans = {key for key, value in record.items() if isinstance(value, float) and math.isnan(value)}
    return {key: value for key, value in record.items() if value is not None and key not in nans}


def _step(step: Any, ignored: set[str]) -> Any:
    if not isinstance(step, dict):
        return step
    ignored |= step.keys() - _STEP_KEYS
    return {key: "" for key in ("action", "observation") if key in step} | _without_blanks(step)


def _check(episode: Episode) -> None:
    if not 1 <= episode.trial <= MAX_TRIAL:
        raise ValueError(f'"trial" counts from 1 up to {MAX_TRIAL}, and is {episode.trial}.')
    if not 0 <= episode.repeat < 2**62:
        raise ValueError(f'"repeat" must be a whole number from 0, and is {episode.repeat}.')
    for name, number in (("position", episode.position), ("stage", episode.stage)):
        if number is not None and not 1 <= number <= MOST_POSITIONS:
            raise ValueError(f'"{name}" counts from 1 up to {MOST_POSITIONS:,}, and is {number}.')
    if not 0 <= episode.replayed <= len(episode.steps):
        raise ValueError(f'"replayed" counts some of its steps, and is {episode.replayed}.')
    if episode.floor is not None and not 0 <= episode.floor <= 1:
        raise ValueError(f'"floor" is a chance from 0 to 1, and is {episode.floor}.')
    if episode.max_steps is not None and not 1 <= episode.max_steps <= 10**9:
        raise ValueError(f'"max_steps" must be from 1 to 1e9, or null, and is {episode.max_steps}.')
    if episode.outcome not in (None, *Outcome):
        said = json.dumps(episode.outcome)[:60]
        choices = ", ".join(repr(outcome.value) for outcome in Outcome)
        raise ValueError(f'"outcome" should be one of {choices}, not {said}.')
    if episode.outcome is not None and episode.won != (episode.outcome == Outcome.WON):
        won = json.dumps(episode.won)
        raise ValueError(f'"won" is {won} but "outcome" is "{episode.outcome}". Correct one.')
    numbers = [episode.max_score, *(n for step in episode.steps for n in (step.reward, step.score))]
    if not all(math.isfinite(number) for number in numbers if number):
        raise ValueError("a reward or score is not a finite number.")
    for name in (episode.env, episode.task, episode.arm, episode.fork or ""):
        if "\0" in name or name.encode(errors="ignore").decode() != name:
            raise ValueError(f"the name {printable(name)!r} holds a character that is not text.")


def _explain(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return (
            f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}). "
            "Write each episode as one JSON object on one line."
        )
    if isinstance(error, pydantic.ValidationError):
        fault = error.errors()[0]
        where = " ".join(f"#{p + 1}" if isinstance(p, int) else f'"{p}"' for p in fault["loc"])
        if fault["type"] == "missing":
            return f"{where} is missing."
        if fault["type"] == "dataclass_type":
            return f'{where} should be an object with "action" and "observation".'
        wanted = fault["msg"].removeprefix("Input ")
        return f"{where} {wanted}, not {json.dumps(fault['input'])[:60]}."
    return str(error)
