import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mulligan.envs.registry import make_env
from mulligan.inputs import InputError

RECORD = {
    "_id": "q",
    "question": "Where?",
    "answer": "The Café, Inc.",
    "context": [["Salt &amp; Ice [film]", ["It is cold.", " It is short.", " Cold sells."]]],
}
COLUMNS = {"title": ["Salt &amp; Ice [film]"], "sentences": [RECORD["context"][0][1]]}


@pytest.fixture
def make(tmp_path):
    def from_bytes(data, name="data.json"):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        env = make_env("hotpotqa", {"data": tmp_path / name})
        env.reset()
        return env

    return from_bytes


def test_search_then_look_up(make):
    env = make(json.dumps([RECORD]))
    assert env.step("lookup[cold]")[4]["rejected"]
    assert env.step("search[ice]")[0].endswith("Closest titles: [Salt & Ice [film]]")
    assert env.step("Search[salt & ice [film]]")[0].endswith("It is short. Cold sells.")
    assert env.step("lookup[it\N{NO-BREAK SPACE}is short]")[0] == "(1 of 1) It is short."
    assert [env.step("lookup[cold]")[0] for _ in range(3)] == [
        "(1 of 2) It is cold.",
        "(2 of 2) Cold sells.",
        "No further sentence here has that word.",
    ]


@pytest.mark.parametrize(
    ("action", "won"),
    [
        ("finish[café inc]", True),
        ("FINISH[ a  Café Inc! ]", True),
        ("finish(Café, Inc.)", True),
        ("finish[cafe inc]", False),
        ("finish[Café]", False),
    ],
)
def test_exact_match_ends_the_episode_and_keeps_the_answer_secret(make, action, won):
    text, reward, terminated, _, _ = make(json.dumps([RECORD])).step(action)
    assert (reward, terminated, "Café" in text) == (won, True, False)


@given(st.sampled_from(["{}", "search[{}]", "lookup[{}]", "search {}"]), st.text())
def test_no_text_breaks_it(form, text):
    env = make_env("hotpotqa")
    env.reset()
    env.step("search[Tarn Island]")
    assert env.step(form.format(text))[1:3] == (0, False)


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (json.dumps([RECORD], indent=2, ensure_ascii=False).encode("utf-16"), "a.json"),
        (f"\ufeff{json.dumps(RECORD)}\r\n\r\n", "a.jsonl"),
        (gzip.compress(json.dumps([RECORD]).encode(), mtime=0), "a.json.gz"),
        (json.dumps(RECORD | {"context": COLUMNS}).replace("_id", "id"), "a.jsonl"),
    ],
    ids=["utf-16", "lines", "gzip", "columns"],
)
def test_other_ways_to_save_the_same_data(make, data, name):
    assert make(data, name).reset() == make(json.dumps([RECORD]), "clean.json").reset()


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        ("", "a.json", "no records"),
        ('[\n{"_id": ', "a.json", "line 2: not JSON"),
        ("[" * 100_000, "a.json", "nested too deeply"),
        ("[]", "a.json.gz", "Cannot unpack"),
        (json.dumps([RECORD, RECORD]), "a.json", "record 2: the id 'q' is used twice"),
        (json.dumps([RECORD]).replace("answer", "x"), "a.json", "record 1: answer: Field required"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_name_their_cause(make, data, name, message):
    with pytest.raises(InputError, match=message):
        make(data, name)


def test_all_gold_answers_score(shared):
    records = json.loads((shared / "hotpotqa/hotpot_distractor_100.json").read_bytes())
    env, wins = make_env("hotpotqa", {"data": shared / "hotpotqa"}), 0
    for record in records:
        env.reset(options={"task": record["_id"]})
        for title, sentences in record["context"]:
            assert sentences[0].strip() in env.step(f"search[{title}]")[0]
        wins += env.step(f"finish[{record['answer']}]")[1]
    assert wins == 100
