import json
import shutil
from pathlib import Path

import numpy
import pytest
from endpoint import Endpoint, error, is_reflection, text_of, wander
from hypothesis import given
from hypothesis import strategies as st
from lab import DOORS, exported, learner, task_of

import mulligan
from mulligan import InputError, ReAct

TWO_BY_TWO = {"model": ["small", "large"], "window": [1, 3]}
FOUR = [f"model={model} window={window}" for model in ("small", "large") for window in (1, 3)]
MINE = """
from mulligan import ReAct

class Mine(ReAct):
    def __init__(self, every: int, **run):
        super().__init__(**run)
        self.every = every

    def advise(self, view):
        return f"EVERY {self.every}"
"""


def only_large_learns(request):
    if is_reflection(request) or request["model"] == "large":
        return learner(request)
    return "Action: open red" if task_of(request) == "attic" else "Action: open blue"


def arms_of(sweep, envs=DOORS, **settings):
    return mulligan.dry_run(envs, sweep=sweep, **{"model": "m", "tasks": 1} | settings)["arms"]


def test_each_combination_is_an_arm_that_plays_as_one_written_by_hand(lab):
    swept = lab.run(only_large_learns, model=None, sweep=TWO_BY_TWO)
    assert list(swept.arms) == FOUR
    tables = {name: {key: swept.arms[name][key] for key in TWO_BY_TWO} for name in FOUR}
    assert tables["model=large window=1"] == {"model": "large", "window": 1}
    assert exported(swept) == exported(lab.run(only_large_learns, arm=tables, arms=FOUR))


def test_a_listed_arm_takes_only_the_factors_that_can_change_it():
    arms = ["retry", "baseline", "last-episode", "mine"]
    assert arms_of(TWO_BY_TWO, arms=["reflexion", *arms], arm={"mine": {"model": "x"}}) == [
        *FOUR,
        *["retry model=small", "retry model=large", "baseline window=1", "baseline window=3"],
        *["last-episode model=small", "last-episode model=large", "mine window=1", "mine window=3"],
    ]


@pytest.mark.parametrize(
    ("factor", "values", "takers"),
    [
        ("window", [0, 3], "reflexion"),
        ("window_tokens", [20, 2000], "reflexion told ace exprag"),
        ("reflector", ["none", "model"], "reflexion"),
        ("reflector_model", ["a", "b"], "reflexion ace"),
        ("reflector_extra.top_p", [0.5, 1], "reflexion ace"),
        ("check_lessons", [False, True], "reflexion"),
        ("ranker", ["text", "random"], "exprag"),
        ("feedback", ["env", "none"], "reflexion ace exprag"),
        ("temperature", [0.5, 1], "reflexion retry told ace exprag"),
    ],
)
def test_no_arm_is_played_twice_for_a_factor_that_it_has_no_use_for(factor, values, takers):
    names = arms_of({factor: values}, "oddhouse", arms="reflexion,retry,told,ace,exprag")
    taking = [name.partition(f"{factor}=")[0].strip() for name in names if "=" in name]
    assert [name or "reflexion" for name in taking[::2]] == takers.split()
    assert len(names) == 5 + len(takers.split())


