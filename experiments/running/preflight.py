"""Starts every task once, so that a bad game is found before anything is paid for."""

from pathlib import Path

from mulligan.agents.models.faults import Stopped, StopSignal
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import View
from mulligan.experiments.planning.envs import EnvSpec
from mulligan.experiments.planning.plan import Plan, Started
from mulligan.experiments.planning.refusals import require_a_reader_of_secrets, require_fitting_envs
from mulligan.experiments.running.calls.cache import Cache
from mulligan.experiments.running.calls.ledger import RunLedger
from mulligan.experiments.running.episode.player import Assignment, Player, break_off
from mulligan.experiments.running.runner import Runner
from mulligan.inputs import InputError
from mulligan.records import Episode, Task


def start_tasks(plan: Plan, runner: Runner, player: Player, ledger: RunLedger) -> Started:
    """Each task as an episode with no steps. It is an error if the env could not be reset to it."""
    arm, rules_play = plan.arms[0], any(arm.actor.use == "rules" for arm in plan.arms)
    told_arms = [each for each in plan.new_arms if each.is_told]
    starts: list[tuple[Episode, View]] = []

    def start(game: tuple[EnvSpec, str]) -> Episode:
        spec, episode = game[0], Episode(env=game[0].label, task=game[1], arm=arm.name)

        def failed(why: str) -> None:
            break_off(episode, f"The env could not start the task. {why}")

        with ledger.catching(episode.key, failed):
            view = player.start(Assignment(arm, spec, episode))
            starts.append((episode, view))
            if rules_play:
                _require_playable(spec, view)
            for told in told_arms:
                require_a_reader_of_secrets(told, spec, episode)
        return episode

    if plan.settings.cache:
        Cache(plan.settings.cache, StopSignal()).close()
    if not plan.settings.cluster:
        _prepare(plan)
    for each in plan.arms:
        player.models.source(each, Role.EMBEDDING)  # A local one is fetched now.
    games = [(spec, task) for spec, ids in plan.games for task in ids]
    try:
        episodes = runner.map(start, games)
    except Stopped as stop:
        raise InputError(str(stop)) from None
    _require_same_games(plan, episodes)
    require_fitting_envs(plan, starts)
    return dict(zip(((spec.title, task) for spec, task in games), episodes, strict=True))


def check_agents(plan: Plan, run: Path) -> list[str]:
    """Gives a note on each outside agent that will not be confined."""
    agents = {arm.name: arm.actor.build({}) for arm in plan.arms if arm.is_outside}
    return [
        f"In the arm {name}, the agent has all the user's rights, so it can read the answers."
        for name, agent in agents.items()
        if not agent.check(run)
    ]


def _prepare(plan: Plan) -> None:
    """Compile games and the like now, side by side, rather than one by one in mid-run."""
    for spec, tasks in plan.games:
        with spec.opened(plan.settings) as env:
            env.get_wrapper_attr("prepare")(tasks)


def _require_playable(spec: EnvSpec, view: View) -> None:
    from mulligan.agents.baseline import can_play

    if not (can_play(view) or spec.baseline):
        raise InputError(
            f"The rule-based baseline cannot play {spec.label}, so a model is needed: give "
            "--model NAME."
        )


def _require_same_games(plan: Plan, started: list[Episode]) -> None:
    games: dict[Task, set[str | None]] = {}
    for episode in (episode for episode in started if episode.fingerprint):
        games.setdefault(episode.key.env_task, {None}).add(episode.fingerprint)
    for path, episodes in plan.demonstrations.items():
        for shown in episodes:
            if shown.fingerprint not in games.get(shown.key.env_task, [shown.fingerprint]):
                raise InputError(
                    f"The demonstration of {shown.task} in {path} is of another game than this "
                    "run's. Play it with the same -o options, or remove it."
                )
