"""A part's own settings, and what a resume notices of a part's code."""

import dataclasses
import functools
import json
import subprocess
import sys
from inspect import Parameter, Signature
from types import SimpleNamespace

import pytest
from endpoint import text_of
from lab import DOORS, exported, in_turn

import mulligan
from mulligan.experiments.config.settings import SETTINGS

KNOCKER = """
from pathlib import Path

class Knocker:
    def __init__(self, knocks: int = 0, window=10, script: Path | None = None):
        self.knocks, self.window, self.script = knocks, window, script

    def act(self, view):
        last = self.script.read_text() if self.script else f"window {self.window}"
        return "knock" if len(view.history) < self.knocks else last
"""
KEEPER = """
class Keeper:
    def __init__(self, count: int = 9, word="unset"):
        self.said = [f"{word} {n}" for n in range(count)]

    def recall(self, episode):
        return self.said

    def remember(self, episode):
        pass
"""
SHORT = {"tasks": "attic", "max_steps": 3, "evaluator": "none"}


@pytest.fixture
def knocker(tmp_path):
    (tmp_path / "mine.py").write_text(KNOCKER)
    return f"{tmp_path}/mine.py:Knocker"


def actions(run, **which):
    return {e.arm: [step.action for step in e.steps] for e in run.episodes(**which)}


def test_a_table_is_stored_varied_by_arms_and_named_in_the_report(cli, knocker, tmp_path):
    (tmp_path / "move.txt").write_text("open red")
    (tmp_path / "study.toml").write_text(
        f"envs = ['{DOORS}']\ntasks = 1\n"
        'actor = { use = "mine.py:Knocker", knocks = 1, script = "move.txt" }\n'
        "[arm.twice]\nactor.knocks = '2'\n[arm.rules]\nactor = 'rules'\n"
    )
    (tmp_path / "elsewhere").mkdir()
    run = mulligan.run(tmp_path / "study.toml", out=tmp_path / "elsewhere/run")
    assert actions(run)["reflexion"] == ["knock", "open red"]
    assert actions(run)["twice"] == ["knock", "knock", "open red"]
    assert (run.settings["actor"]["knocks"], run.arms["rules"]["actor"]) == (1, "rules")
    report = run.report()
    assert report["comparisons"][0]["differences"] == {"actor.knocks": [1, "2"]}
    assert report["arms"]["reflexion"]["part_settings"]["actor.knocks"] == 1
    assert "actor.script" in cli("report", run.folder, "--full").stdout
    again = mulligan.run(run.folder / "settings.toml", out=tmp_path / "again")
    assert exported(again) == exported(run)
    cli("run", "study.toml", "--arms", "reflexion", "--set", "actor.knocks=0", "--out", "flag")
    assert actions(mulligan.load(tmp_path / "flag")) == {"reflexion": ["open red"]}
    assert (
        "cannot change actor" in cli("resume", "flag", "--set", "actor.knocks=3", status=2).stderr
    )


def test_a_runs_setting_never_replaces_the_default_of_another_kind_of_part(lab, knocker):
    by_name = lab.run(actor=knocker, arms="reflexion,retry", trials=1, **SHORT)
    assert [steps[0] for steps in actions(by_name).values()] == ["window 10", "window 10"]
    assert [episode.shared_from for episode in by_name.episodes()] == [None, "reflexion"]
    own = lab.run(actor={"use": knocker, "window": 7}, arms="reflexion,retry", trials=1, **SHORT)
    assert [steps[0] for steps in actions(own).values()] == ["window 7", "window 7"]
    assert [episode.shared_from for episode in own.episodes()] == [None, "reflexion"]
    assert not any("window" in note for note in own.notes)


@pytest.mark.parametrize("default", ["mine", None])
def test_a_default_gives_way_only_to_a_setting_of_that_kind_of_part(lab, default):
    got = {}

    def recorder(kind, **methods):
        def make(**given):
            got[kind] = {name: value for name, value in given.items() if value != default}
            return SimpleNamespace(**methods)

        names = SETTINGS.keys() - {"model", "seed", "prompts"}
        arguments = [Parameter(name, Parameter.KEYWORD_ONLY, default=default) for name in names]
        make.__signature__ = Signature(arguments)
        return make

    lab.run(
        actor=recorder("actor", act=lambda view: "open blue"),
        evaluator=recorder("evaluator", evaluate=lambda episode: None),
        reflector=recorder("reflector", reflect=lambda episode: "Not blue."),
        memory=recorder("memory", recall=lambda episode: [], remember=lambda episode: None),
        patience=4,
    )
    limit = {"max_steps": 50} if default is None else {}
    assert got == {
        "actor": {"admissible": "shown", "reasks": 2, "critique": False} | limit,
        "evaluator": {"patience": 4, "nudge": False} | limit,
        "reflector": {"evidence": True, "carry_forward": True, "check_lessons": False} | limit,
        "memory": {"window": 3, "window_tokens": 2000} | limit,
    }


