"""The wording that graphs, pages and the terminal share."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby, pairwise

from mulligan.experiments.store.calls import common_length
from mulligan.records import Episode, Outcome, Step
from mulligan.tokens import shorten

MARKS = {"won": "✓", "lost": "✕", "loop": "↻", "stall": "=", "out_of_steps": "›", "error": "!"}  # noqa: RUF001


def told_apart(texts: Iterable[str], width: int) -> dict[str, str]:
    """Each text shortened. Those that would then look alike show where they differ."""
    alike = defaultdict(list)
    for text in dict.fromkeys(texts):
        alike[shorten(text, width)].append(text)
    labels = {text: label for label, group in alike.items() for text in group}
    for group in alike.values():
        shared = Counter[str]()  # With its nearest neighbour, which sorts beside it.
        for pair in pairwise(sorted(group)):
            shared |= Counter(dict.fromkeys(pair, common_length(*pair)))
        for text, length in shared.items():
            context = re.sub(r"^.*\n|^\S*\s", "", text[:length][-width // 4 :], flags=re.S)
            abridged = f"{shorten(text, width // 2)} {context}{text[length:]}"
            labels[text] = shorten(text if length < 1.25 * width else abridged, width * 3 // 2)
    seen = Counter[str]()
    for text, label in labels.items():
        seen[label] += 1
        labels[text] = f"{label} ({seen[label]})" if seen[label] > 1 else label
    return labels


def command(step: Step) -> str:
    """What reached the game."""
    return (step.sent or step.action).strip() or "(no action)"


def spans(numbers: Iterable[int]) -> str:
    """Step numbers with runs joined, as in `2, 5-7`."""
    runs = groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    groups = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{g[0]}\N{EN DASH}{g[-1]}" if len(g) > 1 else str(g[0]) for g in groups)


def outcome_of(episode: Episode) -> str:
    """Imported episodes may say only whether they won."""
    return episode.outcome or ("won" if episode.won else "lost")


def standing(episode: Episode) -> str:
    """The outcome as a report counts it. A win that was not correct is a loss."""
    outcome = outcome_of(episode)
    return "won" if episode.solved else "lost" if outcome == Outcome.WON else outcome


def place(episode: Episode) -> list[str]:
    """Where it stands in its run, beside its task and arm."""
    said = {
        f"repeat {episode.repeat}": episode.repeat != 1,
        f"position {episode.position}": episode.position,
        "frozen stage": episode.frozen,
        f"world {episode.world}": episode.world is not None,
    }
    return [words for words, applies in said.items() if applies]


def last_step_decided(episode: Episode) -> bool:
    """Whether the game ended it unsolved, as it does for a wrong answer or program."""
    by_game = episode.outcome in (Outcome.LOST, Outcome.WON) and not episode.by_evaluator
    return bool(episode.steps) and by_game and not episode.solved


def last_words(episode: Episode) -> str:
    """What the game said as it ended an episode unsolved, such as the tests that failed."""
    if not last_step_decided(episode) or episode.steps[-1].broke:  # A secret says it better.
        return ""
    step = episode.steps[-1]
    sent = "the submission" if "\n" in command(step) else f"“{shorten(command(step), 200)}”"
    hidden = "\nThe hidden check, which the agent is not shown, found it wrong."
    return f"After {sent}: {step.observation.strip()}{hidden if episode.won else ''}"


def verdict(episode: Episode) -> str:
    """The outcome, with what qualifies it."""
    words = outcome_of(episode).replace("_", " ")
    if episode.solved != episode.won:
        words += ", yet correct" if episode.solved else ", yet incorrect"
    return f"{words} (a model's opinion)" if episode.opinion else words


def broken_secret(episode: Episode, number: int) -> str:
    """What follows the number of a step that broke one. A copied step was not its player's."""
    id = episode.steps[number - 1].broke or ""
    secret = episode.secrets.get(id, id)
    if number <= episode.replayed:
        return f"was only copied, and had broken a secret: {secret}"
    was_told = any(secret in lesson for lesson in episode.lessons)
    return f"broke a secret{' that the agent was told' if was_told else ''}: {secret}"


def has_code(episode: Episode) -> bool:
    """An import may not say that its actions span lines."""
    return episode.multiline or any("\n" in command(step) for step in episode.steps)
