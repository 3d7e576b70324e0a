"""Starts every task once, so that a bad game is found before anything is paid for."""

from mulligan.agents.models.faults import Stopped
from mulligan.agents.protocols import View
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.running.ledger import RunLedger
from mulligan.experiments.running.player import Assignment, Player, break_off
from mulligan.experiments.running.runner import Runner
from mulligan.inputs import InputError
from mulligan.memory.records import Episode, Task


def start_tasks(
    plan: Plan, runner: Runner, player: Player, ledger: RunLedger
) -> dict[Task, Episode]:
    """Each task as an episode with no steps. It is an error if the env could not be reset to it."""
    arm, rules_play = plan.arms[0], any(arm.actor.use == "rules" for arm in plan.arms)

    def start(task: Task) -> Episode:
        episode = Episode(env=task[0], task=task[1], arm=arm.name)

        def failed(why: str) -> None:
            break_off(episode, f"The env could not start the task. {why}")

        with ledger.catching(episode.key, failed):
            view = player.start(Assignment(arm, plan.envs[episode.env], episode))
            if rules_play:
                _require_playable(episode.env, view)
        return episode

    if not plan.settings.cluster:
        _prepare(plan)
    tasks = [(env, task) for env, ids in plan.tasks.items() for task in ids]
    try:
        started = dict(zip(tasks, runner.map(start, tasks), strict=True))
    except Stopped as stop:
        raise InputError(str(stop)) from None
    _require_same_games(plan, started)
    return started


def _prepare(plan: Plan) -> None:
    """Compile games and the like now, side by side, rather than one by one in mid-run."""
    for label, spec in plan.envs.items():
        with spec.opened(plan.settings) as env:
            env.get_wrapper_attr("prepare")(plan.tasks[label])


def _require_playable(env: str, view: View) -> None:
    from mulligan.agents.baseline import can_play

    if not can_play(view):
        raise InputError(
            f"The rule-based baseline cannot play {env}, so a model is needed: give --model NAME."
        )


def _require_same_games(plan: Plan, started: dict[Task, Episode]) -> None:
    for path, episodes in plan.demonstrations.items():
        for shown in episodes:
            game = started[shown.key[:2]].fingerprint if shown.key[:2] in started else None
            if game and shown.fingerprint not in (None, game):
                raise InputError(
                    f"The demonstration of {shown.task} in {path} is of another game than this "
                    "run's. Play it with the same -o options, or remove it."
                )
