"""The arm `notes`: files that the model keeps through tools."""

import json

import endpoint
import pytest
from endpoint import error, text_of, tool_call
from lab import every_way, exported, in_turn

from mulligan.experiments.store.history import entries_at

STREAM = {"protocol": "stream", "trials": 1, "arms": "notes"}


@pytest.fixture(autouse=True)
def uncounted(monkeypatch):
    """The scripted server's counts leave out the tools, and so would look like a cut prompt."""
    completion = endpoint.completion

    def without_usage(text, finish="stop", usage=None, **message):
        return completion(text, finish, **message)

    monkeypatch.setattr(endpoint, "completion", without_usage)


def files(run, position=None):
    return {entry.key: entry.text for entry in entries_at(run, "notes", 1, position)}


def is_afterwards(request):
    return "have just ended a task" in request["messages"][0]["content"]


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def scholar(request):
    """Searches, knocks, and opens a door that its notes do not rule out. Then it notes a pit."""
    text = text_of(request)
    if is_afterwards(request):
        if results(request):
            return "Done"
        door = text.split("Step 2: open ")[1].split()[0]
        note = f"The {door} door is {'a pit' if 'A pit' in text else 'safe'}."
        return tool_call({"file": "doors", "text": note}, "append_note")
    if not results(request):
        return tool_call({"words": "door pit"}, "search_notes")
    door = next(d for d in ("blue", "green", "red") if f"{d} door is a pit" not in text)
    move = f"open {door}" if "Knock number" in text else "knock"
    is_native = "'name': 'act'" in str(request["tools"])
    return tool_call({"thought": "", "command": move}) if is_native else f"Action: {move}"


@every_way
def test_the_model_learns_from_files_that_it_has_to_search(lab, cli, way):
    run = lab.run(scholar, **STREAM, **way)
    assert [(e.won, len(e.steps)) for e in run.episodes()] == [(False, 2)] * 2 + [(True, 2)] * 2
    assert files(run, 2) == {"doors": "The blue door is a pit.\nThe green door is a pit."}
    search, knock, _ = (r for r in lab.requests[-5:] if not is_afterwards(r))
    assert ("doors (3)" in text_of(search), "is a pit" in text_of(search)) == (True, False)
    assert results(knock)[0].endswith("doors: The red door is safe.")  # It has one word of two.
    assert run.report()["tokens"]["by_role"]["actor"]["calls"] == 12
    cli("verify", run.folder)


def test_it_resumes_and_forks_with_the_files_that_it_had(lab):
    whole = exported(lab.run(scholar, **STREAM))
    run = lab.resume(lab.run(scholar, **STREAM, budget_calls=11), budget_calls=None)
    assert (exported(run), len(lab.requests)) == (whole, 9)
    run.fork(next(run.episodes(position=2)), step=1, times=1, base_url=lab.server.url)
    assert next(run.forks()).steps[-1].action == "open green"


def diarist(request):
    if results(request):
        return "Done" if is_afterwards(request) else "Action: open red"
    if is_afterwards(request):
        return tool_call({"file": "diary"}, "read_note")
    task = text_of(request).split("Leave the ")[1].split(".")[0]
    return tool_call({"file": "diary", "text": task}, "append_note")


def test_what_is_written_in_play_is_kept_from_a_whole_batch_but_not_in_a_frozen_stage(lab):
    stages = [{"tasks": "attic,barn,cellar"}, {"tasks": "dairy", "frozen": True}]
    run = lab.run(diarist, **STREAM, stage=stages, batch=3)
    assert sorted(files(run)["diary"].split()) == ["attic", "barn", "cellar"]
    assert next(run.episodes(position=4)).edits[0]["text"] == "dairy"


@pytest.mark.parametrize(
    ("tool", "given", "said"),
    [
        ("read_note", {"file": "../../etc/passwd"}, "No such file"),
        ("read_note", "{not json", "give file as a string"),
        ("write_note", {"file": "a", "text": ["x"], "tool": 1}, "give text as a string"),
        ("write_note", {"file": " ", "text": "x"}, "Not written"),
        ("write_note", {"file": "a", "text": "x" * 24_001}, "Not written"),
        ("write_note", {"file": "a", "text": ""}, "Deleted"),
        ("edit_note", {"file": "a", "old": "x", "text": "y"}, "exactly once"),
        ("search_notes", {"words": "("}, "No line"),
    ],
    ids=range(8),
)
def test_a_bad_call_is_answered_and_changes_nothing(lab, tool, given, said):
    call = tool_call(given, tool)
    episode = lab.once(in_turn(call, "Action: open red", call, "Done"), **STREAM)
    assert (episode.won, said in results(lab.requests[1])[0], files(lab.last)) == (True, True, {})


