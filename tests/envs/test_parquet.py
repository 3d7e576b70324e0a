"""Benchmarks as Hugging Face serves them."""

import json
import sys

import pytest

from mulligan.envs import datasets
from mulligan.envs.registry import make_env
from mulligan.inputs import InputError

QUESTION = {
    "id": "q",
    "question": "Where?",
    "answer": "Café",
    "type": "bridge",
    "supporting_facts": {"title": ["Ice"], "sent_id": [0]},
    "context": {"title": ["Ice", "Salt"], "sentences": [["It is cold."], ["It is", " white."]]},
}
PROBLEM = {
    "task_id": "HumanEval/0",
    "prompt": "def one():\n",
    "canonical_solution": "    return 1\n",
    "test": "def check(candidate):\n    assert candidate() == 1",
    "entry_point": "one",
}
MBPP = {
    "task_id": 11,
    "text": "Write a function that gives one.",
    "code": "def one():\r\n\treturn 1",
    "test_list": ["assert one() == 1"],
    "test_setup_code": "",
    "challenge_test_list": [],
}


@pytest.fixture
def save(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")

    def as_in_the_cache(record):
        parquet.write_table(pyarrow.Table.from_pylist([record]), tmp_path / "blob")
        (file := tmp_path / "test-00000-of-00001.parquet").symlink_to("blob")
        return file

    return as_in_the_cache


@pytest.mark.parametrize(
    ("name", "record", "options"),
    [
        ("hotpotqa", QUESTION, {}),
        ("humaneval", PROBLEM, {"run_code": True}),
        ("mbpp", MBPP, {"run_code": True}),
    ],
)
def test_parquet_gives_the_same_task_as_json(save, tmp_path, name, record, options):
    save(record)
    env = make_env(name, {"data": tmp_path} | options)
    (tmp_path / "same.json").write_text(json.dumps(record))
    assert env.reset() == make_env(name, {"data": tmp_path / "same.json"} | options).reset()
    assert env.step(env.unwrapped.walkthrough()[0])[4]["won"]


def test_a_file_that_is_too_large_or_cut_short_is_refused(save, monkeypatch):
    file = save(QUESTION)
    monkeypatch.setattr(datasets, "LIMIT_MB", 0)
    with pytest.raises(InputError, match="over the limit"):
        make_env("hotpotqa", {"data": file})
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"as Parquet.*Download it again"):
        make_env("hotpotqa", {"data": file})


def test_without_the_extra_the_message_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    (tmp_path / "dev.parquet").write_bytes(b"PAR1\x15\xff")
    with pytest.raises(
        InputError, match=r"a Parquet file.*install .\.\[parquet\].*install .pyarrow>="
    ):
        make_env("hotpotqa", {"data": tmp_path / "dev.parquet"})
