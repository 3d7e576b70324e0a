"""Trials and steps as lines of text."""

from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from mulligan.experiments.reports.formatting import plural
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer.captions import (
    MARKS,
    broken_secret,
    last_words,
    place,
    spans,
    standing,
    verdict,
)
from mulligan.experiments.viewer.diagnosis import diagnosis, telling_steps
from mulligan.experiments.viewer.loss import SortedLoss, sorted_loss
from mulligan.experiments.viewer.trial_history import TrialStory, remarks, tell
from mulligan.inputs import printable
from mulligan.records import Episode, Step

_STYLES = {"won": "green", "lost": "red", "error": "magenta"}


def say(text: str = "", style: str = "", indent: int = 0) -> None:
    """Print outside text. A terminal gets it wrapped; a pipe gets each line whole."""
    console = Console(highlight=False)
    text = printable(text).encode(console.encoding, "replace").decode(console.encoding)
    if console.is_terminal:
        console.print(Padding(Text(text, style), (0, 0, 0, indent), expand=False))
    else:
        print("\n".join(" " * indent + line for line in text.split("\n")), flush=True)


def show_trials(
    run: RunReader, episodes: Sequence[Episode], wanted: Sequence[int], steps: bool
) -> None:
    first = episodes[0]
    facts = [first.env, first.task, f"arm {first.arm}", first.model, *place(first)]
    say(" · ".join(filter(None, facts)), "dim")
    if first.objective:
        say(first.objective, "bold")
    for trial in tell(episodes):
        if trial.episode.trial in wanted:
            say()
            _show_trial(trial, steps, is_alone=bool(first.position) and len(episodes) == 1)
            if loss := sorted_loss(run, trial.episode.key):
                _show_loss(loss)
    if not steps and any(episode.steps for episode in episodes):
        say("\nAdd --steps for the transcripts.", "dim")


def show_step(number: int, step: Step, blamed: bool = False) -> None:
    if step.thought:
        say(f"({step.thought})", "dim italic", 6)
    say(f"{'*' if blamed else ' '}{number:>3}> {step.action or '(no action)'}", "bold")
    show_reply(step, 6)


def show_reply(step: Step, indent: int = 0) -> None:
    for remark in remarks(step):
        say(f"[{remark}]", "cyan", indent)
    say(step.observation.strip(), indent=indent)
    if step.note:
        say(f"[note from the evaluator: {step.note}]", "yellow", indent)


def show_ending(episode: Episode, lead: str = "") -> None:
    outcome = standing(episode)
    length = f" after {plural(len(episode.steps), 'step')}" if episode.steps else ""
    style = f"bold {_STYLES.get(outcome, 'yellow')}"
    say(f"{MARKS[outcome]} {lead}{verdict(episode)}{length}", style)
    if episode.reason and not episode.won:
        say(episode.reason, indent=2)
    broke = {step.broke: number for number, step in enumerate(episode.steps, 1) if step.broke}
    for number in broke.values():
        say(f"Step {number} {broken_secret(episode, number)}", indent=2)
    if not broke and (steps := telling_steps(episode)):
        say(f"Steps that show it: {spans(steps)}", indent=2)
    if episode.unmet:
        say(f"Goal still unmet: {'; '.join(episode.unmet)}", indent=2)


def _show_trial(trial: TrialStory, steps: bool, is_alone: bool) -> None:
    episode = trial.episode
    show_ending(episode, "" if is_alone else f"Trial {episode.trial}: ")
    if said := last_words(episode):
        say(said, indent=2)
    if seen := diagnosis(episode):
        say(f"The progress evaluator finds a {seen.outcome}: {seen.reason}", indent=2)
    if own := [str(source) for source, _ in trial.window if source]:
        say(f"In the window: lesson{'s' if len(own) > 1 else ''} {', '.join(own)}", "dim", 2)
    for source, text in trial.window:
        if source is None:
            say(f"Given: {text}", "dim", 2)
    if trial.turn:
        say(trial.turn, indent=2)
    if steps and episode.steps:
        say()
        say(episode.intro.strip(), indent=6)
        telling = telling_steps(episode)
        for number, step in enumerate(episode.steps, 1):
            show_step(number, step, number in telling)
    if episode.lesson:
        say()
        notes = [trial.author, *(mark.text for mark in trial.marks)]
        say(
            " · ".join(["Lesson" if is_alone else f"Lesson {episode.trial}", *filter(None, notes)]),
            "bold cyan",
            2,
        )
        _show_lesson(trial)


def _show_loss(loss: SortedLoss) -> None:
    say()
    say(f"Why it lost: {loss.name}. {loss.meaning}", "bold", 2)
    for test in loss.tests:
        say(test, indent=4)
    for label, entry in loss.entries:
        say(f"{label}, entry {entry.id}:", "cyan", 2)
        say(entry.text, indent=4)


def _show_lesson(trial: TrialStory) -> None:
    if not trial.follows_lesson:
        say((trial.episode.lesson or "").strip(), indent=4)
        return
    for sentence, new in trial.sentences:
        if sentence.strip():
            say(f"{'+' if new else ' '} {sentence.strip()}", "green" if new else "", 4)
    for sentence in trial.dropped:
        say(f"- {sentence}", "red", 4)
