"""Progress, on standard error: a bar in a terminal, and a line now and then in a log."""

import contextlib
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from mulligan.experiments.store.calls import Spend
from mulligan.inputs import printable
from mulligan.records import Episode, Outcome

LOG_EVERY = 30  # Seconds.


def say(text: str) -> None:
    with contextlib.suppress(OSError):  # A closed pipe or a full log must not cost the run.
        sys.stderr.write(printable(text) + "\n")
        sys.stderr.flush()


def _spent(spend: Spend) -> str:
    words = [f"{spend.calls:,} calls"]
    if spend.unknown_tokens == spend.calls:
        words.append("tokens unknown")
    else:
        words.append(f"{'over ' if spend.unknown_tokens else ''}{spend.tokens:,} tokens")
    if spend.unknown_cost < spend.calls:
        words.append(f"cost {'over ' if spend.unknown_cost else ''}{spend.cost:,.4f}")
    return ", ".join(words)


class Display:
    def __init__(self, verbose: bool, quiet: bool, spend: Callable[[], Spend]) -> None:
        self._spend, self._quiet = spend, quiet
        self._verbose, self._lock = verbose, threading.Lock()
        self._counts: Counter[str] = Counter()
        self._total, self._logged = 0, time.monotonic()
        self._bar: Any = None

    @contextlib.contextmanager
    def counting(self, total: int, bar: bool) -> Iterator[None]:
        """Show how many of `total` tasks, over all arms and repeats, have had their last trial."""
        self._total, self._counts = total, Counter()
        if self._quiet or not (bar and sys.stderr.isatty()):
            yield
            return
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        columns = (
            progress.TimeElapsedColumn(),
            progress.BarColumn(16),
            progress.MofNCompleteColumn(),
        )
        status = progress.TextColumn("{task.description}", markup=False)
        with progress.Progress(*columns, status, console=console, transient=True) as self._bar:
            self._bar.add_task("", total=total)
            yield
        self._bar = None

    def refresh(self) -> None:
        counts = self._counts
        words = [f"{counts['episodes']:,} episodes", f"{counts[Outcome.WON]:,} won"]
        words += [f"{counts[Outcome.ERROR]:,} errors"] if counts[Outcome.ERROR] else []
        words += [_spent(spend)] if (spend := self._spend()).calls else []
        if self._bar:
            words[0] = f"tasks done, {words[0]}"
            [task] = self._bar.task_ids
            self._bar.update(task, completed=counts["done"], description=", ".join(words))
        elif time.monotonic() - self._logged > LOG_EVERY and not self._quiet:
            self._logged = time.monotonic()
            say(f"{counts['done']}/{self._total} tasks done, {', '.join(words)}")

    def advance(self) -> None:
        with self._lock:
            self._counts["done"] += 1

    def step(self, episode: Episode) -> None:
        if self._verbose:
            step = episode.steps[-1]
            lines = [f"({step.thought})"] if step.thought else []
            lines += [f"> {step.action}", step.observation, *filter(None, [step.note])]
            say(_indented(f"{episode.key}, step {len(episode.steps)}", lines))

    def finished(self, episode: Episode, last: bool, fresh: bool) -> None:
        with self._lock:
            self._counts.update(["episodes", str(episode.outcome), *(["done"] if last else [])])
        if (
            episode.broken
            and self._counts[Outcome.ERROR] <= 5
            and not (self._verbose or self._quiet)
        ):
            say(f"{episode.key} broke: {episode.reason}")
        if self._verbose and fresh:
            lesson = [f"Lesson: {episode.lesson}"] if episode.lesson else []
            say(_indented(f"{episode.key}: {episode.outcome}", [episode.reason, *lesson]))


def _indented(title: str, lines: list[str]) -> str:
    return "\n".join([title, *lines]).replace("\n", "\n    ")
