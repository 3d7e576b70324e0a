"""What Mulligan 0.1 did, where a later release does otherwise. Its runs and files keep to that."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mulligan.experiments.config.files import FIRST_LINE
from mulligan.experiments.config.settings import SETTINGS
from mulligan.inputs import read_text


@dataclass(frozen=True)
class Rules:
    """Rules that are no settings, and that a release has changed. A run keeps its own."""

    donors: str = "nearest"
    patience: int | None = None  # For every env, in place of its own or the cautious default.
    keep_own_form: bool = True  # Past moves stay in the form that a replaced prompt asks for.


OLD_RULES = Rules(donors="hashed", patience=10, keep_own_form=False)
OLD_SETTINGS: dict[str, Any] = {"sample": "even"}  # What a run did before each one existed.


def completed(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A run's settings, with what it did for each one that came after it."""
    return {name: s.default for name, s in SETTINGS.items()} | OLD_SETTINGS | dict(stored)


def old_defaults(file: str | Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """What a file that 0.1 stored with a run needs, to run the same experiment today."""
    if "sample" in given or not read_text(file, limit_mb=16).startswith(FIRST_LINE):
        return {}
    patience = OLD_RULES.patience if given.get("evaluator") == "progress" else None
    return OLD_SETTINGS | {"patience": patience}
