"""What decided an episode: the step that lost it, or the lessons that won it."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace

from mulligan.experiments.analysis.stats import ALPHA, fisher, holm
from mulligan.experiments.causes.forks import calls_no_model, priced
from mulligan.experiments.causes.judge import was_cut
from mulligan.experiments.causes.one_episode import OfEpisode, Won
from mulligan.experiments.reports.blocks import Block, Table
from mulligan.experiments.reports.formatting import p_value, plural, span
from mulligan.experiments.store.calls import Spend
from mulligan.experiments.store.manifest import Cause
from mulligan.records import Episode
from mulligan.tokens import shorten

TIMES = 8


class AfterStep(Won):
    def __init__(self, step: int, forks: Sequence[Episode]) -> None:
        self.step = step
        super().__init__(forks)


class WithoutLesson(Won):
    """Without all of them, where it names none."""

    def __init__(self, lesson: int | None, text: str | None, forks: Sequence[Episode]) -> None:
        self.lesson, self.text, self.p, self.mattered = lesson, text, 1.0, False
        super().__init__(forks)


class Explanation(OfEpisode):
    def __init__(self) -> None:
        super().__init__()
        self.decisive_step: int | None = None
        self.sure: bool | None = None
        self.p: float | None = None
        self.points: list[AfterStep] = []
        self.lessons: list[WithoutLesson] = []
        self.with_all: Won | None = None
        self.with_none: WithoutLesson | None = None
        self.finding: str | None = None

    def find(self, times: int, dry_run: bool) -> None:
        self._check(len(self._parent.steps))
        parent, count, store = self._parent, len(self._lessons), self._forks.store
        of_win = count + 2 if count > 1 else 2 * count  # With all, without each, and with none.
        rounds = of_win if parent.solved else len(parent.steps).bit_length()
        self.times = len(self._asked(times, 0, self._lessons))
        self.most_forks = self.times * rounds
        self._forks.say(self._likely_cost())
        if dry_run:
            return
        self.finding = self._of_win() if parent.solved else self._of_loss()
        cause = Cause(parent.key, self.as_, self.finding, self.decisive_step, self.sure)
        others = [c for c in store.manifest.causes if (c.parent, c.arm) != (parent.key, self.as_)]
        store.save(replace(store.manifest, causes=[cause, *others]))

    def blocks(self) -> Iterator[Block]:
        yield self.heading()
        if self.points:
            rows = [[str(point.step), *point.cells] for point in self.points]
            yield Table("Forks", ["steps copied", "won", "share (95%)"], rows, labels=0)
        if self.with_all and self.with_none:
            tested = {f"without {x.lesson}: {shorten(x.text or '', 60)}": x for x in self.lessons}
            tested |= {"none": self.with_none} if len(tested) > 1 else {}
            rows = [["all", *self.with_all.cells, "-"]]
            rows += [[name, *won.cells, p_value(won.p)] for name, won in tested.items()]
            title = "Forks (Fisher's exact test against all)"
            yield Table(title, ["lessons", "won", "share (95%)", "Holm p"], rows)
        yield self.finding or ""

    def _play(self, step: int, lessons: list[str]) -> list[Episode]:
        """Without the parent's own seeds, whose outcome is known and would bias the share."""
        return self._forks.play(self._asked(self.times, step, lessons, first=2))

    def _of_loss(self) -> str:
        """Bisects, on the assumption that a game which can no longer be won stays so."""
        parent, points = self._parent, dict[int, AfterStep]()
        wins_after, lost_after = -1, len(parent.steps)
        while lost_after - wins_after > 1:
            step = (wins_after + lost_after + 1) // 2
            points[step] = AfterStep(step, self._play(step, self._lessons))
            wins_after, lost_after = (step, lost_after) if points[step].wins else (wins_after, step)
        self.points = [points[step] for step in sorted(points)]
        if wins_after < 0:
            return (
                f"No fork won, not even from the start, in {len(points) * self.times} tries. So no "
                "step can be blamed. Play on with a stronger player (--as ARM), or raise --times."
            )
        before, after, self.decisive_step = points[wins_after], points.get(lost_after), lost_after
        if not after and was_cut(parent):
            self.sure = False
            return (
                f"The evaluator cut the episode at step {lost_after}, and just before it {before} "
                "forks won. So the cut may be the cause, and not the move. To see what would have "
                "followed, use `mulligan judge RUN --play-on N`."
            )
        # The search chose this split among all its points, so p is corrected for their number.
        self.p = min(1.0, len(points) * _ahead(before, after)) if after else 0.0
        self.sure, action = self.p < ALPHA, shorten(parent.steps[wins_after].action, 80)
        found = (
            f"The point of no return is {'' if self.sure else 'perhaps '}step {lost_after}, "
            f'"{action}". Just before it, {before.wins} of {plural(before.times, "fork")} won.'
        )
        if not after:
            return f"{found} The episode ended with it."
        if not self.sure:
            return (
                f"{found} After it none did, but that may be chance (p = {p_value(self.p)}), and "
                "the true step may be later. Raise --times, or use a stronger player (--as ARM)."
            )
        return (
            f"{found} After it none did (p = {p_value(self.p)}), which puts this player's chance "
            f"there at {span(after.interval)}."
        )

    def _of_win(self) -> str:
        if not (lessons := self._lessons):
            return "It was given no lesson, so none can have caused the win."
        start = self._parent.replayed  # Its lessons had no part in the steps before.
        with_all = Won(self._play(start, lessons))
        # Leaving out an only lesson is already the test with none.
        none = [WithoutLesson(None, None, self._play(start, []))] if len(lessons) > 1 else []
        each = [
            WithoutLesson(number, text, self._play(start, lessons[: number - 1] + lessons[number:]))
            for number, text in enumerate(lessons, 1)
        ]
        tests = each + none
        two_sided = [min(1.0, 2 * _ahead(with_all, t), 2 * _ahead(t, with_all)) for t in tests]
        for test, p in zip(tests, holm(two_sided), strict=True):
            test.p, test.mattered = p, p < ALPHA and test.wins < with_all.wins
        self.lessons, self.with_all, self.with_none = each, with_all, copy(tests[-1])
        self.with_none.lesson = self.with_none.text = None
        return _what_mattered(each, with_all, self.with_none)

    def _likely_cost(self) -> str:
        """Going by what a step of this task has cost the arm that plays on."""
        parent, arm, forks, run = self._parent, self._arm, self.most_forks, self._forks.store
        lead, steps = f"This plays at most {plural(forks, 'fork')}", len(parent.steps)
        if not (forks and arm.plays_with_a_model):
            return f"{lead}, and {calls_no_model(arm, forks)}."
        own = [e for e in run.trials(parent.key._replace(arm=arm.name)) if not e.broken]
        like = min(own, key=lambda episode: abs(episode.trial - parent.trial), default=parent)
        calls = [c for c in run.calls(like.paid_by) if c.step and (c.is_billed or c.from_cache)]
        paid = sum((Spend.of(call.reply.usage) for call in calls), Spend())
        scale = forks * steps / (len(like.steps) - like.replayed)
        likely = paid.calls * scale or forks * steps
        sums = priced(paid, scale, with_cost=bool(own)) if calls else f"{likely:,} calls"
        unplayed = f"{arm.name} has not played this task, and may need more"
        guess = f" That goes by {parent.arm}: {unplayed}."
        return (
            f"{lead}. If each chooses {plural(steps, 'step')}, as many as the episode has, that is "
            f"about {sums}. If each goes on to the step limit, it is about "
            f"{likely / steps * (parent.max_steps or steps):,.0f} calls.{'' if own else guess}"
        )


def _what_mattered(each: list[WithoutLesson], with_all: Won, with_none: WithoutLesson) -> str:
    helped = [str(x.lesson) for x in each if x.mattered]
    harmed = [str(x.lesson) for x in each if x.p < ALPHA and not x.mattered]
    harm = f" More won without lesson {', '.join(harmed)}." if harmed else ""
    if helped:
        rest = " The others were not shown to matter, which is no proof that they did not."
        which = f"Lesson{'s' if len(helped) > 1 else ''} {', '.join(helped)} mattered"
        rest = rest if len(helped) + len(harmed) < len(each) else ""
        return f"{which}: fewer forks won without, by more than chance explains.{harm}{rest}"
    if with_none.mattered:
        return (
            "The lessons mattered together, but no single one was shown to: they may say the same "
            f"thing, or there may be too few forks.{harm}"
        )
    if not with_all.wins:
        return f"No fork won even with all the lessons, so the win may have been luck.{harm}"
    return (
        f"No lesson was shown to matter: {with_all} won with all, and {with_none} with none. More "
        f"--times could show a smaller effect.{harm}"
    )


def _ahead(a: Won, b: Won) -> float:
    return fisher(a.wins, a.times, b.wins, b.times)