def test_an_argument_with_no_default_is_given_any_setting(lab):
    class Loud:
        def __init__(self, api, window):
            self.said = f"{api} {window}"

        def act(self, view):
            return self.said

    run = lab.run(actor=Loud, arms="reflexion,retry", trials=1, **SHORT)
    assert [steps[0] for steps in actions(run).values()] == ["chat 3", "chat 0"]


def test_built_in_parts_take_tables_too(lab):
    episode = lab.once(
        in_turn("Action: wait"),
        actor={"admissible": "hidden"},
        evaluator={"use": "paper,progress", "patience": 1},
    )
    assert (len(episode.steps), "<commands>\n" in text_of(lab.requests[0])) == (2, False)
    run = lab.run(memory={"window": 0}, arms="reflexion,facts")
    assert (lab.reflections, any(episode.lessons for episode in run.episodes())) == ([], False)


@pytest.mark.parametrize("in_file", ["window = 1", "memory.window = 1"])
@pytest.mark.parametrize("flag", ["--window=5", "--set=memory.window=5"])
def test_the_later_of_two_spellings_wins(cli, tmp_path, in_file, flag):
    arms = "[arm.rewind]\n[arm.short]\nwindow = 2\n[arm.long]\nmemory.window = 7"
    (tmp_path / "s.toml").write_text(f"envs = ['{DOORS}']\ntasks = 1\n{in_file}\n{arms}")
    cli("run", "s.toml", flag, "--out", "run")
    stored = mulligan.load(tmp_path / "run").arms.values()
    assert [(arm["window"], arm["memory"]) for arm in stored] == [
        *[(5, "window"), (5, "rewind"), (2, "window"), (7, "window")]
    ]


def test_a_short_flag_reaches_the_table_of_a_part_of_your_own(lab, tmp_path):
    (tmp_path / "e.py").write_text(
        "import mulligan\nclass E:\n def __init__(self, patience=9): self.n = patience\n"
        " def evaluate(self, e): return len(e.steps) == self.n and mulligan.Verdict('stall')"
    )
    file = tmp_path / "s.toml"
    file.write_text(f"envs = ['{DOORS}']\nevaluator = {{ use = 'e.py:E', patience = 4 }}")
    lengths = [len(lab.once(in_turn("knock"), envs=file, **f).steps) for f in ({}, {"patience": 2})]
    assert lengths == [4, 2]


def test_two_spellings_that_differ_are_refused(cli):
    said = cli("run", "household", "--window=5", "--set=memory.window=1", status=2).stderr
    assert "window is short for memory.window" in said


PATHS = """
from pathlib import Path
from worlds import Doors

class Reader:
    def __init__(self, moves: list[Path] = (), word: str = "", later: Path | None = None):
        self.said = " ".join([*(move.read_text() for move in moves), word, str(later)])

    def act(self, view):
        return self.said

class Rooms(Doors):
    def __init__(self, plan: Path, data: str = ""):
        self.instructions = f"{plan.read_text()} {data}"
"""


@pytest.mark.parametrize("place", ["top", "arm", "sweep"])
def test_a_value_is_a_path_by_its_annotation_alone(lab, tmp_path, place):
    (folder := tmp_path / "a,b").mkdir()
    for name, text in {"mine.py": PATHS, "move": "knock", "it.txt": "", "plan": "Up."}.items():
        (folder / name).write_text(text)
    table = {"moves": "['move']", "word": "'it.txt'", "later": "'new'"}
    own = "".join(f"actor.{k} = {f'[{v}]' if place == 'sweep' else v}\n" for k, v in table.items())
    head = {"top": "", "arm": "[arm.reflexion]\n", "sweep": "[sweep]\n"}[place]
    (folder / "s.toml").write_text(
        "envs = ['mine.py:Rooms']\noptions = { plan = 'plan', data = 'it.txt' }\n"
        f"actor.use = 'mine.py:Reader'\n{head}{own}"
    )
    episode = lab.once(in_turn(""), envs=folder / "s.toml", max_steps=1)
    assert episode.steps[0].action == f"knock it.txt {folder.resolve() / 'new'}"
    assert episode.instructions == "Up. it.txt"


