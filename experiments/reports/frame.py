"""A run as a pandas table."""

from typing import TYPE_CHECKING, Any

from mulligan.agents.models.roles import PLAYING_ROLES
from mulligan.experiments.store.calls import UNSEEN, Spend
from mulligan.experiments.store.reader import RunReader
from mulligan.inputs import InputError, how_to_install
from mulligan.records import Episode, Key

if TYPE_CHECKING:
    import pandas

# `groupby` drops a row whose key is missing, so only figures may be. Text is then "", a place 0.
COLUMNS = {
    **dict.fromkeys(["env", "task", "task_type", "arm", "model"], "string"),
    **dict.fromkeys(["repeat", "trial", "position", "stage"], "int64"),
    **{"frozen": "bool", "outcome": "string", "won": "bool", "solved": "boolean"},
    **{"steps": "int64", "replayed": "int64", "score": "float64", "lessons": "int64"},
    **{"lesson": "string", "shared_from": "string"},
    **{"calls": "Int64", "input_tokens": "Int64", "output_tokens": "Int64", "cost": "float64"},
}


def frame_of(run: RunReader) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError:
        raise InputError(f"frame() needs pandas. {how_to_install('pandas')}") from None
    spend = run.spend() if run.manifest.settings else None
    rows = [_row(e) | ({} if spend is None else _used(e, spend, run)) for e in run.episodes()]
    return pandas.DataFrame(rows, columns=list(COLUMNS), dtype=object).astype(COLUMNS)


def _row(episode: Episode) -> dict[str, Any]:
    scores = [step.score for step in episode.steps if step.score is not None]
    texts = {name: getattr(episode, name) or "" for name in COLUMNS if COLUMNS[name] == "string"}
    return {
        # Arrow, which may hold pandas' text, refuses half a surrogate pair.
        **{name: text.encode(errors="backslashreplace").decode() for name, text in texts.items()},
        **{
            name: getattr(episode, name)
            for name in ("repeat", "trial", "frozen", "won", "replayed")
        },
        "position": episode.position or 0,
        "stage": episode.stage or 0,
        "solved": None if episode.broken else episode.solved,
        "steps": len(episode.steps),
        "score": scores[-1] if scores else None,
        "lessons": len(episode.lessons),
    }


def _used(episode: Episode, spend: dict[Key, dict[str, Spend]], run: RunReader) -> dict[str, Any]:
    """As in a report, a shared first trial counts in each arm."""
    shared = spend.get(episode.paid_by, {}) if episode.shared_from else {}
    parts = [*spend.get(episode.key, {}).values(), *(shared.get(r, Spend()) for r in PLAYING_ROLES)]
    used = sum(parts, UNSEEN if run.manifest.arms[episode.arm].unmetered else Spend())
    tokens = {"input_tokens": used.input, "output_tokens": used.output}
    tokens = {} if used.unknown_tokens else tokens
    return {"calls": used.calls, **tokens, "cost": None if used.unknown_cost else used.cost}
