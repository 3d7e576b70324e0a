"""What `mulligan run --dry-run` prints."""

from collections.abc import Iterator
from typing import Any

from mulligan.experiments.analysis.power import POWER
from mulligan.experiments.analysis.repeats import enough_repeats
from mulligan.experiments.reports.formatting import percent, plural


def lines_of(dry_run: dict[str, Any]) -> Iterator[str]:
    yield from dry_run["summary"]
    yield from (f"Note: {text}" for text in dry_run["notes"])
    if dry_run["prompt"]:
        yield from (f"\n--- {said['role']} ---\n{said['content']}" for said in dry_run["prompt"])
        yield "\n--- estimate ---"
        yield from (line for estimate in dry_run["estimates"] for line in _cost(estimate))
        yield from dry_run["assumed"]
    elif dry_run["assumed"]:
        yield f"\nThere is no prompt or cost to estimate. {dry_run['assumed'][0]}"
    else:
        yield "\nThe actor calls no model, so there is no prompt and no cost to estimate."
    if not dry_run["detectable"]:
        return
    yield "\n--- what it can detect ---"
    yield from map(_detectable, dry_run["detectable"])
    yield (
        "Assumed: each episode is won or lost independently, and only this pair of arms differs. "
        "Where arms mostly win and lose the same tasks, smaller differences show."
    )


def _cost(estimate: dict[str, Any]) -> Iterator[str]:
    cost = estimate["cost"]
    priced = "cost unknown without --prices" if cost is None else f"cost {cost:,.2f}"
    yield (
        f"{estimate['scenario']}: {estimate['calls']:,} calls, {estimate['input']:,} input "
        f"tokens, {estimate['output']:,} output tokens, {priced}"
    )
    for name in estimate["over_budget"]:
        yield f"  That is over --budget-{name}, so the run would stop early."


def _detectable(design: dict[str, Any]) -> str:
    lead = f"With {plural(design['tasks'], 'task')}"
    lead += f" in stage {design['stage']}" if design["stage"] else ""
    lead += f" and {plural(design['repeats'], 'repeat')}"
    lead += " of a memory that tasks share" if design["unit"] == "repeat" else ""
    if (count := design["comparisons"]) > 1:
        lead += f", after Holm's correction for {count} comparisons"
    if (difference := design["difference"]) is None:
        few = design["unit"] == "repeat" and design["repeats"] < enough_repeats(count)
        fix = f"Give --repeats {enough_repeats(count)}" if few else "Add tasks"
        return f"{lead}, no difference has a chance of {percent(POWER)} to be detected. {fix}."
    low, high = (f"{50 + sign * 50 * difference:g}%" for sign in (-1, 1))
    luck = " More, if one memory turns out better than another by luck."
    luck = luck if design["unit"] == "repeat" else ""
    return (
        f"{lead}, the smallest difference that can be detected is {100 * difference:.0f} points "
        f"({low} against {high}), with a power of {percent(design['power'])}.{luck}"
    )
