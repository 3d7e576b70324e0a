"""The functions of `mulligan`, and `Run`. Each imports what it needs when called."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mulligan.experiments.reports.blocks import as_data
from mulligan.experiments.store.history import entries_at
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.selection import pick_memory
from mulligan.memory.entries import Entry
from mulligan.records import Episode, draw_episodes_with

if TYPE_CHECKING:
    import pandas


OnEpisode = Callable[[Episode], object] | None


class Run(RunReader):
    """An experiment's folder: its settings and all that happened."""

    def report(self, against: str | None = None) -> dict[str, Any]:
        """What `mulligan report --json` prints. Arms are compared with the first, or `against`."""
        from mulligan.experiments.reports.report import Report

        return dict(as_data(Report([self], against=against)))

    def frame(self) -> "pandas.DataFrame":
        """A row for each episode, with the same columns for every run."""
        from mulligan.experiments.reports.frame import frame_of

        return frame_of(self)

    def fork(
        self,
        task: str | Episode | None = None,
        *,
        step: int,
        times: int = 1,
        as_arm: str | None = None,
        without_lesson: int | Sequence[int] | None = None,
        lesson: str | Sequence[str] | None = None,
        action: str | None = None,
        accept_changes: bool = False,
        **more: Any,
    ) -> dict[str, Any]:
        """Copy an episode's first steps and play on. It gives what `mulligan fork --json` prints.

        `more` picks the episode (`arm`, `trial`, ...), or changes a setting as a resume could.
        """
        from mulligan.experiments.causes.one_episode import Forked

        with (result := Forked()).forking(self, task, as_arm, accept_changes, more):
            result.play(step, times, without_lesson, lesson, action)
        return dict(as_data(result))

    def why(
        self,
        task: str | Episode | None = None,
        *,
        times: int | None = None,
        sample: int | None = None,
        as_arm: str | None = None,
        dry_run: bool = False,
        accept_changes: bool = False,
        **more: Any,
    ) -> dict[str, Any]:
        """The causes of a stream's losses, or what decided one task, as `mulligan why --json`."""
        from mulligan.experiments.causes.why import explain

        result = explain(self, task, times, sample, as_arm, dry_run, accept_changes, more)
        return dict(as_data(result))

    def entries(
        self, arm: str, position: int | None = None, *, repeat: int = 1, env: str | None = None
    ) -> list[Entry]:
        """What the arm's memory held after that position, or else at the end."""
        return list(entries_at(self, *pick_memory(self, arm, repeat, position, env)))

    def _repr_html_(self) -> str:
        from mulligan.experiments.viewer.web.notebook import run_html

        return run_html(self)

    def __repr__(self) -> str:
        return f"mulligan.load({str(self.folder)!r})"


def run(envs: Any = None, *more_envs: Any, on_episode: OnEpisode = None, **settings: Any) -> Run:
    """Run an experiment on the envs, or as a TOML file describes it, and return it for reading.

    The keyword arguments are the settings. If it stops early, the result's `stopped` says why.
    `on_episode` is called, on this thread, with each episode once it is stored.
    """
    from mulligan.experiments.planning.planner import plan_run
    from mulligan.experiments.running import launch

    return load(launch.start(plan_run(envs, *more_envs, **settings), on_episode))


def exam(
    file: str | Path | None = None,
    *,
    abilities: Any = None,
    level: int | None = None,
    on_episode: OnEpisode = None,
    **settings: Any,
) -> Run:
    """Run the exam, with the settings of `run`. The profile is in its report, under `exam`."""
    from mulligan.experiments.config.exam import exam_settings

    return run(on_episode=on_episode, **exam_settings(file, abilities, level, settings))


def dry_run(envs: Any = None, *more_envs: Any, **settings: Any) -> dict[str, Any]:
    """What `run` would play, what that may cost and what it could detect. No model is called."""
    from mulligan.experiments.analysis.power import detectable
    from mulligan.experiments.planning import caveats
    from mulligan.experiments.planning.estimate import designs, estimate
    from mulligan.experiments.planning.planner import plan_run
    from mulligan.experiments.planning.refusals import require_fitting_envs
    from mulligan.experiments.planning.rehearsal import starts

    settings.pop("on_episode", None)
    plan = plan_run(envs, *more_envs, **settings)
    require_fitting_envs(plan, starts(plan))
    return {
        "arms": [arm.name for arm in plan.arms],
        "summary": list(caveats.summary(plan)),
        "notes": list(dict.fromkeys(caveats.warnings(plan))),
        **estimate(plan),
        "detectable": [
            {"stage": stage, **size, **detectable(**size)} for stage, size in designs(plan)
        ],
    }


def resume(
    folder: str | Path,
    *,
    accept_changes: bool = False,
    on_episode: OnEpisode = None,
    **settings: Any,
) -> Run:
    """Go on with a run, replaying what it has paid for. It can gain trials, tasks and arms."""
    from mulligan.experiments.causes.forks import GROWTH, finish_forks
    from mulligan.experiments.config.merging import respell
    from mulligan.experiments.planning.resuming import plan_resume
    from mulligan.experiments.running import launch
    from mulligan.experiments.store.writer import Store

    with Store(Path(folder)) as store:
        # Forks that a command left are paid for only by a resume that has nothing else to do.
        has_more = store.stopped or GROWTH & respell(settings).keys()
        only_forks = store.manifest.forks_asked and not has_more
        plan = plan_resume(store, settings, accept_changes)
        launch.resume(plan, store, accept_changes, on_episode)
        if only_forks:
            finish_forks(plan, store, accept_changes)
    return load(folder)


def load(folder: str | Path) -> Run:
    """Open a run for reading."""
    return Run(folder)


@draw_episodes_with
def _episode_html(episode: Episode) -> str:
    from mulligan.experiments.viewer.web.notebook import episode_html

    return episode_html(episode)
