"""All that is known of older formats.

An older file is read through temporary tables and views, which have today's names and columns and
so hide the file's own. It stays as it is until something is written, and then those replace it.
"""

import itertools
import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from typing import Any

from mulligan.envs.catalog import HAVE_SAMPLES
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.endpoints import MODEL_SETTINGS
from mulligan.experiments.config.values import as_table
from mulligan.experiments.store.forks import ForkParameters
from mulligan.experiments.store.manifest import Manifest
from mulligan.experiments.store.schema import FORMAT, INDEX, KEY, TABLES
from mulligan.memory.files import LibraryLesson, SavedMemory
from mulligan.memory.library import Library
from mulligan.records import Episode, Key
from mulligan.seeds import seed_for
from mulligan.tokens import tokens_in

Old = dict[str, Any]  # The table `meta` up to format 4, by name.

_NEWER_CALL_COLUMNS = {"position": "0", "fork": "''", "wire": "NULL", "from_cache": "0"}
_NEVER_MADE = "fault IS 'context full' AND reply NOT LIKE '{\"text\": \"HTTP%'"
_FORK_NAME = re.compile(
    r"step (\d+)(?:, as (.+?))?(?:, lessons (\w+))?(?:, action (\w+))?(?:, version (\w+))?"
    r"(, uncut)?, time (\d+)",
    re.S,
)
_NOT_AN_EVALUATORS = re.compile(
    r"The env ended the episode without a win\.|The env's own step limit was reached\.|"
    r"All \d+ steps were used without a win\.|The player stopped\."
)
_FOLLOWING_SOURCES = "exprag expel awm cheatsheet ace reasoningbank memrl".split()
# Up to format 4, any setting but these replaced the default of a part's argument of its name.
_KEPT_FROM_PARTS = (
    "sample protocol stage sweep api reflector_api embedding_model embedding_base_url "
    "embedding_api_key_env ranker feedback frozen_memory isolate cache debug"
).split()


def stand_in(db: sqlite3.Connection) -> bool:
    """Make an older file read as today's, as it is now. Says whether it is an older one."""
    db.executescript(_dropping_stand_ins(db))
    [version] = db.execute("PRAGMA user_version").fetchone()
    if version >= FORMAT:
        return False
    old = {name: json.loads(text) for name, text in db.execute("SELECT * FROM meta")}
    key = KEY if version > 1 else KEY.replace("position", "0 AS position")
    lacking = [f"{value} AS {name}" for name, value in _lacking_call_columns(db).items()]
    views = {
        "episodes": f"{key}, upgraded(record) AS record",
        "calls": ", ".join(["*", *lacking, f"NOT ({_NEVER_MADE}) AS was_made"]),
        "forks": f"{key}, fork, upgraded(record) AS record, parameters_of(fork) AS parameters",
    }
    db.create_function("upgraded", 1, lambda text: _record(text, played_here="settings" in old))
    db.create_function("parameters_of", 1, lambda name: json.dumps(fork_parameters(name)))
    absent = ["meta", "places", *{1: ["changes", "forks"], 2: ["forks"]}.get(version, [])]
    with db:
        for name in absent:
            db.execute(f"CREATE TEMP TABLE {name} ({TABLES[name]})")
        for name in views.keys() - absent:
            db.execute(f"CREATE TEMP VIEW {name} AS SELECT rowid, {views[name]} FROM main.{name}")
        manifest = _manifest(old, db)
        keys = [Key(*row) for row in db.execute(f"SELECT {KEY} FROM episodes")]
        db.executemany("INSERT INTO meta VALUES (?,?)", manifest.rows())
        db.executemany("INSERT INTO places VALUES (?,?,?,?,?,?,?,?)", _places(manifest, keys))
    return True