def test_a_swept_address_is_not_sent_the_runs_key(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-runs-own")
    monkeypatch.setenv("OPENAI_BASE_URL", lab.server.url)
    with Endpoint(learner) as other:
        lab.run(sweep={"base_url": [lab.server.url, other.url]}, trials=1)
    assert (set(lab.server.keys), set(other.keys)) == ({"Bearer sk-the-runs-own"}, {"Bearer none"})


def test_numpys_numbers_are_numbers(lab):
    sweep = {"window": numpy.arange(1, 3), "temperature": [numpy.float32(0.5)]}
    run = lab.resume(lab.run(sweep=sweep, budget_calls=2), budget_calls=None)
    assert list(run.arms) == ["window=1 temperature=0.5", "window=2 temperature=0.5"]


def test_a_control_reads_the_lessons_of_the_arm_at_its_own_levels(lab):
    def signed(request):
        return f"By {request['model']}." if is_reflection(request) else "Action: open blue"

    run = lab.run(signed, sweep=TWO_BY_TWO, arms="reflexion,swapped")
    for name in FOUR:
        told = {tuple(e.lessons) for e in run.episodes(arm=f"swapped {name}", trial=2)}
        assert told == {(f"By {run.arms[name]['model']}.",)}


def test_a_parts_own_setting_is_swept_in_the_arms_whose_part_has_it(lab, tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "mine.py").write_text(MINE)
    (folder / "s.toml").write_text(
        f"envs = ['{DOORS}']\n[sweep.actor]\nuse = ['act', 'mine.py:Mine']\nevery = [1, 2]"
    )
    run = lab.run(envs=folder / "s.toml", tasks=1, trials=1)
    assert list(run.arms) == ["actor=act", "actor=Mine actor.every=1", "actor=Mine actor.every=2"]
    advice = [text_of(request).partition("EVERY ")[2][:1] for request in lab.requests]
    assert sorted(advice) == ["", "1", "2"]
    assert exported(lab.run(envs=run.folder / "settings.toml", tasks=1, trials=1)) == exported(run)


def test_a_field_of_the_request_is_swept_beside_those_that_are_not(lab):
    sweep = {"extra": {"template": {"think": [True, False]}}}
    run = lab.run(sweep=sweep, extra={"top_p": 0.5, "template": {"a": 1}}, tasks=1, trials=1)
    assert list(run.arms) == ["extra.template.think=true", "extra.template.think=false"]
    sent = sorted((r["top_p"], r["template"]["a"], r["template"]["think"]) for r in lab.requests)
    assert sent == [(0.5, 1, False), (0.5, 1, True)]


@pytest.mark.parametrize(
    "text",
    [
        "[sweep]\nmax_steps = [5, 9]",
        "[Sweep]\nMax-Steps = [5, 9,]",
        "sweep = { max_steps = '5, 9' }",
        "sweep.'max steps' = ['5', '9']",
    ],
)
def test_a_sweep_is_read_however_it_is_spelt(text, tmp_path):
    (tmp_path / "s.toml").write_text(f"envs = ['household']\n{text}")
    assert mulligan.dry_run(tmp_path / "s.toml")["arms"] == ["max_steps=5", "max_steps=9"]


def test_flags_add_to_a_files_sweep(cli, tmp_path):
    (tmp_path / "s.toml").write_text("envs = ['household']\n[sweep]\nwindow = [1, 2]")
    said = cli("run", "s.toml", "--sweep", "nudge=true,false", "--dry-run").stdout
    assert "window=1 nudge=true, window=1 nudge=false, window=2 nudge=true" in said
    twice = cli("run", "s.toml", "--sweep=trials=1", "--sweep=trials=2", status=2)
    assert "values together" in twice.stderr


@pytest.mark.parametrize(
    ("factor", "flag", "arms"),
    [
        ("window = [1, 2]", "--window=5", "nudge=true, nudge=false"),
        ("window = [1, 2]", "--set=memory.window=5", "nudge=true, nudge=false"),
        ("memory.window = [1, 2]", "--window=5", "nudge=true, nudge=false"),
        ("extra.top_k = [1, 2]", "--extra=top_k=5", "nudge=true, nudge=false"),
        ("memory = ['recent']", "--set=memory.count=5", "memory=recent nudge=true memory.count=5,"),
    ],
)
def test_a_flag_wins_over_a_files_sweep(cli, tmp_path, factor, flag, arms):
    top = f"envs = ['{DOORS}']\nmodel = 'm'"
    (tmp_path / "s.toml").write_text(f"{top}\n[sweep]\n{factor}\nnudge = [true, false]")
    assert f"Arms: {arms}" in cli("run", "s.toml", flag, "--dry-run").stdout


def test_a_flag_that_would_lose_to_a_sweep_is_refused(cli, lab):
    both = cli("run", "household", "--window=5", "--sweep=window=1,2", status=2)
    assert "is swept too" in both.stderr
    with pytest.raises(mulligan.InputError, match="sweeps trials"):
        lab.resume(lab.run(sweep={"trials": [1, 2]}), trials=3)


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=4, unique=True))
def test_any_values_give_arms_that_can_be_told_apart_and_listed(values):
    arms = arms_of({"extra.note": values})
    assert len(set(arms)) == len(values)
    assert arms_of({"extra.note": values}, arms=",".join(arms[::-1])) == arms[::-1]


