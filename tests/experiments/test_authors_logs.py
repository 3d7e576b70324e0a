"""What the Reflexion authors published, and files that are made as theirs are."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mulligan
from mulligan import InputError
from mulligan.experiments.store.importing import read_files

ATTEMPTED = "You have attempted to answer following question before and failed. Use them."


def entry(question, *answers, lessons=()):
    lines = [f"Question: {question}" + ATTEMPTED * bool(lessons)]
    lines += ["Reflections:", *(f"- {lesson}" for lesson in lessons)] if lessons else []
    for number, answer in enumerate(answers, 1):
        said = {"right": "Answer is CORRECT", "wrong": "Answer is INCORRECT"}.get(
            answer, "One.\nTwo."
        )
        lines += [f"Thought {number}: Hm.", f"Action {number}: Finish[{answer}]"]
        lines += [f"Observation {number}: {said}"]
    return "\n".join([*lines, "Correct answer: right\n\n"])


def trial(number, correct="", incorrect="", halted=""):
    return (
        f"\n{'#' * 40}\nBEGIN TRIAL {number}\nTrial summary: Correct: 99\n{'#' * 39}\n"
        f"------------- BEGIN CORRECT AGENTS -------------\n\n{correct}"
        f"------------- BEGIN INCORRECT AGENTS -----------\n\n{incorrect}"
        f"------------- BEGIN HALTED AGENTS --------------\n\n{halted}"
    )


LOG = trial(
    1, entry("A?", "right"), entry("B? ", "wrong"), entry("B? ", "wrong") + entry("C?", "x")
)
LOG += trial(2, entry("A?") + entry("B? ", "right", lessons=["Be\nbold."]), "", entry("C?", "x"))


def written(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return [folder / name for name in files]


def standings(folder, *trials):
    files = {
        f"env_results_trial_{number}.json": json.dumps(
            [
                {"name": f"env_{n}", "memory": m, "is_success": won}
                for n, (won, m) in enumerate(each)
            ]
        )
        for number, each in enumerate(trials)
    }
    return written(folder, **files)


def solved(cli, tmp_path, *files):
    cli("import", *files, "--out=run")
    [arm] = mulligan.load(tmp_path / "run").report()["arms"].values()
    return list(zip(arm["solved_by_trial"], arm["known_by_trial"], strict=True))


def test_the_alfworld_results_are_the_papers_with_their_lessons(shared, cli, tmp_path):
    files = sorted((shared / "paper/reflexion_run_logs").glob("*.json"), reverse=True)
    assert solved(cli, tmp_path, *files) == [(84, 134), (103, 134), (111, 134), (113, 134)]
    known = [e for e in read_files([shared / "paper/trials.jsonl"])[0] if e.arm == "reflexion"]
    assert {(e.task, e.trial, e.won, e.lesson) for e in read_files(files)[0]} == {
        (e.task, e.trial, e.won, e.lesson) for e in known if e.trial <= 4
    }


def test_the_hotpotqa_baseline_solves_34_at_each_trial(shared, cli, tmp_path):
    assert solved(cli, tmp_path, shared / "paper/hotpotqa_react_base.txt.gz") == [(34, 100)] * 5


def test_a_log_that_starts_late_says_nothing_of_the_trials_before(shared, cli, tmp_path):
    log = shared / "paper/hotpotqa_react_reflexion_trials_6_7.txt.gz"
    assert solved(cli, tmp_path, log) == [(0, 0)] * 5 + [(53, 99)] * 2
    run = mulligan.load(tmp_path / "run")
    sixth, seventh = (e for e in run.episodes() if e.objective.startswith("VIVA Media AG"))
    assert (len(sixth.lessons), seventh.lessons) == (4, [*sixth.lessons, sixth.lesson])
    assert sixth.objective.endswith("acronym stand for?")
    assert "starts at trial 6" in run.notes[0]


@pytest.mark.parametrize("saved", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-16")])
def test_questions_are_counted_once_and_from_their_episodes(saved, tmp_path):
    (tmp_path / "mine.txt.gz").write_bytes(gzip.compress(saved(LOG)))
    episodes, notes = read_files([tmp_path / "mine.txt.gz"])
    assert [(e.objective, e.trial, e.outcome, e.lesson) for e in episodes] == [
        ("A?", 1, "won", None),
        ("B?", 1, "lost", "Be\nbold."),
        ("B?", 2, "won", None),
        ("C?", 1, "out_of_steps", None),
        ("C?", 2, "out_of_steps", None),
    ]
    assert ({e.arm for e in episodes}, notes) == ({"mine"}, [])
    assert episodes[-1].steps == [mulligan.Step("Finish[x]", "One.\nTwo.", "Hm.")]


def test_a_chain_of_thought_log_keeps_only_the_last_attempt_of_an_entry(tmp_path):
    attempt = "Thought: So.\nAction: Finish[{}]\nObservation: Answer is {}\n"
    listed = "Context: One.\n\nTwo. Question: Who?\n" + attempt.format("Al", "INCORRECT")
    listed += "Reflections: \n" + attempt.format("Bo", "CORRECT") + "Correct answer: Bo\n\n"
    folder = tmp_path / "hotpotqa_runs/root/CoT/base"
    [e], _ = read_files(written(folder, **{"100_questions_1_trials.txt": trial(1, listed)}))
    assert (e.arm, e.objective, e.won, e.lessons) == ("CoT/base", "Who?", True, [])
    assert [step.action for step in e.steps] == ["Finish[Bo]"]


@given(st.integers(0, len(LOG)), st.integers(0, 60), st.text(max_size=8))
def test_a_damaged_log_is_read_or_refused_but_never_a_crash(tmp_path_factory, start, cut, noise):
    file = tmp_path_factory.getbasetemp() / "damaged.txt"
    file.write_text(LOG[:start] + noise + LOG[start + cut :])
    try:
        episodes, _ = read_files([file])
    except InputError as refusal:
        assert "damaged" in str(refusal)
    else:
        assert len({episode.key for episode in episodes}) == len(episodes)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.txt", LOG[:-30], "trial 2: the last question under HALTED .* cut short"),
        ("a.txt", LOG + LOG, "has a trial 1 of a"),
        ("a.txt", LOG.replace("TRIAL 2", "TRIAL 4"), "lack trial 2"),
        ("a.txt.gz", LOG, "Cannot unpack"),
        ("results.json", '[{"name": "a", "is_success": true}]', "does not say its trial"),
        ("env_results_trial_1.json", '[{"name": "a", "is_success": true}]', "trial_0.json of"),
        ("env_results_trial_0.json", '[{"name": "a", "is_success": 7}]', "entry 1, is_success"),
        ("env_results_trial_0.json", '[{"name": "a", "is_success": true}', "Invalid JSON"),
    ],
    ids=range(8),
)
def test_a_file_that_would_give_a_wrong_count_is_refused(tmp_path, name, text, said):
    with pytest.raises(InputError, match=said):
        read_files(written(tmp_path, **{name: text}))


def test_logs_of_one_folder_are_one_arm_only_if_one_goes_on_from_the_other(tmp_path):
    names = [f"100_questions_{n}_trials.txt" for n in (2, 3, 4)]
    texts = [LOG, trial(3, entry("C?", "right")), LOG]
    episodes, _ = read_files(written(tmp_path / "base", **dict(zip(names, texts, strict=True))))
    assert {e.arm: e.trial for e in episodes} == {"base": 3, "base/100_questions_4_trials": 2}


def test_webshops_tasks_are_not_alfworlds(tmp_path):
    files = standings(tmp_path / "webshop_runs/base", [(False, [])], [(True, [])], [(True, [])])
    files += standings(tmp_path / "alfworld_runs/base", [(True, [])])
    found = [(e.env, e.arm, e.trial, e.won) for e in read_files(files)[0]]
    assert found == [
        ("webshop", "base", 1, False),
        ("webshop", "base", 2, True),
        ("alfworld", "base", 1, True),
    ]


def test_a_folders_results_and_its_logs_are_the_same_episodes(tmp_path):
    log = "Environment #0:\nYour task is to: rest.\n> sit\nYou sit.\nSTATUS: FAIL\n"
    files = standings(tmp_path / "mine", [(False, [" Lie down."])], [(True, [" Lie down."])])
    episodes, _ = read_files([*files, *written(tmp_path / "mine", **{"trial_0.log": log})])
    assert [(e.repeat, e.trial, len(e.steps), e.lesson, e.lessons) for e in episodes] == [
        (1, 1, 1, "Lie down.", []),
        (1, 2, 0, None, ["Lie down."]),
    ]
