"""A memory is tested on tasks that it has not met, and each repeat of a stream has new ones."""

from pathlib import Path

import pytest
from lab import exported

import mulligan
from mulligan.envs import Scene, TextEnv

STREAM = {"protocol": "stream", "arms": "recent,no-memory"}
TRAIN_AND_TEST = [{"tasks": 2}, {"frozen": True}]


class Quiz(TextEnv):
    def __init__(self, subject="sums"):
        self.tasks, self.subject = ["1", "2"], subject

    def start(self, task):
        self.objective = f"Question {task} on {self.subject}."
        return self.objective

    def act(self, action):
        return Scene("Wrong.", lost=True)


def tasks_of(run, **which):
    found = (e for e in run.episodes() if all(getattr(e, k) == v for k, v in which.items()))
    return {episode.task for episode in found}


def numbers(tasks):
    return sorted(int(task.rpartition("-")[2]) for task in tasks)


def test_a_frozen_stage_gets_the_next_numbers_and_each_repeat_its_own(tmp_path):
    stages = [{"tasks": 5}, {"tasks": 3, "frozen": True}]
    run = mulligan.run("oddhouse", **STREAM, stage=stages, repeats=3, out=tmp_path / "run")
    assert numbers(tasks_of(run, repeat=1, frozen=True)) == [5, 6, 7]
    assert len(tasks_of(run)) == 3 * 8
    assert tasks_of(run, repeat=3, arm="recent") == tasks_of(run, repeat=3, arm="no-memory")
    assert "overlap" not in run.report()["finding"]
    grown = mulligan.run("oddhouse", **STREAM, stage=stages[:1], repeats=2, out=tmp_path / "grown")
    assert exported(mulligan.resume(grown.folder, stage=stages, repeats=3)) == exported(run)


def test_tasks_that_are_named_stay_the_same_in_each_repeat(lab):
    run = lab.run(envs="pinned:Halls", **STREAM, tasks="hall-00003", trials=1, repeats=2)
    assert tasks_of(run) == {"hall-00003"}


def test_a_frozen_stage_gets_the_unused_ones_of_a_fixed_set(lab):
    run = lab.run(**STREAM, trials=1, stage=TRAIN_AND_TEST)
    assert len(tasks_of(run, frozen=True) - tasks_of(run, frozen=False)) == 2


@pytest.mark.parametrize("stages", [[{}, {}], [{"tasks": "attic"}, {"tasks": "attic,barn"}]])
def test_an_overlap_is_refused_until_it_is_asked_for_and_is_then_stated(lab, cli, tmp_path, stages):
    stages[1]["frozen"] = True
    with pytest.raises(mulligan.InputError, match=r"In stage 2: .*learnt on.*--overlap"):
        lab.run(**STREAM, trials=1, stage=stages)
    assert lab.requests == []
    stages[1]["overlap"] = True
    run = lab.run(**STREAM, trials=1, stage=stages)
    cli("report", run.folder, "--out=t.tex")
    share = "50" if stages[0] else "100"
    assert f"had learnt on {share}% of the tasks" in run.report()["finding"]
    assert f"had learnt on {share}\\% of the tasks" in (tmp_path / "t.tex").read_text()


def test_the_same_id_under_other_options_is_new_only_if_it_is_another_task(lab):
    def play(**options):
        stages = [{"options": {"subject": "sums"}}, {"frozen": True, "options": options}]
        return lab.run(lambda _: "Action: 7", Quiz, **STREAM, trials=1, stage=stages)

    assert "overlap" not in play(subject="verbs").report()["finding"]
    with pytest.raises(mulligan.InputError, match="learnt on 2 of these 2"):
        play()


def test_a_saved_memory_gets_new_tasks_even_where_they_left_no_entry(lab, cli, tmp_path):
    learnt = lab.run(lambda _: "Action: open red", **STREAM, trials=1, tasks=3)
    cli("lessons", learnt.folder, "--out", "saved.toml")
    saved = {"frozen_memory": tmp_path / "saved.toml", "arms": "recent,retry", "trials": 1}
    assert (tmp_path / "saved.toml").read_text().count("[[entry]]") == 1
    run = lab.run(**saved)
    assert len(tasks_of(run)) == len(tasks_of(run) - tasks_of(learnt)) == 1
    assert "this one saved memory" in run.report()["finding"]
    assert "had learnt on 75% of" in lab.run(**saved, overlap=True).report()["finding"]
    own = {"late": {"memory": "recent", "frozen_memory": saved["frozen_memory"]}}
    with pytest.raises(mulligan.InputError, match="learnt on 3 of these 4"):
        lab.resume(lab.run(), arm=own)


def test_a_saved_memory_that_does_not_list_its_tasks_is_not_trusted_to(lab, tmp_path):
    old = Path(__file__).parents[1] / "promised/memory-1.toml"
    run = mulligan.run("oddhouse", tasks=2, arms="relevant", frozen_memory=old, out=tmp_path / "a")
    assert min(numbers(tasks_of(run))) >= 100_000
    text = '[[entry]]\ntext = "Red."\norigin = "worlds.py:Doors attic, position 2"\n'
    (tmp_path / "m.toml").write_text(text)
    with pytest.raises(mulligan.InputError, match="does not list all the tasks"):
        lab.run(arms="recent", frozen_memory=tmp_path / "m.toml")
    assert lab.run(arms="recent", frozen_memory=tmp_path / "m.toml", tasks="barn").stopped is None


def test_a_library_gets_the_next_numbers_after_all_that_it_played(tmp_path):
    settings = {"tasks": 4, "trials": 1, "max_steps": 9, "library": tmp_path / "l.toml"}
    learnt = mulligan.run("household", **settings, learn=True, out=tmp_path / "a")
    assert not all(episode.won for episode in learnt.episodes())
    run = mulligan.run("household", **settings, out=tmp_path / "b")
    assert numbers(tasks_of(run)) == [4, 5, 6, 7]
    assert numbers(tasks_of(mulligan.resume(learnt.folder, tasks=5))) == [0, 1, 2, 3, 4]


def test_a_file_knows_its_tasks_by_their_objectives_and_not_by_the_envs_name(lab, cli, tmp_path):
    class Renamed(Quiz):
        pass

    def play(env, **settings):
        return lab.run(lambda _: "Action: 7", env, trials=1, arms="recent,retry", **settings)

    cli("lessons", play(Quiz).folder, "--out", "saved.toml")
    saved = {"frozen_memory": tmp_path / "saved.toml"}
    assert tasks_of(play(Quiz, **saved, options={"subject": "verbs"})) == {"1", "2"}
    with pytest.raises(mulligan.InputError, match="learnt on 2 of these 2"):
        play(Renamed, **saved)
    (tmp_path / "e.jsonl").write_text(
        cli("export", play(Renamed, **saved, overlap=True).folder).stdout
    )
    cli("import", "e.jsonl", "--out", "copy")
    assert "had learnt on 100%" in mulligan.load(tmp_path / "copy").report()["finding"]