@pytest.mark.parametrize(
    ("sweep", "said"),
    [
        ({"windw": [1]}, "Did you mean 'window'"),
        ({"seed": [1, 2, 3]}, "repeats = 3"),
        ({"tasks": [1, 2]}, "All arms share tasks"),
        ({"window": []}, "from 1 to 500 values of window"),
        ({"window": [1, 1]}, "window = 1 twice"),
        ({"window": [1, -1]}, "In the arm window=-1: Bad setting window"),
        ({"window": {"size": [1]}}, "window has no settings of its own"),
        ({"actor.reask": [1]}, "Did you mean 'reasks'"),
        ({"actor": ["reakt"], "window": [1]}, "Did you mean 'react'"),
        ({"window": list(range(30)), "max_steps": list(range(1, 30))}, "870 combinations"),
        ([{"window": [1]}], "one table"),
    ],
)
def test_a_bad_sweep_is_refused_with_its_cause(sweep, said):
    with pytest.raises(InputError, match=said):
        arms_of(sweep)


def test_a_factor_that_changes_no_arm_is_refused():
    with pytest.raises(InputError, match="window would change no arm"):
        arms_of({"window": [1, 3]}, arms="retry")


def test_a_resume_adds_values_and_arms_and_pays_only_for_those(lab):
    run = lab.run(only_large_learns, sweep={"model": ["small"], "window": [1, 3]})
    run = lab.resume(run, sweep={"model": ["large"]}, arms="retry")
    assert {request["model"] for request in lab.requests if is_reflection(request)} == {"large"}
    whole = lab.run(only_large_learns, sweep=TWO_BY_TWO, arms="reflexion,retry")
    assert (list(run.arms), exported(run)) == (list(whole.arms), exported(whole))
    with pytest.raises(InputError, match="not the setting temperature"):
        lab.resume(run, sweep={"temperature": [0, 1]})


@pytest.mark.parametrize("place", [0, 1], ids=["before any result", "after some"])
def test_a_resume_mends_the_name_of_a_model_that_never_answered(lab, place):
    def strict(request):
        return error(404, "no such model") if "typo" in request["model"] else learner(request)

    names = ["/sft/final", "/rl/final"]
    names.insert(place, "/typo/final")
    run = lab.run(strict, sweep={"model": names, "window": [2]}, workers=1)
    assert "no such model" in run.stopped
    run = lab.resume(run, sweep={"model": ["/sft/final", "/rl/final", "/dpo/final"]})
    played = {(episode.arm, episode.model) for episode in run.episodes()}
    assert played == {(f"model=/{x}/final window=2", f"/{x}/final") for x in ("sft", "rl", "dpo")}


def test_classes_from_python_are_swept_and_passed_again(lab):
    class Other(ReAct):
        pass

    run = lab.run(sweep={"actor": [ReAct, Other]}, budget_calls=3)
    with pytest.raises(InputError, match=r"sweep=\{'actor'"):
        lab.resume(run, budget_calls=None)
    run = lab.resume(run, budget_calls=None, sweep={"actor": ["act", Other, ReAct]})
    assert (run.stopped, list(run.arms)) == (None, ["actor=ReAct", "actor=Other", "actor=act"])