def migrate(db: sqlite3.Connection) -> None:
    """Bring an open file to today's format, in one transaction. Its calls stay where they are."""
    if not stand_in(db):
        return
    copied = [name for name in TABLES if name not in ("notes", "calls")]
    steps = []
    for name in copied:
        columns = ", ".join(re.findall(r"(\w+) (?:TEXT|INTEGER)", TABLES[name]))
        steps.append(f"CREATE TABLE main.new_{name} ({TABLES[name]})")
        steps.append(f"INSERT INTO new_{name} SELECT {columns} FROM {name} ORDER BY rowid")
    steps.append(_dropping_stand_ins(db))
    for name in copied:
        steps += [f"DROP TABLE IF EXISTS {name}", f"ALTER TABLE new_{name} RENAME TO {name}"]
    for name in [*_lacking_call_columns(db), "was_made"]:
        [column] = re.findall(rf"\b{name} [^,\n]+", TABLES["calls"])
        default = " DEFAULT 0" if name == "position" else ""
        steps.append(f"ALTER TABLE calls ADD COLUMN {column}{default}")
    steps.append(f"UPDATE calls SET was_made = 0 WHERE {_NEVER_MADE}")
    steps += ["DROP INDEX calls_by_episode", INDEX]
    db.executescript(f"BEGIN; {';'.join(steps)}; PRAGMA user_version = {FORMAT}; COMMIT;")


def fork_parameters(name: str) -> ForkParameters | None:
    """Where only a fork's name was kept, as in an export. Another program's may be any name."""
    if not (found := _FORK_NAME.fullmatch(name)):
        return None
    after, arm, lessons, action, version, uncut, time = found.groups("")
    return ForkParameters(int(after), arm, lessons, action, version, bool(uncut), int(time))


def was_by_evaluator(outcome: str | None, reason: str) -> bool:
    """Of an episode that Mulligan played before it recorded that."""
    return outcome in ("lost", "out_of_steps") and not _NOT_AN_EVALUATORS.fullmatch(reason)


def dropped_parameters(notes: Iterable[str], model: str = "") -> set[str]:
    """Up to format 4, even the user's own were left out once a server had refused them."""
    said = re.compile(rf"{re.escape(model)} refused the parameter (\S+), so it is left out\.$")
    return {found[1] for note in notes if (found := said.search(note))}


def changed_rules(
    manifest: Manifest, arms: Iterable[Arm], episodes: Callable[..., Iterable[Episode]]
) -> Iterator[str]:
    """What this release would do otherwise, in these arms, than the one that played the run."""
    for arm in (arm for arm in arms if arm.name in manifest.arms and manifest.played_as < 5):
        style = getattr(arm.actor.found, "style", None) if "prompts" in arm.actor.asks else None
        if manifest.played_as < 3 and style and arm.prompts.asks_own_form(style):
            yield f"the history of {arm.name}, which now keeps a reply in the form of your prompt"
        for part in arm.parts:
            for name, argument in part.open_arguments.items():
                given = None if name in _KEPT_FROM_PARTS else arm.offered.get(name)
                if name not in part.asks and given not in (None, argument.default):
                    yield f"the {name} of the {part.kind} {part.name}, which now keeps its default"
        ranks = arm.has_entries and arm.traits.ranks and arm.memory.use != "recent"
        if arm.memory.use in _FOLLOWING_SOURCES:
            yield f"the memory {arm.memory.use}, which now follows its source more closely"
        elif ranks or arm.settings.library:
            yield f"the ranker of {arm.name}, which now weighs words otherwise"
        if not (arm.in_stream or arm.has_entries):
            library = Library(manifest.libraries.get(arm.settings.library or "", []))
            recalled = (library.split(e.lessons)[1] for e in episodes(arm=arm.name))
            if any(tokens_in(own) > arm.offered["window_tokens"] for own in recalled):
                yield f"what {arm.name} recalls, which is now held to window_tokens"


def _dropping_stand_ins(db: sqlite3.Connection) -> str:
    found = db.execute("SELECT type, name FROM sqlite_temp_master WHERE type != 'index'")
    return "".join(f"DROP {kind} temp.{name};" for kind, name in found)