def test_a_comma_in_a_parts_path_is_no_separator(cli, tmp_path):
    (folder := tmp_path / "a,model,b").mkdir()
    (folder / "p.py").write_text(
        "class P:\n def act(self, view): return 'knock'\n def evaluate(self, episode): return 'Hm.'"
    )
    part = f"{folder}/p.py:P"
    parts = [
        "--actor",
        part,
        "--evaluator",
        f"paper, {part},none",
        "--sweep",
        "reflector=none,facts",
    ]
    cli("run", DOORS, *parts, "--tasks=1", "--trials=1", "--max-steps=2", "--out", "run")
    cli("resume", "run", "--trials=2")
    cli("run", "run/settings.toml", "--out", "again")
    episodes = list(mulligan.load(tmp_path / "again").episodes())
    assert [episode.steps[0].note for episode in episodes] == ["Hm."] * 4


@pytest.mark.parametrize("files", ["'a.txt'", "'a.txt, b.txt'", "['a.txt', 'b.txt']"])
def test_several_paths_are_each_found_from_the_files_folder(lab, tmp_path, files):
    (folder := tmp_path / "x,y").mkdir()
    (folder / "e.py").write_text(
        "from pathlib import Path\nclass E:\n"
        " def __init__(self, files: list[Path]): self.f = files\n"
        " def evaluate(self, episode): return '|'.join(map(str, self.f))"
    )
    (folder / "s.toml").write_text(f"evaluator = {{use = 'e.py:E', files = {files}}}")
    run = lab.run(
        in_turn("Action: knock"), envs=[folder / "s.toml", DOORS], tasks=1, trials=1, max_steps=2
    )
    wanted = [str(folder / name) for name in ("a.txt", "b.txt") if name in files]
    assert next(run.episodes()).steps[0].note.split("|") == wanted


def test_no_episode_changes_the_table_of_the_next(lab):
    class Queue:
        def __init__(self, moves):
            self.moves = moves

        def act(self, view):
            return self.moves.pop(0)

    run = lab.run(actor={"use": Queue, "moves": ["knock", "open red"]})
    assert [episode.won for episode in run.episodes()] == [True] * 4


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"actor": {"nocks": 1}}, "Did you mean 'knocks'"),
        ({"actor": {"knocks": "many"}}, "actor.knocks should be a valid integer"),
        ({"actor": {"window": None}}, "holds None"),
        ({"actor": {"api_key": "hunter2"}}, "key from the environment"),
        ({"arm": {"x": {"actor": {"windw": 1}}}}, "In the arm x: .* Did you mean 'window'"),
        ({"memory": {"window": -1}}, "greater than or equal to 0"),
        ({"evaluator": {"use": "paper,progress", "patiense": 1}}, "Did you mean 'patience'"),
        ({"evaluator": {"use": "paper", "patience": 1}}, "paper has no settings"),
        ({"reflector": {"model": "big"}}, "Set model beside it"),
        ({"model": {"use": "m", "temperature": 0}}, "Set temperature and the like beside it"),
    ],
)
def test_a_mistake_in_a_table_is_named(lab, knocker, change, said):
    own = {"actor": {"use": knocker, **change.get("actor", {})}}
    with pytest.raises(mulligan.InputError, match=said) as refusal:
        lab.run(**change | own)
    assert ("hunter2" in str(refusal.value), lab.requests) == (False, [])


@pytest.mark.parametrize(
    ("flag", "said"), [("acter.x=1", "Did you mean 'actor'"), ("envs=1", "--set actor.envs=VALUE")]
)
def test_a_mistake_in_set_is_named(cli, flag, said):
    assert said in cli("run", "household", "--set", flag, status=2).stderr


class WithInit(mulligan.ReAct):
    def __init__(self, every: int = 0, **react):
        super().__init__(**react)
        self.every = every

    def advise(self, view):
        if self.every and len(view.history) % self.every == 1:
            return f"You said: {self.ask(view, 'Where are you?')}"
        return ""


@dataclasses.dataclass
class Forgetful(mulligan.ReAct):
    last: int = 99

    def act(self, view):
        return super().act(dataclasses.replace(view, history=view.history[-self.last :]))


@pytest.mark.parametrize("actor", [WithInit, Forgetful])
def test_a_subclass_of_react_that_changes_nothing_sends_what_react_sends(lab, actor):
    def requests(actor):
        run = lab.run(actor=actor, critique=True, admissible="enforced", reasks=1, workers=1)
        return json.dumps([lab.requests, exported(run)])

    assert requests(actor) == requests("react")