def test_the_report_has_a_grid_and_each_factors_effect(lab, cli):
    run = lab.run(only_large_learns, sweep=TWO_BY_TWO, arms="reflexion,retry", repeats=2)
    sweep = run.report()["sweep"]
    assert [cell["share"] for cell in sweep["cells"].values()] == [0.25, 0.25, 1, 1, 0.25, 0]
    assert [(e["arm"], e["level"], e["pairs"], e["difference"]) for e in sweep["effects"]] == [
        (None, "retry", 4, -0.5),
        ("reflexion", "large", 2, 0.75),
        ("retry", "large", 1, -0.25),
        ("reflexion", "3", 2, 0),
    ]
    said = cli("report", run.folder, "--full").stdout
    lines = [" ".join(line.split()) for line in said.splitlines()]
    assert {"arm model window=1 window=3 no window", "retry large 0% ± 0"} < set(lines)
    only = json.loads(cli("report", run.folder, "--arms=retry", "--json").stdout)
    assert list(only["arms"]) == ["retry model=small", "retry model=large"]
    assert cli("export", run.folder, "--arm=retry", "--trial=1").stdout.count("\n") == 16


def test_the_spread_is_that_of_the_repeats(lab):
    run = lab.run(wander, sweep={"max_steps": [1, 2]}, repeats=3, trials=1)
    wins = [sum(e.won for e in run.episodes(arm="max_steps=2", repeat=n)) / 4 for n in (1, 2, 3)]
    spread = (sum((share - sum(wins) / 3) ** 2 for share in wins) / 2) ** 0.5
    assert run.report()["sweep"]["cells"]["max_steps=2"]["spread"] == pytest.approx(spread) != 0


def test_a_sweep_of_trials_counts_each_arm_at_its_own_end(lab):
    [effect] = lab.run(sweep={"trials": [1, 2]}).report()["sweep"]["effects"]
    assert (effect["difference"], effect["tasks"]) == (1, 4)


def test_any_arm_can_be_the_one_that_the_others_are_compared_with(lab, cli):
    run = lab.run(only_large_learns, sweep=TWO_BY_TWO)
    report = json.loads(cli("report", run.folder, "--against", FOUR[3], "--json").stdout)
    assert report == run.report(against=FOUR[3])
    assert [(c["a"], c["b"]) for c in report["comparisons"]] == [(FOUR[3], b) for b in FOUR[:3]]
    effects = [(e["level"], e["against"], e["difference"]) for e in report["sweep"]["effects"]]
    assert effects == [("small", "large", -0.75), ("1", "3", 0)]
    assert "Did you mean" in cli("report", run.folder, "--against", "model=larg", status=2).stderr


def test_the_ceiling_and_a_fork_as_told_are_at_the_arms_own_levels(tmp_path):
    size = {"tasks": 4, "trials": 4, "arms": "reflexion,told"}
    run = mulligan.run("oddhouse", sweep={"max_steps": [2, 50]}, out=tmp_path / "run", **size)
    report = run.report()
    assert [arm["secrets"]["ceiling"] for arm in report["arms"].values()] == [0, 1, 0, 1]
    assert report["secrets"]["ceiling"] is None
    assert report["arms"]["told max_steps=50"]["secrets"]["share_of_way"] == 1
    lost = next(e for e in run.episodes(arm="max_steps=50") if not e.won)
    [fork] = run.fork(lost, step=0, as_arm="told")["episodes"]
    assert fork["won"] and "as told max_steps=50" in fork["fork"]


@pytest.mark.slow
def test_the_example_goes_to_a_table_and_a_figure_and_its_rerun_is_free(lab, cli, tmp_path):
    example = Path(shutil.copy(Path(__file__).parents[2] / "examples/study.toml", tmp_path))
    assert example.read_text() in (Path(__file__).parents[2] / "docs/studies.md").read_text()
    small = ["--base-url", lab.server.url, "--tasks=2", "--max-steps=2"]
    cli("run", example, *small, "--out=study")
    cli("report", "study", "--out=table.tex", "--out=curves.pdf")
    assert "reflexion & gpt-4.1-mini & 3 & " in (tmp_path / "table.tex").read_text()
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")
    lab.requests.clear()
    cli("run", example, *small, "--out=again")
    assert lab.requests == []
    for form in ("episodes", "chat"):
        first, second = (cli("export", run, "--format", form).stdout for run in ("study", "again"))
        assert first == second != ""