def _lacking_call_columns(db: sqlite3.Connection) -> dict[str, str]:
    has = {name for _, name, *_ in db.execute("PRAGMA main.table_info(calls)")}
    return {name: value for name, value in _NEWER_CALL_COLUMNS.items() if name not in has}


def _record(text: str, played_here: bool) -> str:
    """Another program's reasons say nothing. An export of Mulligan's has a fingerprint."""
    record = json.loads(text)
    is_ours = played_here or "fingerprint" in record
    if is_ours and was_by_evaluator(record["outcome"], record.get("reason", "")):
        return json.dumps(record | {"by_evaluator": True})
    return text


def _manifest(old: Old, db: sqlite3.Connection) -> Manifest:
    settings, rules = old.get("settings", {}), old.get("rules", {})
    stages = old.get("stages", [])
    if settings and "sample" not in settings:
        # A number of tasks from a fixed set was drawn evenly.
        is_fixed = any(not re.match("household|textworld-", env) for env in old["tasks"])
        is_even = is_fixed and isinstance(settings["tasks"], int | dict)
        for each in (settings, *old["arms"].values()):
            each["sample"] = "even" if is_even else "proportional"
    for each in (settings, *old["arms"].values()) if settings else ():
        each["memory_reasks"] = 0
        if each.get("api_key_env") == "OPENAI_API_KEY":  # That was the default, for any address.
            each["api_key_env"] = None
    envs = {
        env: {
            "name": name,
            "options": old["env_options"][env],
            "max_open": old["env_limits"][env],
            "patience": rules.get("patience", 10) or old["env_patience"].get(env),
            "has_worlds": env in old.get("envs_with_worlds", []),
            "arguments": old.get("arguments", {}).get(f"the env {env}", {}),
            "is_sample": name in HAVE_SAMPLES and _lacks_data(env, old),
        }
        for env, name in old.get("env_names", {}).items()
    }
    libraries = {
        path: [asdict(LibraryLesson(**lesson).entry(id)) for id, lesson in enumerate(lessons, 1)]
        for path, lessons in old.get("libraries", {}).items()
    }
    causes = [
        cause | {"parent": json.loads(name.removeprefix("why ")), "arm": cause["as"]}
        for name in old
        for cause in (old[name] if name.startswith("why ") else [])
    ]
    notes = [json.loads(text) for [text] in db.execute("SELECT text FROM notes")]
    new = {
        "arms": {name: _arm(name, old, notes) for name in old.get("arms", {})},
        "envs": envs,
        "stages": stages,
        "workers": settings.get("workers") or 8,
        "donors": rules.get("donors", "hashed"),
        "libraries": libraries,
        "met": {path: SavedMemory(**saved).met for path, saved in old.get("memories", {}).items()}
        | {
            path: sorted({source for lesson in lessons for source in lesson.get("sources", [])})
            for path, lessons in old.get("libraries", {}).items()
        },
        "played_as": 4 if rules.get("keep_own_form") else 2,
        "has_changed": any(note.startswith("Changed while the run was") for note in notes),
        "ending": _ending(old.get("stopped")),
        "learnt": old["learnt"] if "learnt" in old else _learnt(old, db),
        "causes": causes,
    }
    return Manifest.checked(old | new)  # The other fields had their names and forms already.


