"""How a user wants a table or a figure to look."""

import re
from dataclasses import dataclass, field
from typing import Self

from mulligan.experiments.reports.report import Report
from mulligan.inputs import InputError, unknown
from mulligan.records import BASELINE

BYS, FIGURES = ("env", "type", "model"), ("curve", "cost")
INCHES = 1, 40  # The least and the most.


@dataclass(frozen=True)
class Look:
    by: str | None = None  # What a table's columns are.
    names: dict[str, str] = field(default_factory=dict)
    title: str | None = None
    size: tuple[float, float] | None = None
    figure: str | None = None

    def __post_init__(self) -> None:
        for flag, given, choices in (("by", self.by, BYS), ("figure", self.figure, FIGURES)):
            if given not in (None, *choices):
                raise unknown(f"value of --{flag},", str(given), choices)

    @property
    def first_sentence(self) -> str:
        """Of a caption."""
        return re.sub(r"(?<![.?!:])$", ".", self.title.strip()) if self.title else ""

    def name(self, name: str) -> str:
        """In a report of several runs, an arm's own name stands for it in each."""
        run, slash, arm = name.rpartition("/")
        return self.names.get(name, f"{run}{slash}{self.names.get(arm, arm)}")

    def renaming(self, report: Report, pairs: list[str]) -> Self:
        """A name may hold an equals sign too, so the longest that fits is meant."""
        known = {"arm", "all", *report.envs, *report.models, *report.arms} - {BASELINE}
        for name, arm in report.results.items():
            known |= {arm.name, *arm.levels, *arm.levels.values(), *report.arms[name].by_type}
            known |= set(report.exam.get(name, ()))
        for pair in pairs:
            if "=" not in pair:
                raise InputError(f"--rename takes OLD=NEW, as in --rename ace=ACE, not {pair!r}.")
            ends = (sign.start() for sign in re.finditer("=", pair))
            end = max((end for end in ends if pair[:end].strip() in known), default=None)
            if end is None:
                raise unknown("name in --rename,", pair.rpartition("=")[0], known)
            self.names[pair[:end].strip()] = pair[end + 1 :].strip()
        return self


def size_of(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    found = re.fullmatch(
        r"\s*(\d*\.?\d+)\s*[x,\N{MULTIPLICATION SIGN}]\s*(\d*\.?\d+)\s*", text.lower()
    )
    if not (found and all(INCHES[0] <= float(side) <= INCHES[1] for side in found.groups())):
        raise InputError(
            f"--size takes a width and a height of {INCHES[0]} to {INCHES[1]} inches, as in "
            f"--size 3.3x2.5, not {text!r}."
        )
    return float(found[1]), float(found[2])
