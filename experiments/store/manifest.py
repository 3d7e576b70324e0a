"""All that a run records about itself, beside its episodes and calls."""

import functools
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, TypeAdapter

from mulligan.experiments.config.arms import Recalls
from mulligan.experiments.config.settings import SETTINGS
from mulligan.experiments.store.forks import Fork
from mulligan.experiments.store.losses import Loss, SortedLosses
from mulligan.experiments.store.schema import FORMAT
from mulligan.memory.entries import Entry
from mulligan.memory.files import SavedMemory
from mulligan.records import Key

_DEFAULTS = {name: setting.default for name, setting in SETTINGS.items()}
# Empty for imported episodes. A setting that is newer than the run has its default.
StoredSettings = Annotated[dict[str, Any], AfterValidator(lambda own: own and _DEFAULTS | own)]
Digests = dict[str, str | None]  # Of the Python objects that a part or an env was given, by name.


class Place(NamedTuple):
    """Where the schedule put an episode."""

    rank: int  # Of its task in the repeat's order of play, from 1.
    batch: int  # From 1. Its memory had been shown all earlier batches, and none of this one.


@dataclass(frozen=True)
class ArmRecord:
    settings: StoredSettings = field(default_factory=dict)
    listed_as: str = ""  # In a sweep, several arms are made of one name.
    levels: dict[str, str] = field(default_factory=dict)
    prompts: dict[str, str] = field(default_factory=dict)
    arguments: dict[str, Digests] = field(default_factory=dict)  # By part.
    entries_of: str | None = None  # Its memory's name, if that keeps entries.
    across_tasks: bool | None = False  # Whether one task may sway another. None if not known.
    is_told: bool = False
    recalls: Recalls | None = None  # None if not known.
    dropped: tuple[str, ...] = ()  # Parameters of the user's that it was played without.
    unmetered: tuple[str, ...] = ()  # The roles whose calls, if they made any, the run did not see.

    @property
    def saved_memory(self) -> str:
        """The file of the entries that its memory began with, if any."""
        given = self.settings.get("frozen_memory") or self.settings.get("initial_memory")
        return str(given) if given and self.entries_of else ""


@dataclass(frozen=True)
class EnvRecord:
    name: str
    options: dict[str, Any] = field(default_factory=dict)
    max_open: int | None = None
    patience: int | None = None
    has_worlds: bool = False
    arguments: Digests = field(default_factory=dict)
    is_sample: bool = False  # Its tasks are Mulligan's own few, in place of a benchmark's.
    in_order: bool = False


@dataclass(frozen=True)
class StageRecord:
    tasks: dict[str, list[str]]  # Of the first repeat.
    options: dict[str, dict[str, Any]]
    passes: int
    frozen: bool
    overlap: bool = True  # Its tasks were chosen with no regard to what a memory had met.
    later: list[dict[str, list[str]]] = field(default_factory=list)  # Other repeats' own tasks.


@dataclass(frozen=True)
class Cause:
    """What `why` found."""

    parent: Key
    arm: str  # Whose player went on.
    finding: str
    decisive_step: int | None
    sure: bool | None


@dataclass(frozen=True)
class Ending:
    state: Literal["unfinished", "stopped", "complete"] = "complete"
    reason: str | None = None
    budget: str | None = None  # The setting of the one that is spent.
    has_errors: bool = False


@dataclass(frozen=True)
class Manifest:
    id: str = ""
    settings: StoredSettings = field(default_factory=dict)
    arms: dict[str, ArmRecord] = field(default_factory=dict)
    envs: dict[str, EnvRecord] = field(default_factory=dict)
    tasks: dict[str, list[str]] = field(default_factory=dict)
    stages: list[StageRecord] = field(default_factory=list)  # Of a stream.
    envs_apart: bool = False  # Each env has a stream and a memory of its own.
    worlds: list[int] = field(default_factory=list)  # One for each repeat.
    workers: int = 1
    donors: Literal["nearest", "hashed"] = "nearest"  # How `swapped` chooses one.
    address_from_environment: bool = False
    paper_differences: list[str] = field(default_factory=list)
    # Copies of files, by path.
    libraries: dict[str, list[Entry]] = field(default_factory=dict)
    memories: dict[str, SavedMemory] = field(default_factory=dict)
    demonstrations: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    met: dict[str, list[str]] = field(default_factory=dict)  # What the first two had learnt on.

    # By the whole path of a file that the run reads: the way to it from the run's folder, and for
    # code, to its copy there.
    paths: dict[str, str] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)

    # What a resume compares. The first two are by env, stage and world, and then by task.
    fingerprints: dict[str, dict[str, Any]] = field(default_factory=dict)
    instructions: dict[str, dict[str, int]] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    files: dict[str, dict[str, str]] = field(default_factory=dict)  # By the option's path.
    versions: dict[str, str] = field(default_factory=dict)
    played_as: int = FORMAT  # The format of the release whose rules its episodes followed.
    has_changed: bool = False  # A resume has accepted changes.
    # What has happened since it was planned.
    ending: Ending = field(default_factory=Ending)
    learnt: dict[str, list[Key]] = field(default_factory=dict)  # The wins, by library.
    forks_asked: list[Fork] = field(default_factory=list)  # Until all have been played.
    forks_dropped: list[Fork] = field(default_factory=list)  # Left unplayed for a later command.
    causes: list[Cause] = field(default_factory=list)  # The latest first.
    losses: list[SortedLosses] = field(default_factory=list)  # Likewise.

    def stream_of(self, env: str) -> str | None:
        """The env, if it has a stream and a memory to itself."""
        return env if self.envs_apart else None

    def loss_of(self, key: Key) -> Loss | None:
        """As `why` last sorted it."""
        return self._losses.get(key)

    @functools.cached_property
    def _losses(self) -> dict[Key, Loss]:
        return {loss.key: loss for found in reversed(self.losses) for loss in found.losses}

    def own_options(self, stage: int) -> dict[str, dict[str, Any]]:
        """A stage's envs, each with the options that it has in place of the run's."""
        options = self.stages[stage - 1].options if stage <= len(self.stages) else {}
        usual = {env: self.envs[env].options for env in options}
        return {
            env: {name: value for name, value in own.items() if usual[env].get(name) != value}
            for env, own in options.items()
        }

    def rows(self) -> list[tuple[str, str]]:
        """For the table `meta`."""
        return [(name, json.dumps(value)) for name, value in self.as_dict().items()]

    def as_dict(self) -> dict[str, Any]:
        return dict(_adapter().dump_python(self))

    @staticmethod
    def from_rows(rows: Iterable[tuple[str, str]]) -> "Manifest":
        return Manifest.checked({name: json.loads(text) for name, text in rows})

    @staticmethod
    def checked(fields: dict[str, Any]) -> "Manifest":
        return _adapter().validate_python(fields)


@functools.cache
def _adapter() -> TypeAdapter[Manifest]:
    return TypeAdapter(Manifest)
