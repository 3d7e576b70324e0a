import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lab import DOORS, exported

import mulligan

FILE = """# Café
envs = ["household"]
tasks = 2
trials = 1
max-steps = 3

[arm.short]
window = 1
"""


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"trails": 2}, "Did you mean 'trials'"),
        ({"envs": "houshold"}, "Did you mean 'household'"),
        ({"arms": "reflexion,rety"}, "Did you mean 'retry'"),
        ({"tasks": "atic"}, "Did you mean 'attic'"),
        ({"actor": "reakt"}, "Did you mean 'react'"),
        ({"arm": {"x": {"windw": 1}}}, "Did you mean 'window'"),
        ({"arm": {"x": {"seed": 1}}}, "all arms share"),
        ({"trials": 0}, "trials: input should be greater"),
        ({"tasks": 0}, "a number from 1"),
        ({"temperature": float("nan")}, "finite"),
        ({"base_url": "localhost:8000"}, "such as http://"),
        ({"base_url": "http://me:hunter2@127.0.0.1/v1"}, "a key or a password"),
        ({"api_key_env": "sk-hunter2"}, "not the key itself"),
        ({"api_key_env": "NOT_SET"}, r"Set \$NOT_SET"),
        ({"model": None, "actor": "plan"}, "needs a model"),
        ({"prices": {"m": [1]}}, "price of a million"),
        ({"arms": "reflexion,no-library"}, "--library"),
        ({"arm": {"x": {"window": ""}}}, "In the arm x"),
        ({"learn": True}, "--library"),
    ],
)
def test_a_mistake_is_named_before_any_call_and_leaves_nothing(lab, tmp_path, change, said):
    with pytest.raises(mulligan.InputError, match=said) as refusal:
        lab.run(**change)
    assert "hunter2" not in str(refusal.value)
    assert (lab.requests, list(tmp_path.iterdir())) == ([], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_as_editors_save_it(tmp_path, encoding, line_end):
    (file := tmp_path / "x.toml").write_bytes(FILE.replace("\n", line_end).encode(encoding))
    run = mulligan.run(file, out=tmp_path / "run", tasks=1)
    assert [(e.arm, len(e.steps)) for e in run.episodes()] == [("reflexion", 3), ("short", 3)]


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("model = \u201cm\u201d", "curly quotes"),
        ('prompts = "C:\\Users\\me"', "single quotes"),
        ("strict = True", "lower case"),
        ("model = gpt", "in quotes"),
        ("temperature = 0,7", "with a point"),
        ("model: gpt", "key = value"),
        ("x = " + "[" * 5000, "too deeply"),
        ("options" + ".a" * 2000 + " = 1", "within 32 levels"),
        ("[options" + '."a b"' * 200_000 + "]", "within 32 levels"),
        ("extra = {a" + ".a" * 100 + " = 1}", "within 32 levels"),
    ],
    ids=lambda value: value[:20],
)
def test_a_slip_in_toml_gets_its_fix(tmp_path, line, hint):
    (file := tmp_path / "x.toml").write_text(f'envs = "household"\n{line}\n', encoding="utf-8")
    with pytest.raises(mulligan.InputError, match=hint):
        mulligan.run(file)


def test_the_settings_that_a_run_writes_run_it_again(lab, tmp_path):
    nulls = {"context": 9000, "extra": {"top_k": None}}
    arm = {"short": {"window": 1, "context": None}}
    first = lab.run(tasks=2, arm=arm, seed=3, preset="paper", **nulls)
    again = mulligan.run(first.folder / "settings.toml", out=tmp_path / "again")
    assert exported(again) == exported(first)
    assert [again.arms["short"][name] for name in ("window", *nulls)] == [1, None, {"top_k": None}]


def test_a_run_that_sent_no_key_sends_none_when_its_settings_are_run(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-only-for-openai")
    first = lab.run(api_key_env="", trials=1)
    mulligan.run(first.folder / "settings.toml", out=tmp_path / "again")
    assert lab.server.keys == ["Bearer none"] * 8


def test_paths_in_a_file_are_taken_from_its_folder(cli, tmp_path):
    (folder := tmp_path / "study").mkdir()
    (folder / "mine.py").write_text("class Red:\n    def act(self, view): return 'open red'\n")
    (folder / "x.toml").write_text(f"envs = ['{DOORS}']\nactor = 'mine.py:Red'\n")
    cli("run", "study/x.toml", "--out", "r")
    assert all(episode.won for episode in mulligan.load(tmp_path / "r").episodes())


@pytest.mark.parametrize("setting", ["extra", "reflector_extra"])
def test_every_extra_flag_counts_however_it_is_written(cli, tmp_path, setting):
    (tmp_path / "s.toml").write_text(f"envs = ['{DOORS}']\n{setting} = '{{\"z\": null, \"a\": 0}}'")
    flag = f"--{setting.replace('_', '-')}"
    cli("run", "s.toml", flag, '{"a":1}', flag, "b=2", flag, ' {"c": [3]}', "--out", "run")
    assert mulligan.load(tmp_path / "run").settings[setting] == {
        "z": None,
        "a": 1,
        "b": 2,
        "c": [3],
    }


VALUES = st.recursive(
    st.sampled_from(["1", "-1", "1.5", "true", '"x"', '""', '"a,b"', "1979-05-27", "nan"]),
    lambda inner: st.one_of(
        inner.map("[{}]".format), inner.map("{{x = {}}}".format), inner.map("{{use = {}}}".format)
    ),
    max_leaves=3,
)
KEYS = "envs options tasks arms arm actor evaluator memory reflector prompts library prices model"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(st.sampled_from(KEYS.split()), VALUES)
def test_any_value_is_used_or_refused_with_our_error(tmp_path, key, value):
    from mulligan.experiments.planning.planner import plan_run

    lines = {"envs": '"household"', "tasks": "1"} | {key: value}
    (file := tmp_path / "x.toml").write_text("\n".join(f"{k} = {v}" for k, v in lines.items()))
    with contextlib.suppress(mulligan.InputError):
        assert plan_run(file).arms
