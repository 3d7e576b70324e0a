"""By default no episode is stopped: the evaluator only watches, and the env sets the step limit."""

import pytest
from endpoint import is_reflection, text_of
from lab import in_turn

import mulligan
from mulligan.envs import Scene, TextEnv
from mulligan.envs.registry import make_env


class Pump(TextEnv):
    """One move, 25 times over, with the same reply."""

    tasks, objective = ("well",), "Raise the water."

    def start(self, task):
        self.strokes = 0
        return "A pump."

    def act(self, action):
        self.strokes += action == "pump"
        return Scene("It creaks.", won=self.strokes == 25)


class Brief(Pump):
    step_limit = 7


class Unsolvable(Pump):
    def walkthrough(self):
        raise NotImplementedError


def test_a_win_that_looks_stuck_is_won_and_the_report_says_what_stopping_would_do(lab):
    watched = lab.once(in_turn("Action: pump"), envs=Pump, tasks="well")
    report = lab.last.report()
    stopped = lab.once(in_turn("Action: pump"), envs=Pump, tasks="well", evaluator="progress")
    assert (watched.won, watched.by_evaluator, watched.stuck_at) == (
        True,
        False,
        len(stopped.steps),
    )
    assert report["arms"]["reflexion"]["if_stopped"] == {
        "episodes": 1,
        "steps_saved": 25 - len(stopped.steps),
        "tokens_saved": report["tokens"]["total"] - lab.last.report()["tokens"]["total"],
        "wins_lost": 1,
    }
    assert any("--evaluator progress" in n and "1 of its 1 win" in n for n in report["notes"])
    assert "stopped by" not in report["finding"]


def test_an_episode_that_runs_out_while_stuck_is_a_loop_and_the_reflector_reads_why(lab, cli):
    run = lab.run(in_turn("Action: wait"), Pump, max_steps=30)
    first = next(run.episodes())
    assert (first.outcome, len(first.steps), first.by_evaluator) == ("loop", 30, False)
    assert (first.evidence[-1], first.stuck_at < 30) == (30, True)
    assert first.reason in lab.reflections[0] and "The steps that show it" in lab.reflections[0]
    assert run.report()["arms"]["reflexion"]["verdicts"] == {"loop": 2}
    assert "saved 36 of 60 steps" in " ".join(cli("judge", run.folder).stdout.split())


def test_an_episode_that_got_going_again_merely_ran_out_of_steps(lab):
    episode = lab.once(in_turn(*["Action: wait"] * 13, "Action: knock"), max_steps=16)
    assert (episode.outcome, episode.stuck_at) == ("out_of_steps", 11)


def test_a_fork_and_an_import_keep_where_it_got_stuck(lab, cli, tmp_path):
    episode = lab.once(in_turn("Action: wait"), max_steps=16)
    [fork] = lab.last.fork(episode, step=14)["episodes"]
    assert (fork["outcome"], fork["stuck_at"]) == ("loop", episode.stuck_at)
    (tmp_path / "e.jsonl").write_text(cli("export", lab.last.folder).stdout)
    cli("import", "e.jsonl", "--out", "copy")
    assert [*mulligan.load(tmp_path / "copy").episodes()] == [episode]


def test_a_finding_and_a_caption_name_an_evaluator_that_stopped_episodes(lab, cli, tmp_path):
    run = lab.run(in_turn("Action: wait"), trials=1, evaluator="repeat")
    cli("report", run.folder, "--out=t.tex")
    said = "The evaluator repeat stopped 4 episodes"
    assert said in run.report()["finding"] and said in (tmp_path / "t.tex").read_text()


@pytest.mark.parametrize(
    ("env", "given", "limit"), [(Brief, None, 7), (Brief, 9, 9), (Unsolvable, None, 50)]
)
def test_the_step_limit_is_the_runs_or_else_the_envs(lab, env, given, limit):
    episode = lab.once(in_turn("Action: wait"), envs=env, tasks="well", max_steps=given)
    assert (len(episode.steps), episode.max_steps) == (limit, limit)
    assert f"within {limit} actions" in text_of(lab.requests[0])


@pytest.mark.parametrize(
    ("env", "options", "task"),
    [
        ("planning", {"task_type": "hanoi", "size": 8}, "hanoi-00000"),
        pytest.param("scienceworld", {"split": "all"}, "grow-plant/0000", marks=pytest.mark.slow),
    ],
)
def test_a_known_solution_fits_the_default_limit(lab, env, options, task):
    pytest.importorskip("scienceworld" if env == "scienceworld" else "mulligan")
    with make_env(env, options) as game:
        game.reset(options={"task": task})
        solution = game.unwrapped.walkthrough()

    class Solver:
        def act(self, view):
            return solution[len(view.history)]

    assert len(solution) > 50
    assert lab.once(is_reflection, envs=env, options=options, tasks=task, actor=Solver).won
