import runpy
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pytest
from broken_envs import Corridor

from mulligan.envs import catalog, register
from mulligan.envs.registry import (
    accepted_options,
    is_available,
    make_env,
    portable,
    portable_options,
)
from mulligan.inputs import InputError

VAULT = Path(__file__).parents[2] / "examples/envs/vault.py"


class Tunable(Corridor):
    def __init__(
        self,
        data: str | Path | None = None,
        size: int = 3,
        dark: bool = False,
        kinds: Sequence[Literal["cave", "hall"]] = (),
    ):
        self.given = {"data": data, "size": size, "dark": dark, "kinds": kinds}


@pytest.fixture(autouse=True)
def own_folder_and_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    catalog.registered.clear()


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("data", 2024, "2024"),
        ("size", "7", 7),
        ("dark", "yes", True),
        ("kinds", "cave, hall", ["cave", "hall"]),
        ("kinds", "cave", ["cave"]),
    ],
)
def test_an_option_takes_its_annotated_type(key, typed, meant):
    assert make_env(Tunable, {key: typed}).unwrapped.given[key] == meant


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("hotpotq", {}, "Did you mean 'hotpotqa'"),
        ("mulligan/HotpotQa-v0", {}, "Did you mean 'mulligan/HotpotQA-v0'"),
        ("games/zork1.z5", {}, "no such file"),
        ("", {}, "Unknown env"),
        (str(VAULT), {}, "Name the env's class"),
        (f"{VAULT}:Valt", {}, "Did you mean 'Vault'"),
        (f"{VAULT}:LEVERS", {}, "not an env class"),
        ("collections:Counter", {}, "must be a subclass"),
        (".", {}, "Found no game"),
        ("CartPole-v1", {}, "ndarray, not str"),
        (Tunable, {"sise": 1}, "Did you mean 'size'"),
        (Tunable, {"size": "big"}, "size should be a valid integer; got 'big'"),
        (Tunable, {"size": True}, "size should be a number"),
        (Tunable, {"size": 2.5}, "size should be a valid integer"),
        (Tunable, {"kinds": "cav"}, "Did you mean 'cave'"),
        (lambda level: Corridor(), {}, "needs the option level"),
        (lambda: 1 / 0, {}, "ZeroDivisionError"),
        (Corridor(), {}, "Pass the env's class"),
    ],
)
def test_bad_input_names_its_cause(name, options, message):
    with pytest.raises(InputError, match=message):
        make_env(name, options)


def test_a_folder_of_two_kinds_of_game_is_refused(tmp_path):
    for name in ("a.z8", "b.tw-pddl"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="mixes"):
        make_env(".")


def test_accepted_options():
    assert accepted_options(Tunable) == {"data", "size", "dark", "kinds"}
    assert accepted_options("hotpotqa") == {"data", "reward"}
    assert accepted_options(lambda **anything: Corridor()) is None


def test_only_strict_leaves_a_near_miss_alone():
    for strict, sent in ((False, "finish[1874]"), (True, None)):
        env = make_env("hotpotqa", strict=strict)
        env.reset()
        assert env.step("Finish: 1874")[4].get("sent") == sent


def test_portable_names_work_from_another_folder(tmp_path, monkeypatch):
    file = tmp_path / "mine.py"
    source = VAULT.read_text().replace("class Vault", "@register('safe')\nclass Vault")
    file.write_text("from mulligan.envs import register\n" + source)
    (tmp_path / "a.z8").touch()
    assert portable("mine.py:Vault") == portable("safe") == f"{file}:Vault"
    assert portable("a.z8") == str(tmp_path / "a.z8")
    assert portable("mulligan/HotpotQA-v0") == "hotpotqa"
    assert portable_options(Tunable, {"data": 7, "size": 7}) == {
        "data": str(tmp_path / "7"),
        "size": 7,
    }
    monkeypatch.chdir("/")
    assert make_env(portable("safe")).reset()[1]["objective"] == "Open the vault."


def test_a_scripts_own_env_does_not_run_the_script_again(tmp_path, capsys):
    ending = "from mulligan.envs.registry import *\nmake_env(portable(Vault))\nprint('ran')"
    (tmp_path / "script.py").write_text(VAULT.read_text() + ending)
    runpy.run_path(str(tmp_path / "script.py"), run_name="__main__")
    assert capsys.readouterr().out == "ran\n"


def test_a_name_cannot_be_taken_twice():
    register("maze")(Corridor)
    for name in ("maze", "alfworld"):
        with pytest.raises(InputError, match="is taken"):
            register(name)(Tunable)


def test_the_fingerprint_follows_the_source_but_not_its_line_ends(tmp_path):
    def fingerprint(source):
        (tmp_path / "mine.py").write_bytes(source)
        return make_env("mine.py:Vault").reset()[1]["fingerprint"]

    source = VAULT.read_bytes()
    assert fingerprint(source) == fingerprint(source.replace(b"\n", b"\r\n"))
    assert fingerprint(source) != fingerprint(source.replace(b"red", b"pink"))


def test_without_java_the_error_says_so(monkeypatch):
    pytest.importorskip("scienceworld")
    monkeypatch.setenv("PATH", "")
    assert is_available("hotpotqa")
    assert not is_available("scienceworld")
    with pytest.raises(InputError, match="needs Java"):
        make_env("scienceworld")


def test_plug_ins_are_listed_unimported_and_fail_alone(cli, tmp_path, monkeypatch):
    points = {"good": "safe = vault:Vault", "bad": "cracked = cracked:Env", "garbled": "no sign"}
    for package, line in points.items():
        (folder := tmp_path / f"{package}-1.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (folder / "entry_points.txt").write_text(f"[mulligan.envs]\n{line}\n")
    (tmp_path / "vault.py").write_text(VAULT.read_text())
    (tmp_path / "cracked.py").write_text("open('imported', 'w').close()\n1 / 0")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert {"safe", "cracked", "hotpotqa"} <= set(cli("envs").stdout.split())
    assert "sparse | score (default sparse)" in cli("envs", "safe").stdout
    assert not (tmp_path / "imported").exists()
    assert "ZeroDivisionError" in cli("envs", "cracked", status=2).stderr


@pytest.mark.parametrize("isolate", [False, True])
def test_an_env_with_the_default_tasks_takes_the_option_first(isolate):
    with make_env(f"{VAULT}:Vault", {"first": "1000"}, isolate=isolate) as env:
        assert env.unwrapped.tasks[:2] == ["seed-01000", "seed-01001"]


def test_an_env_that_lists_its_tasks_refuses_first():
    with pytest.raises(InputError, match="lists its own tasks"):
        make_env("hotpotqa", {"first": 3})
