"""Why an episode ended as it did: the step that lost it, or the lessons that won it."""

from collections.abc import Callable, Iterator
from typing import Any

from mulligan.agents.models.faults import excerpt
from mulligan.experiments.analysis.stats import ALPHA, fisher, holm
from mulligan.experiments.causes.fork_results import heading, in_words, share_won
from mulligan.experiments.causes.judge import was_cut
from mulligan.experiments.reports.blocks import Block, Table
from mulligan.experiments.reports.formatting import p_value, plural, span
from mulligan.records import Episode

Play = Callable[[int, list[str]], list[Episode]]  # The forks after so many steps, with lessons.
NOTHING_FOUND: dict[str, Any] = {
    **dict.fromkeys(["decisive_step", "sure", "p", "with_all", "with_none", "finding"]),
    **dict.fromkeys(["points", "lessons"], ()),
}


def most_rounds(parent: Episode, lessons: list[str]) -> int:
    """How often `explain` may call `play`."""
    if parent.solved:
        return len(lessons) and len(lessons) + 1 + (len(lessons) > 1)
    return len(parent.steps).bit_length()


def explain(parent: Episode, lessons: list[str], play: Play) -> dict[str, Any]:
    return NOTHING_FOUND | (_of_win if parent.solved else _of_loss)(parent, lessons, play)


def _of_loss(parent: Episode, lessons: list[str], play: Play) -> dict[str, Any]:
    """Bisects, on the assumption that a game which can no longer be won stays so."""
    points: dict[int, dict[str, Any]] = {}
    wins_after, lost_after = -1, len(parent.steps)
    while lost_after - wins_after > 1:
        step = (wins_after + lost_after + 1) // 2
        points[step] = {"step": step} | share_won(play(step, lessons))
        wins_after, lost_after = (step, lost_after) if points[step]["wins"] else (wins_after, step)
    found: dict[str, Any] = {"points": [points[step] for step in sorted(points)]}
    if wins_after < 0:
        finding = (
            f"No fork won, not even from the start, in {sum(p['times'] for p in points.values())} "
            "tries. So no step can be blamed. Play on with a stronger player (--as ARM), or raise "
            "--times."
        )
        return found | {"finding": finding}
    before, after = points[wins_after], points.get(lost_after)
    if not after and was_cut(parent):
        finding = (
            f"The evaluator cut the episode at step {lost_after}, and just before it "
            f"{in_words(before)[0]} forks won. So the cut may be the cause, and not the move. To "
            "see what would have followed, use `mulligan judge RUN --play-on N`."
        )
        return found | {"decisive_step": lost_after, "sure": False, "finding": finding}
    # The search chose this split among all its points, so p is corrected for their number.
    p = min(1.0, len(points) * _ahead(before, after)) if after else 0.0
    action, doubt = excerpt(parent.steps[wins_after].action, 80), "perhaps " * (p >= ALPHA)
    finding = (
        f'The point of no return is {doubt}step {lost_after}, "{action}". Just before it, '
        f"{before['wins']} of {plural(before['times'], 'fork')} won. "
    )
    finding += _how_sure(after, p) if after else "The episode ended with it."
    return found | {"decisive_step": lost_after, "sure": p < ALPHA, "p": p, "finding": finding}


def _how_sure(after: dict[str, Any], p: float) -> str:
    if p >= ALPHA:
        return (
            f"After it none did, but that may be chance (p = {p_value(p)}), and the true step may "
            "be later. Raise --times, or play on with a stronger player (--as ARM)."
        )
    return (
        f"After it none did (p = {p_value(p)}), which puts this player's chance there at "
        f"{span(after['interval'])}."
    )


def _of_win(parent: Episode, lessons: list[str], play: Play) -> dict[str, Any]:
    if not lessons:
        return {"finding": "It was given no lesson, so none can have caused the win."}
    start = parent.replayed  # Its lessons had no part in the steps before.
    with_all = share_won(play(start, lessons))
    # Leaving out an only lesson is already the test with none.
    without_all = [share_won(play(start, []))] if len(lessons) > 1 else []
    left_out = [share_won(play(start, lessons[:n] + lessons[n + 1 :])) for n in range(len(lessons))]
    tested = left_out + without_all
    two_sided = [min(1.0, 2 * _ahead(with_all, t), 2 * _ahead(t, with_all)) for t in tested]
    for share, p in zip(tested, holm(two_sided), strict=True):
        share |= {"p": p, "mattered": p < ALPHA and share["wins"] < with_all["wins"]}
    each = [{"lesson": n, "text": lessons[n - 1]} | share for n, share in enumerate(left_out, 1)]
    finding = _what_mattered(each, with_all, tested[-1])
    return {"lessons": each, "with_all": with_all, "with_none": tested[-1], "finding": finding}


def _what_mattered(
    each: list[dict[str, Any]], with_all: dict[str, Any], with_none: dict[str, Any]
) -> str:
    helped = [str(lesson["lesson"]) for lesson in each if lesson["mattered"]]
    harmed = [str(x["lesson"]) for x in each if x["p"] < ALPHA and not x["mattered"]]
    harm = f" More won without lesson {', '.join(harmed)}." * bool(harmed)
    if helped:
        rest = " The others were not shown to matter, which is no proof that they did not."
        which = f"Lesson{'s' * (len(helped) > 1)} {', '.join(helped)} mattered"
        rest *= len(helped) + len(harmed) < len(each)
        return f"{which}: fewer forks won without, by more than chance explains.{harm}{rest}"
    if with_none["mattered"]:
        return (
            "The lessons mattered together, but no single one was shown to: they may say the same "
            f"thing, or there may be too few forks.{harm}"
        )
    if not with_all["wins"]:
        return f"No fork won even with all the lessons, so the win may have been luck.{harm}"
    return (
        f"No lesson was shown to matter: {in_words(with_all)[0]} won with all, and "
        f"{in_words(with_none)[0]} with none. More --times could show a smaller effect.{harm}"
    )


def _ahead(a: dict[str, Any], b: dict[str, Any]) -> float:
    return fisher(a["wins"], a["times"], b["wins"], b["times"])


def cause_blocks(result: dict[str, Any]) -> Iterator[Block]:
    yield heading(result)
    if result["points"]:
        rows = [[str(point["step"]), *in_words(point)] for point in result["points"]]
        yield Table("Forks", ["steps copied", "won", "share (95%)"], rows, labels=0)
    if lessons := result["lessons"]:
        tested = {f"without {x['lesson']}: {excerpt(x['text'], 60)}": x for x in lessons}
        tested |= {"none": result["with_none"]} if lessons[1:] else {}
        rows = [["all", *in_words(result["with_all"]), "-"]]
        rows += [[name, *in_words(share), p_value(share["p"])] for name, share in tested.items()]
        title = "Forks (Fisher's exact test against all)"
        yield Table(title, ["lessons", "won", "share (95%)", "Holm p"], rows)
    yield result["finding"]
