"""Counts, shares and p-values as text."""

import math
import shlex
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from mulligan.experiments.analysis.compare import PairedTest
from mulligan.experiments.analysis.spending import ArmSpending, Sums
from mulligan.experiments.analysis.summary import Summary
from mulligan.inputs import printable


def count(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.1f}".removesuffix(".0")


def amount(exact: float | None, least: float | None, digits: int = 0) -> str:
    """A sum. Where some calls did not say theirs, what the others add up to."""
    if exact is not None:
        return f"{exact:,.{digits}f}"
    if not least:
        return "unknown"
    return f"at least {math.floor(round(least * 10**digits, 6)) / 10**digits:,.{digits}f}"


def tokens(sums: Sums) -> str:
    return amount(sums.total, sums.at_least)


def tokens_a_task(used: ArmSpending | None) -> str:
    return amount(used.per_task, used.per_task_at_least) if used and used.calls else "-"


def cost(sums: Sums) -> str:
    return amount(sums.cost, sums.cost_at_least, 2 if sums.cost_at_least >= 1 else 4)


def cost_a_task(cost: float | None) -> str:
    """To three digits, however small it is."""
    if not cost:
        return "unknown" if cost is None else "0"
    return f"{cost:,.{max(2 - math.floor(math.log10(cost)), 0)}f}"


def share_with(arm: Summary | None) -> str:
    """Its share solved, with the interval."""
    return f"{percent(arm.share)} ({span(arm.interval_by_trial[-1])})" if arm and arm.tasks else "-"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(words: list[str], joint: str = "and") -> str:
    *others, last = words
    return f"{', '.join(others)} {joint} {last}" if others else last


def or_dash(form: Callable[[float], str], value: float | None) -> str:
    """For a figure that may not apply."""
    return "-" if value is None else form(value)


def label(name: str) -> str:
    """For a figure, in two lines at most."""
    return "\n".join(textwrap.wrap(printable(name), 72, max_lines=2))


def plural(number: float, noun: str) -> str:
    return f"{count(number)} {noun}{'' if number == 1 else 's'}"


def percent(share: float | None, digits: int = 0) -> str:
    if share is None:
        return "unknown"
    text = f"{share:.{digits}%}"
    hides_a_case = 0 < share < 1 and float(text[:-1]) in (0, 100) and digits < 2
    return percent(share, digits + 1) if hides_a_case else text


def span(interval: Sequence[float] | None, digits: int = 0) -> str:
    return " to ".join(percent(end, digits) for end in interval) if interval else "unknown"


def points(*differences: float | None) -> str:
    return " to ".join(f"{round(100 * (difference or 0)):+d}" for difference in differences)


def tested(test: PairedTest) -> list[str]:
    """A difference with its interval, its p, and its p after Holm's correction."""
    interval = f" ({points(*test.interval)})" if test.interval else ""
    return [points(test.difference) + interval, p_value(test.p), p_value(test.p_holm)]


def p_value(p: float | None) -> str:
    if p is None:
        return "-"
    if 0.0495 <= p < 0.0505:  # Rounding must not hide which side of 0.05 it is on.
        return f"{p:.4f}"
    return f"{p:.2g}" if p >= 0.001 else f"{max(p, 1e-300):.0e}".replace("e-0", "e-")


def show_command(run: object, key: dict[str, Any]) -> str:
    """The one that prints an episode, given its key's fields."""
    names = ["arm", "env", "repeat", "position" if "position" in key else "task"]
    flags = [f"--{name}={key[name]}" for name in names]
    trial = "--steps" if "position" in key and key["trial"] == 1 else f"--trial={key['trial']}"
    return shlex.join(["mulligan", "show", str(run), *flags, trial])
