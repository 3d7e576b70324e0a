"""The arms that a run plays: those it lists and, in a sweep, each of them at every combination."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import PurePath
from typing import Any

from mulligan.experiments.config.arms import Arm, Cell
from mulligan.experiments.config.built_in_arms import PLAIN, known_arms, own_settings
from mulligan.experiments.config.endpoints import ALL_MODELS
from mulligan.experiments.config.making import make_arm, unchecked_arm
from mulligan.experiments.config.merging import is_spelt_otherwise, respell
from mulligan.experiments.config.parts import split_names
from mulligan.experiments.config.relevance import parts_named_by, reads, unread
from mulligan.experiments.config.settings import PART, Settings, names_with, short_name
from mulligan.experiments.config.storing import storable
from mulligan.experiments.config.values import as_table
from mulligan.inputs import InputError, printable, unknown


def make_arms(run: Settings) -> list[Arm]:
    sweep, listed = Sweep(run), run.arms or []
    cells = {cell.name: cell for name in listed for cell in sweep.cells(name)}
    arms = [make_arm(cell, run) for cell in cells.values()]
    for name in run.arm.keys() - listed:  # Checked too, since a resume may add them.
        make_arm(sweep.cell(name, {}), run)
    for factor in run.sweep:
        if not any(factor in cell.labels for cell in cells.values()):
            raise sweep.unused(factor, arms[0].cell)
    return arms


class Sweep:
    def __init__(self, run: Settings, only_tables: Collection[str] = ()) -> None:
        """The names in `only_tables` stand for their tables alone, even if they are built in."""
        self._run, self._only_tables = run, only_tables
        self.levels = {factor: _by_label(factor, values) for factor, values in run.sweep.items()}
        self._cells_of = functools.cache(self._every_cell)

    def cells(self, name: str) -> list[Cell]:
        """What a name stands for: an arm at every combination, or at the one that it spells out."""
        known = known_arms(self._run)
        if name in known or "=" not in name or not self.levels:
            return list(self._cells_of(name).values())
        bases = [PLAIN, *(arm for arm in known if name.startswith(f"{arm} "))]
        found = {each: cell for arm in bases for each, cell in self._cells_of(arm).items()}
        if name not in found:
            raise unknown("arm", name, found)
        return [found[name]]

    def beside(self, name: str, other: Cell) -> Cell:
        """The named arm, at the other's levels unless the name has its own."""
        return self.cell(self.cells(name)[0].arm, other.labels | self._spelt_out(name))

    def cell(self, arm: str, labels: Mapping[str, str], with_donor: bool = True) -> Cell:
        """The arm at these levels, or else the first. It takes those that can change its play."""
        labels = {f: labels.get(f, next(iter(levels))) for f, levels in self.levels.items()}
        if arm in self._only_tables:
            plain = Cell(arm, {}, respell(self._run.arm.get(arm, {})))
        else:
            plain = Cell(arm, {}, own_settings(arm, self._run))
        if not labels:
            return plain
        free = {f: at for f, at in labels.items() if not _is_set(plain.replaced, f.split("."))}
        parts = self.at(plain, {f: at for f, at in free.items() if f in names_with(PART)})
        free = {f: at for f, at in free.items() if not is_spelt_otherwise(parts.replaced, f)}
        whole = self.at(plain, {f: at for f, at in free.items() if "." not in f})
        cell = self.at(plain, {f: at for f, at in free.items() if self._matters(whole, f)})
        taken, replaced, made = cell.labels, cell.replaced, unchecked_arm(cell, self._run)
        if with_donor and made.traits.donor_task:  # It reads the arm that is at its own levels.
            name = made.settings.donor_arm
            donor = self.cell(self.cells(name)[0].arm, labels | self._spelt_out(name), False)
            taken, replaced = taken | donor.labels, replaced | {"donor_arm": donor.name}
        return Cell(arm, {factor: taken[factor] for factor in labels if factor in taken}, replaced)

    def unused(self, factor: str, cell: Cell) -> InputError:
        """The error for a factor that no arm takes. A part names a misspelt setting itself."""
        make_arm(self.at(cell, {factor: next(iter(self.levels[factor]))}), self._run)
        return InputError(
            f"The sweep's {factor} would change no arm: each sets it itself, or has no part that "
            f"reads it. Take it out of the sweep, or list other arms.{unread(factor)}"
        )

    def _every_cell(self, arm: str) -> dict[str, Cell]:
        every = itertools.product(*self.levels.values())
        cells = (self.cell(arm, dict(zip(self.levels, each, strict=True))) for each in every)
        return {cell.name: cell for cell in cells}

    def _spelt_out(self, name: str) -> dict[str, str]:
        cell = self.cells(name)[0]
        return {} if name == cell.arm else cell.labels

    def at(self, cell: Cell, labels: dict[str, str]) -> Cell:
        replaced = dict(cell.replaced)
        for factor in sorted(labels, key=lambda factor: "." in factor):  # A part, then its table.
            name, *keys = factor.split(".")
            under = replaced.get(name, getattr(self._run, name))
            replaced[name] = _put(under, keys, self.levels[factor][labels[factor]])
        return Cell(cell.arm, cell.labels | labels, replaced)

    def _matters(self, cell: Cell, factor: str) -> bool:
        """At any of its levels, since one may switch off the part that reads the others."""
        name, *keys = factor.split(".")
        if keys and name in names_with(PART):
            arm = unchecked_arm(cell, self._run)
            parts = [part for part in parts_named_by(arm, name) if part.accepts(keys[0])]
            is_short = short_name(factor) != factor and all(part.is_built_in for part in parts)
            return bool(parts) and reads(arm, keys[0] if is_short else name)
        levels = (self.at(cell, {factor: label}) for label in self.levels[factor])
        return any(reads(unchecked_arm(each, self._run), name) for each in levels)


def _is_set(table: Any, path: list[str]) -> bool:
    name, *rest = path
    return isinstance(table, dict) and name in table and (not rest or _is_set(table[name], rest))


def _put(under: Any, keys: list[str], value: Any) -> Any:
    if not keys:
        return value
    table = {} if under is None else as_table(under)
    return table | {keys[0]: _put(table.get(keys[0]), keys[1:], value)}


def _by_label(factor: str, values: list[Any]) -> dict[str, Any]:
    """More values never change an earlier one's label, so a resume can add some."""
    found, seen = {}, Counter[str]()
    for value in values:
        label = label_of(storable(value))
        # A served model's name may look like a path, and then all of it is needed.
        if factor not in ALL_MODELS and PurePath(label).is_absolute():
            label = PurePath(label).name
        seen[label := printable(label).replace(",", "+") or "none"] += 1
        found[f"{label}#{seen[label]}" if seen[label] > 1 else label] = value
    return found


def label_of(value: Any) -> str:
    if isinstance(value, dict):
        own = " ".join(f"{key}={label_of(item)}" for key, item in value.items() if key != "use")
        return label_of(value.get("use")) + (f"({own})" if own else "")
    if isinstance(value, list):
        return "+".join(map(label_of, value))
    if not isinstance(value, str):
        return "" if value is None else str(value).lower()
    text = " ".join(value.split())
    names = split_names(text) if ".py:" in text else [text]
    return ",".join(re.sub(r"^<python (.*)>$|^https?://|.*\.py:", r"\1", name) for name in names)