def test_a_model_that_only_searches_is_made_to_move(lab):
    def script(request):
        search = tool_call({"words": "door"}, "search_notes", id="same")
        return "Action: open red" if request.get("tool_choice") == "none" else search

    assert (lab.once(script, **STREAM).won, len(lab.requests)) == (True, 18)
    ids = [m["tool_call_id"] for m in lab.requests[8]["messages"] if m["role"] == "tool"]
    assert len(set(ids)) == 8


def test_a_server_that_never_calls_a_tool_is_not_taken_for_a_memory(lab):
    lab.once(in_turn("Action: open red"), **STREAM)
    assert lab.last.report()["arms"]["notes"]["memory"]["bad_replies"] == 1


def test_window_tokens_limits_what_is_read_and_not_what_is_kept(lab, tmp_path):
    (saved := tmp_path / "m.toml").write_text(
        f'[[entry]]\ntext = "{"filler " * 900}"\n[[entry]]\nkey = "b"\ntext = "Red is safe."'
    )
    reads = (tool_call({"file": name}, "read_note") for name in ("b", "note-1"))
    script = in_turn(*reads, "Action: open red")
    episode = lab.once(script, **STREAM, frozen_memory=saved, window_tokens=104)
    short, long = results(lab.requests[-1])
    assert (short, len(long) < 340, episode.dropped) == ("Red is safe.", True, 2000)


def saved_as(tmp_path, *files):
    entries = (f'[[entry]]\nkey = "{name}"\ntext = {json.dumps(text)}\n' for name, text in files)
    (tmp_path / "m.toml").write_text("".join(entries))
    return tmp_path / "m.toml"


def test_a_file_that_was_read_in_part_can_be_edited_but_not_replaced(lab, tmp_path):
    long = "\n".join(f"Line {number}." for number in range(400))
    calls = [
        tool_call({"file": "a"}, "read_note"),
        tool_call({"file": "a", "text": "Line 0."}, "write_note"),
        tool_call({"file": "a", "old": "Line 7.", "text": "Seven."}, "edit_note"),
    ]
    script = in_turn("Action: open red", *calls, endpoint.completion(""))
    lab.once(script, **STREAM, initial_memory=saved_as(tmp_path, ("a", long)), window_tokens=99)
    assert files(lab.last) == {"a": long.replace("Line 7.", "Seven.")}
    assert lab.last.report()["arms"]["notes"]["memory"]["bad_replies"] == 0


def test_a_search_goes_by_words_in_every_file(lab, tmp_path):
    noise = "\n".join(f"I entered room {number}." for number in range(50))
    saved = saved_as(tmp_path, ("a", f"The red key fits.\n{noise}"), ("a", "Keys rust."))
    script = in_turn(tool_call({"words": "red keys"}, "search_notes"), "Action: open red")
    lab.once(script, **STREAM, frozen_memory=saved)
    assert results(lab.requests[-1]) == ["a: The red key fits.\na-2: Keys rust."]


def test_a_full_context_cuts_what_is_read_and_costs_no_file(lab, cli, tmp_path):
    def script(request):
        if len(text_of(request)) > 9000:
            return error(400, "context_length_exceeded")
        return "Action: open red" if results(request) else tool_call({"file": "big"}, "read_note")

    saved = saved_as(tmp_path, ("a", "A."), ("big", "filler " * 3000), ("z", "Z."))
    run = lab.run(script, **STREAM, frozen_memory=saved)
    assert {(e.won, *e.recalled, e.dropped > 0) for e in run.episodes()} == {(True, 1, 2, 3, True)}
    cli("verify", run.folder)


def test_training_data_has_the_moves_and_cannot_be_had_without_the_notes(lab, cli):
    run = lab.run(scholar, **STREAM, tasks="attic")
    lines = cli("export", run.folder, "--format", "chat").stdout.splitlines()
    said = [json.loads(line)["messages"][-1]["content"] for line in lines]
    assert said == ["Action: knock", "Action: open blue"]
    refused = cli("export", run.folder, "--format", "chat", "--no-lessons", status=2)
    assert "read its notes" in refused.stderr