def test_a_subclass_of_react_differs_only_where_it_means_to(lab):
    lab.once(in_turn("Action: knock"), **SHORT)
    plain = [request["messages"] for request in lab.requests]
    lab.once(in_turn("Action: knock"), actor={"use": WithInit, "every": 2}, **SHORT)
    first, question, advised, last = (request["messages"] for request in lab.requests)
    assert [first, last] == plain[::2]
    assert question[-1]["content"].endswith("Where are you?")
    assert (
        advised[-1]["content"].replace("You said: Action: knock\n\n", "") == plain[1][-1]["content"]
    )
    lab.once(in_turn("Action: knock"), actor={"use": Forgetful, "last": 1}, **SHORT)
    assert [f"number {n}" in text_of(lab.requests[2]) for n in (1, 2)] == [False, True]
    with pytest.raises(mulligan.InputError, match="Did you mean 'every'"):
        lab.run(actor={"use": WithInit, "evry": 2})


class Counter:
    def __init__(self, n: "any remark" = 0, seen=None):  # noqa: F722
        self.n = n

    def act(self, view):
        return "knock"


def test_a_resume_notices_a_partials_arguments_and_stores_none_of_them(lab):
    def counter(n, seen):
        return {"actor": functools.partial(Counter, n=n, seen=seen), "trials": 2}

    run = lab.run(**counter("hunter2", []), **SHORT)
    assert b"hunter2" not in (run.folder / "run.sqlite").read_bytes()
    for filled in ([1], [1, 2]):
        assert lab.resume(run, **counter("hunter2", filled)).stopped is None
    for changed in (counter(3, [])["actor"], functools.partial(Counter, seen=[])):
        with pytest.raises(mulligan.InputError, match="the argument n of the actor Counter"):
            lab.resume(run, actor=changed)


def test_an_object_in_a_table_must_be_passed_again_unchanged(lab):
    def actor(action):
        return {"use": f"{__file__}:Counter", "n": mulligan.Move(action)}

    run = lab.run(actor=actor("knock"), **SHORT)
    assert lab.resume(run, actor={"n": mulligan.Move("knock")}).stopped is None
    for change, said in (({}, "actor.n was passed from"), ({"actor": actor("x")}, "argument n")):
        with pytest.raises(mulligan.InputError, match=said):
            lab.resume(run, **change)


def test_the_report_tells_two_partials_apart(lab):
    arms = {f"n{n}": {"actor": functools.partial(Counter, n=n)} for n in (0, 3)}
    [comparison] = lab.run(arm=arms, arms="n0,n3", **SHORT).report()["comparisons"]
    assert list(comparison["differences"]) == ["argument n of the actor Counter"]


SCRIPT = f"""
import sys, mulligan, plotting
from tools import moves

class Mine:
    def act(self, view):
        return moves.pick()

actor = Mine if sys.argv[2] == "script" else "mine.py:Mine"
if sys.argv[1] == "run":
    mulligan.run({DOORS!r}, actor=actor, tasks=1, out="run")
else:
    mulligan.resume("run", actor=actor, tasks=2)
"""


@pytest.mark.parametrize("where", ["script", "file"])
def test_a_resume_notices_an_edit_to_a_module_that_a_part_imports(tmp_path, where):
    def python(command):
        words = [sys.executable, "-B", "script.py", command, where]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "tools").mkdir()
    files = {
        "script.py": SCRIPT,
        "plotting.py": "",
        "mine.py": "class Mine:\n def act(self, _):\n  import tools.moves as m\n  return m.pick()",
        "tools/moves.py": "from . import doors\ndef pick(): return doors.BEST",
        "tools/doors.py": "BEST = 'open red'",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert python("run").returncode == 0
    (tmp_path / "plotting.py").write_text("COLOUR = 'red'")
    (tmp_path / "tools/doors.py").write_text("BEST = 'open blue'")
    assert (
        f"began: the source of {tmp_path.resolve()}/tools/doors.py. Put" in python("resume").stderr
    )


def test_a_memory_s_value_reaches_every_arm_that_takes_it(cli, tmp_path):
    (tmp_path / "mine.py").write_text(KEEPER)
    (tmp_path / "run.toml").write_text('[arm.own]\nmemory = { use = "recent", count = 1 }')
    common = ["oddhouse", "--protocol=stream", "--tasks=5", "--set=memory.count=2"]
    arms = ["--arms=mine.py:Keeper,recent,history,no-memory,own", "--set=memory.word=hello"]
    cli("run", "run.toml", *common, *arms, "--out=run")
    cli("resume", "run", "--repeats=2")
    last = {e.arm: e.lessons for e in mulligan.load(tmp_path / "run").episodes(position=5)}
    assert last.pop("Keeper") == ["hello 0", "hello 1"]
    sizes = {"recent": 2, "history": 4, "no-memory": 0, "own": 1}
    assert {arm: len(lessons) for arm, lessons in last.items()} == sizes
    for flags in (["--arms=history,no-memory"], ["--arms=recent", "--set=memory.cuont=3"]):
        assert "would have no effect" in cli("run", *common, *flags, status=2).stderr
