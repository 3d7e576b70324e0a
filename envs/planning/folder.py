"""A folder of PDDL files: which are problems, and each one's domain and plan."""

import contextlib
import json
import re
from collections.abc import Callable
from pathlib import Path

from mulligan.envs.pddl.syntax import MAX_FILE_MB
from mulligan.envs.planning.game import Source
from mulligan.inputs import InputError, read_text

_COMMENT = re.compile(r";[^\n\r]*")
_DEFINES = re.compile(r"\(\s*define\s*\(\s*(domain|problem)\s+([^\s()]+)", re.IGNORECASE)
_NAMES_DOMAIN = re.compile(r"\(\s*:domain\s+([^\s()]+)", re.IGNORECASE)
_DOMAIN_WORD = re.compile(r"^domain[-_.]?|[-_.]?domain$")
_PLAN_SUFFIXES = (".plan", ".soln", ".sol")
_STEP = re.compile(r"\(([^()]*)\)")
# As planners write them: `(stack a b)`, perhaps with a time before it and a cost after.
_LINE_OF_STEPS = re.compile(
    r"^[ \t]*(?:(?:step +)?[\d.]+[:)]? *)?((?:\([^()]*\)[ \t]*)+)(?:\[[^\]\n]*\][ \t]*)?$", re.M
)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: dict[str, Path] = {}
        self._domains: dict[Path, str] = {}  # The name that each defines.
        files = _files(path)
        self._files = {file.name.lower(): file for file in files}
        self.phrases_file = self._files.get("phrases.toml")
        for file in files:
            self._add(file)
        if self.problems and not self._domains:  # PlanBench and pddlgym keep it one level up.
            above = {file: _defined(file) for file in sorted(path.resolve().parent.glob("*.pddl"))}
            self._domains = {file: name for file, (kind, name) in above.items() if kind == "domain"}
        if not (self._domains and self.problems):
            lacking = "problem" if self._domains else "domain.pddl"
            below = sorted(file.parent for file in path.glob("*/*.pddl"))
            fix = f"Name one domain's folder, such as {below[0]}" if below else "Add one"
            raise InputError(f"There is no {lacking} in {path}. {fix}.")

    def sources(self, task: str) -> tuple[Source, Source]:
        problem = read_pddl(self.problems[task])
        return read_pddl(self._domain_of(task, problem)), problem

    def plan(self, task: str, is_command: Callable[[str], bool]) -> list[str] | None:
        """The commands of a plan beside the problem: in parentheses, or else one to a line."""
        names = [s + end for s in (task, self.problems[task].name) for end in _PLAN_SUFFIXES]
        for name in names:
            if file := self._files.get(name.lower()):
                text = _COMMENT.sub("", read_text(file, limit_mb=MAX_FILE_MB)).lower()
                marked = _STEP.findall(" ".join(_LINE_OF_STEPS.findall(text)))
                steps = [" ".join(s.split()) for s in marked or text.splitlines() if s.strip()]
                if steps and (marked or all(map(is_command, steps))):  # Else it is prose.
                    return steps
        return None

    def _add(self, file: Path) -> None:
        if file.suffix.lower() not in (".pddl", ""):  # Old competitions have `pfile1`.
            return
        kind, name = _defined(file)
        if kind == "domain" or (not kind and file.suffix and "domain" in file.name.lower()):
            self._domains[file] = name
        elif (kind or file.suffix) and self.problems.setdefault(file.stem, file) != file:
            raise InputError(f"{file} and {self.problems[file.stem]} have one id. Rename one.")

    def _domain_of(self, task: str, problem: Source) -> Path:
        asks = _NAMES_DOMAIN.search(_COMMENT.sub("", problem.text))
        wanted = asks[1].lower() if asks else ""
        # A domain whose name cannot be read stays in, so that its own fault is the one reported.
        fit = [file for file, name in self._domains.items() if not wanted or name in (wanted, "")]
        if not fit:
            file, name = next(iter(self._domains.items()))
            raise InputError(
                f"{problem.name} is for the domain {wanted}, but {file.name} defines {name}. "
                "Add that domain's file, or correct the name."
            )
        # Some competitions have a domain for each problem: `p01-domain` goes with `p01-airport`.
        serves = {_DOMAIN_WORD.sub("", file.stem.lower()): file for file in fit}
        own = [task.lower(), task.lower().partition("-")[0], "", *re.findall(r"\d+$", task)]
        # In pddlgym, `blocks.pddl` goes with the folders `blocks` and `blocks_test`.
        words = self.path.resolve().name.lower().split("_")
        for name in [*own, *("_".join(words[:n]) for n in range(len(words), 0, -1))]:
            if name in serves:
                return serves[name]
        if len(fit) > 1:
            raise InputError(
                f"{problem.name} fits both {fit[0].name} and {fit[1].name}. Name the right one "
                f"{task}-domain.pddl, or domain.pddl if it is that of every problem."
            )
        return fit[0]


def _defined(file: Path) -> tuple[str, str]:
    """Whether it is a domain or a problem, and its name. Both are empty if it cannot be read."""
    with contextlib.suppress(InputError):  # Playing it will say what is wrong.
        if defines := _DEFINES.search(_COMMENT.sub("", read_pddl(file).text)):
            return defines[1].lower(), defines[2].lower()
    return "", ""


def read_pddl(file: Path) -> Source:
    """Competition files have Latin-1 in their comments, so only the rest must be UTF-8."""
    try:
        if file.stat().st_size > MAX_FILE_MB << 20:
            raise InputError(f"{file} is over the limit of {MAX_FILE_MB} MB for a PDDL file.")
        data = file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    text = re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data), errors="replace"))
    if "\ufffd" in _COMMENT.sub("", text):
        raise InputError(f"{file} is not UTF-8 text. Save the file as UTF-8.")
    return Source(str(file), text)


def _files(folder: Path) -> list[Path]:
    try:
        # Names with a leading dot are what macOS and editors leave beside a file.
        return sorted(f for f in folder.iterdir() if not f.name.startswith(".") and f.is_file())
    except OSError as error:
        raise InputError(
            f"Cannot read {folder}: {error.strerror}. The option data names a folder with "
            "domain.pddl and problem files."
        ) from None