def _arm(name: str, old: Old, notes: list[str]) -> dict[str, Any]:
    settings, levels = old["arms"][name], dict(old.get("sweep", {}).get(name, {}))
    memory, suffix = as_table(settings.get("memory", "window")).get("use"), f" in {name}"
    # Where it was not stored, only the built-in memories are known to keep tasks apart.
    apart = memory in ("window", "last-episode", "placebo", "swapped")
    across_tasks = old.get("across_tasks", {}).get(name, False if apart else None)
    if memory in ("placebo", "swapped"):
        across_tasks = _arm(settings["donor_arm"], old, notes)["across_tasks"]
    arguments = old.get("arguments", {}).items()
    models = {str(settings.get(setting)) for setting in MODEL_SETTINGS}
    return {
        "settings": settings,
        "listed_as": levels.pop("arm", name),
        "levels": levels,
        "prompts": old.get("prompts", {}).get(name, {}),
        "arguments": {k.removesuffix(suffix): v for k, v in arguments if k.endswith(suffix)},
        "entries_of": old.get("with_entries", {}).get(name),
        "across_tasks": across_tasks,
        "is_told": (memory if settings else name) == "told",
        "recalls": _recalls(memory, settings) if settings else None,
        "dropped": sorted(name for model in models for name in dropped_parameters(notes, model)),
    }


def _recalls(memory: str | None, settings: dict[str, Any]) -> str:
    has_writer = as_table(settings.get("reflector")).get("use") != "none" or settings.get("person")
    if memory == "window" and not (has_writer and settings.get("window")):
        return "nothing"
    at_retries = memory in ("window", "last-episode", "placebo", "swapped", "rewind")
    return "always" if memory == "told" else "at retries" if at_retries else "at will"


def _lacks_data(env: str, old: Old) -> bool:
    staged = [stage["options"][env] for stage in old.get("stages", []) if env in stage["options"]]
    return not all(options.get("data") for options in staged or [old["env_options"][env]])


def _ending(reason: str | None) -> dict[str, Any]:
    if reason is None or reason == "The run is still going, or was killed.":
        return {"state": "unfinished"} if reason else {}
    budget = re.search(r"spent \(--budget-(\w+)\)", reason)
    return {"state": "stopped", "reason": reason, "budget": budget and f"budget_{budget[1]}"}


def _learnt(old: Old, db: sqlite3.Connection) -> dict[str, list[Any]]:
    """Where it was not stored, a run had learnt from all its wins once it got to its end."""
    settings, stopped = old.get("settings", {}), old.get("stopped")
    if not settings.get("learn") or (stopped and "will be played again" not in stopped):
        return {}
    rows = db.execute(f"SELECT {KEY}, record FROM episodes")
    return {settings["library"]: [key for *key, text in rows if json.loads(text)["won"]]}


def _places(manifest: Manifest, keys: list[Key]) -> Iterator[tuple[Any, ...]]:
    """As those releases scheduled them."""
    tasks = [(env, task) for env, ids in manifest.tasks.items() for task in ids]
    lengths = [sum(map(len, s.tasks.values())) for s in manifest.stages for _ in range(s.passes)]
    ends = list(itertools.accumulate(lengths, initial=0))
    in_pass = {
        p: p - start - 1
        for start, end in itertools.pairwise(ends)
        for p in range(start + 1, end + 1)
    }
    memories, ranks = defaultdict(list), {}
    for key in keys if manifest.settings else []:
        memories[key.arm, key.repeat].append(key)
    for repeat in {repeat for _, repeat in memories}:
        order = sorted(tasks, key=lambda task: seed_for(manifest.settings["seed"], repeat, *task))
        ranks[repeat] = {task: rank for rank, task in enumerate(order, 1)}
    for (arm, repeat), own in memories.items():
        size = manifest.arms[arm].settings["batch"] if arm in manifest.arms else 1
        rank = {key: key.position or ranks[repeat].get(key.env_task, 0) for key in own}
        played, turn = defaultdict[int, int](int), {}
        for key in sorted(own, key=rank.__getitem__):
            start = key.position - in_pass.get(key.position, 0) % size
            turn[key] = start, key.trial, 0 if key.position else played[key.trial] // size
            played[key.trial] += 1
        batches = {each: number for number, each in enumerate(sorted({*turn.values()}), 1)}
        yield from ((*key[:6], rank[key], batches[turn[key]]) for key in own)
