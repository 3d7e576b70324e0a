import pytest
from endpoint import text_of
from lab import in_turn, learner, task_of

import mulligan
from mulligan.memory.files import read_library

GENERAL = "To leave, open the red door."


def teacher(request):
    if "general lessons" in text_of(request):
        invented, alike = "Take the crowbar 2 to leave.", "To leave, just open the red door."
        return f"- {GENERAL}\n- {invented}\n- {alike}"
    return "Action: open red" if GENERAL in text_of(request) else learner(request)


def test_learn_on_some_tasks_and_test_on_others(lab, cli, tmp_path):
    library = tmp_path / "library.toml"
    learning = lab.run(teacher, tasks="attic,barn", library=library, learn=True)
    assert not any(GENERAL in e.lessons for e in learning.episodes())  # It read a frozen copy.
    assert "LESSON-" in text_of(lab.requests[-1])  # The failure that was put right.
    listed = cli("lessons").stdout
    assert listed.startswith(f"{GENERAL}\n    from worlds.py:Doors attic, worlds.py:Doors barn")
    assert listed.endswith("\n1 lesson\n")

    saved = library.read_text()
    test = lab.run(
        teacher, tasks="cellar,dairy", library=library, arms="reflexion,no-library", trials=1
    )
    solved = {arm: facts["solved_by_trial"] for arm, facts in test.report()["arms"].items()}
    assert (solved, test.notes) == ({"reflexion": [2], "no-library": [0]}, [])
    assert library.read_text() == saved
    assert lab.run(teacher, library=library).tasks == {"worlds.py:Doors": ["cellar", "dairy"]}


def test_learning_twice_counts_once_and_keeps_a_persons_edits(lab, cli, tmp_path):
    library = tmp_path / "library.toml"
    library.write_text('# My notes\n[[lesson]]\ntext = "Leave calmly."  # why not\n')
    run = lab.run(teacher, library=library, learn=True)
    saved = library.read_text()
    lab.resume(run)
    assert (library.read_text(), lab.requests) == (saved, [])
    assert saved.startswith("# My notes\n") and 'text = "Leave calmly."  # why not\n' in saved
    assert "from a person; used in 4 wins and 4 losses" in cli("lessons", library).stdout


def test_an_entry_that_keeps_failing_is_retired_after_the_run(lab, tmp_path):
    (library := tmp_path / "l.toml").write_text('[[lesson]]\ntext = "Leave by the blue door."\n')
    run = lab.run(in_turn("Action: open blue"), library=library, learn=True, trials=3, window=0)
    assert all(episode.lessons for episode in run.episodes())
    again = lab.run(library=library, trials=1, overlap=True)
    assert not any(episode.lessons for episode in again.episodes())


def test_lessons_are_recalled_by_relevance_and_a_resume_keeps_its_copy(lab, tmp_path):
    texts = ["Mugs are on shelves.", 'Barns have "AND" NEAR(pits).', "The attic is dusty."]
    (library := tmp_path / "l.toml").write_text(
        "".join(f"[[lesson]]\ntext = '{t}'\n" for t in texts)
    )
    run = lab.run(library=library, tasks="barn", trials=1)
    library.unlink()
    lab.resume(run, tasks="attic,barn")
    assert [e.lessons for e in run.episodes()] == [[f"From other tasks: {t}"] for t in texts[:0:-1]]
    assert [task_of(request) for request in lab.requests] == ["attic"]


def test_the_library_is_bounded_and_merges_only_what_says_the_same():
    from mulligan.memory.library import MAX_LEARNT, add_lessons, prune, sources

    entries = mulligan.Entries([mulligan.Entry(1, "Mine.")])
    opposite = ["Open the heavy red door first.", "Never open the heavy red door first."]
    add_lessons(entries, [(text, "a") for text in opposite])
    assert len(entries) == 3
    add_lessons(entries, [(f"A mug is at place{n}.", "a") for n in range(600)])
    add_lessons(entries, [("The mug was at place599!", "b")])
    prune(entries, set())
    assert len(entries) == MAX_LEARNT + 1
    first, *_, last = entries
    assert (first.text, sources(last)) == ("Mine.", ["a", "b"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[[lessons]]\ntext = "x"', "Did you mean 'lesson'"),
        ('[lesson]\ntext = "x"', "double brackets"),
        ('[[lesson]]\ntxt = "x"', "Did you mean 'text'"),
        ("[[lesson]]\ntext = 3", "lesson 1, text"),
        ("format = 2", "Upgrade"),
    ],
)
def test_a_bad_library_is_refused(lab, tmp_path, text, said):
    (library := tmp_path / "l.toml").write_text(text)
    with pytest.raises(mulligan.InputError, match=said):
        lab.run(library=library)


def test_learning_writes_through_a_link(lab, tmp_path):
    (real := tmp_path / "shared.toml").write_text("format = 1\n")
    (link := tmp_path / "mine.toml").symlink_to(real)
    lab.run(teacher, library=link, learn=True)
    assert (link.is_symlink(), GENERAL in real.read_text()) == (True, True)


def test_a_resume_does_not_put_back_what_the_user_deleted(lab, tmp_path):
    library = tmp_path / "l.toml"
    run = lab.run(teacher, tasks="attic", library=library, learn=True)
    library.write_text("format = 1\n")
    lab.resume(run, trials=3)
    assert GENERAL not in library.read_text()
    lab.resume(run, tasks="attic,barn")
    assert [entry.origin for entry in read_library(library)] == ["worlds.py:Doors barn"]


def test_pruning_is_announced_and_spares_the_new_lesson_and_loses_none(lab, cli, tmp_path, capsys):
    entry = '[[lesson]]\ntext = "Mug{} is blue."\nsources = ["a", "b"]\n'
    (library := tmp_path / "l.toml").write_text("".join(map(entry.format, range(600))))
    run = lab.run(teacher, tasks="attic", library=library, learn=True)
    assert "has 600 learnt lessons, and learn keeps only 500" in run.notes[0]
    assert "101 weakest were moved to" in capsys.readouterr().err
    assert (GENERAL in library.read_text(), library.read_text().count("text =")) == (True, 500)
    assert cli("lessons", run.folder / "dropped-lessons.toml").stdout.endswith("101 lessons\n")
