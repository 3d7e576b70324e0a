"""What memories share: entries, rankers, embeddings, the budget and the word on the result."""

import json
import math
import sqlite3
from pathlib import Path

import pytest
from endpoint import Endpoint, Response, error, text_of
from hypothesis import given
from hypothesis import strategies as st
from keepers import form_of, keeper, vectors
from lab import exported, in_turn, learner
from worlds import Doors

import mulligan
from mulligan.experiments.store.history import entries_at
from mulligan.memory.files import memory_as_toml, read_memory
from mulligan.memory.rankers import FullText

STREAM = {"protocol": "stream", "trials": 1}


def own(memory):
    return {"arms": {"own": {"memory": memory}}, **STREAM}


class Tally:
    def __init__(self, entries):
        self.entries = entries

    def recall(self, episode):
        return [entry.text for entry in self.entries]

    def remember(self, episode):
        for entry in self.entries.shown(episode):
            self.entries.update(entry, shown=entry.counters["shown"] + 1)
            if entry.counters["shown"] == 1:
                self.entries.remove(entry)
        self.entries.add(f"After {episode.position}\x1b[2J", shown=0)


def test_a_memory_can_be_read_as_it_was_at_any_position(lab, cli):
    run = lab.run(**own(Tally))
    assert [episode.recalled for episode in run.episodes()] == [[], [1], [1, 2], [2, 3]]
    second = next(run.episodes(position=2))
    assert cli("lessons", run.folder, "--at", 3).stdout.startswith(
        f"After 2\\x1b[2J\n    entry 2, from worlds.py:Doors {second.task}, position 2; shown 1\n"
    )
    assert cli("lessons", run.folder, "--at", 0).stdout == "0 entries in own, after position 0\n"
    assert "got to position 4" in cli("lessons", run.folder, "--at", 5, status=2).stderr


def test_a_saved_memory_plays_frozen_as_it_would_have_in_its_own_run(cli, tmp_path):
    new = {"tasks": 14}
    stages = [{"tasks": 30}, new | {"frozen": True}, {"tasks": 5}]
    run = mulligan.run("oddhouse", **STREAM, stage=stages, out=tmp_path / "a")
    cli("lessons", "a", "--at", 30, "--out", "saved.toml")
    assert "exists" in cli("lessons", "a", "--out", "saved.toml", status=2).stderr
    saved = {"frozen_memory": tmp_path / "saved.toml", "arms": "relevant,retry"}
    again = mulligan.run("oddhouse", **new, **saved, trials=1, out=tmp_path / "b")
    told = {e.task: e.lessons for e in run.episodes(arm="relevant") if e.frozen}
    assert {e.task: e.lessons for e in again.episodes(arm="relevant")} == told
    assert (again.changes("relevant", 1), again.report()["comparisons"][0]["unit"]) == ([], "task")
    elsewhere = mulligan.run("oddhouse", tasks=1, **saved, seed=3, out=tmp_path / "c")
    assert {episode.world for episode in elsewhere.episodes()} == {1}
    with pytest.raises(mulligan.InputError, match="holds the entries of relevant"):
        mulligan.run("oddhouse", **saved | {"arms": "exprag"})
    (tmp_path / "saved.toml").unlink()
    assert mulligan.resume(again.folder, repeats=2).stopped is None


@given(st.lists(st.text(), min_size=1, max_size=3), st.text(max_size=8), st.floats(-9, 9))
def test_any_text_survives_the_file(tmp_path_factory, texts, name, number):
    entries = [mulligan.Entry(n, t, name, t, name, {name: number}) for n, t in enumerate(texts, 1)]
    file = tmp_path_factory.getbasetemp() / "memory.toml"
    file.write_bytes(memory_as_toml(entries).encode())
    assert read_memory(file).entries == entries


WORDS = st.lists(st.sampled_from("mug mugs wash washing red door é ß".split()), max_size=6)


@given(st.lists(WORDS.map(" ".join), max_size=12), WORDS.filter(bool), st.sets(st.integers(0, 11)))
def test_full_text_finds_what_sqlite_does_and_forgets_what_is_gone(texts, query, gone):
    db, ranker, fresh = sqlite3.connect(":memory:"), FullText(), FullText()
    db.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize = porter)")
    for number, text in enumerate(texts):
        ranker.add(number, text)
        if number in gone:
            ranker.remove(number)
        else:
            fresh.add(number, text)
            db.execute("INSERT INTO t (rowid, text) VALUES (?, ?)", [number, text])
    found = db.execute("SELECT rowid FROM t(?)", [" OR ".join(set(query))])
    scores = dict(ranker.top(" ".join(query), 99))
    assert scores.keys() == {number for [number] in found}
    assert scores == pytest.approx(dict(fresh.top(" ".join(query), 99)))


def entries_of(*texts):
    return mulligan.Entries(mulligan.Entry(id, text) for id, text in enumerate(texts, 1))


def test_a_word_that_half_the_entries_hold_still_counts():
    entries = entries_of("brass jug", "brass cup", "brass pot", "oak jug", "oak cup", "oak pot")
    (_, same), (_, shares_jug), (_, shares_brass) = entries.scored("brass jug", 3)
    assert same == pytest.approx(1)
    assert shares_brass == pytest.approx(math.log(2) / (math.log(2) + math.log(2.8)))
    assert shares_jug == pytest.approx(1 - shares_brass)


@pytest.mark.parametrize(
    ("query", "wanted", "others"),
    [
        ("把水壶放到炉子上", "水壶要先装满", ["猫在床下", "钥匙在抽屉里"]),
        ("找到猫", "猫在床下", ["水壶要先装满", "钥匙在抽屉里"]),
        ("やかんを火にかける", "やかんには水を入れる", ["猫はベッドの下", "鍵は引き出しの中"]),
        ("ﾍﾞｯﾄﾞ", "猫はベッドの下", ["やかんには水を入れる"]),
        ("주전자를 끓여라", "주전자에 물을 채운다", ["고양이는 침대 밑", "열쇠는 서랍 안"]),
        ("문을 열어라", "문이 잠겼다", ["고양이는 침대 밑", "열쇠는 서랍 안"][:1]),
        ("ต้มกาน้ำ", "เติมกาน้ำก่อน", ["แมวอยู่ใต้เตียง"]),
        ("打开USB盒", "the usb is blue", ["the key is red"]),
    ],
)
def test_text_in_any_script_is_recalled(query, wanted, others):
    assert [entry.text for entry in entries_of(wanted, *others).nearest(query, 1)] == [wanted]


def test_with_no_kind_given_entries_of_every_kind_are_found():
    entries = mulligan.Entries()
    plain, rule = entries.add("red door"), entries.add("red gate", kind="rule")
    assert entries.latest() == entries.nearest("red", 9) == [rule, plain]
    entries.remove(rule)
    tip = entries.add("red box", kind="tip")
    assert (entries.nearest("red", 9), entries.nearest("red", 9, "tip")) == ([tip, plain], [tip])
    assert entries.latest(kind="") == [plain]


class Halls(Doors):
    def start(self, task):
        scene, self.objective = super().start(task), "Get out."
        return scene


@pytest.mark.parametrize("arm", ["exprag", "memrl", "reasoningbank", "relevant", "expel"])
def test_tasks_with_one_objective_are_told_apart_by_their_openings(lab, arm):
    script = lambda r: keeper(r, lambda r: f"Mark {r['seed']}.\nAction: open red")  # noqa: E731
    stages = [{}, {"frozen": True, "overlap": True}]
    run = lab.run(script, Halls, **STREAM, stage=stages, memory=arm, window_tokens=90)
    origins = {entry.id: entry.origin for entry in entries_at(run, arm, 1) if entry.kind != "rule"}
    for episode in (episode for episode in run.episodes() if episode.frozen):
        assert any(episode.task in origins.get(id, "") for id in episode.recalled)


class Newest:
    def __init__(self, entries, fitted: bool):
        self.entries, self.fitted = entries, fitted

    def recall(self, episode):
        return self.entries.fitting(self.entries.latest()) if self.fitted else self.entries.latest()

    def remember(self, episode):
        self.entries.add(episode.task)


@pytest.mark.parametrize("fitted", [True, False])
def test_the_latest_is_said_to_be_last_only_where_it_is(lab, fitted):
    lab.run(in_turn("Action: open blue"), **own({"use": Newest, "fitted": fitted}))
    assert ("latest is last" in text_of(lab.requests[-2])) == fitted
    assert ("the latest last" in lab.reflections[-1]) == fitted


def test_a_memory_that_starts_from_a_file_gets_new_tasks_and_saves_all_that_it_met(cli, tmp_path):
    first = mulligan.run("oddhouse", **STREAM, arms="relevant", tasks=9, out=tmp_path / "a")
    cli("lessons", "a", "--out", "a.toml")
    cli("run", "oddhouse", "--protocol=stream", "--tasks=9", "--initial-memory=a.toml", "--out=b")
    cli("lessons", "b", "--arm", "relevant", "--out", "b.toml")
    before, after = (read_memory(tmp_path / name) for name in ("a.toml", "b.toml"))
    assert (len(before.tasks), len(after.tasks), after.worlds) == (9, 18, [1])
    assert before.entries[0].text in [entry.text for entry in after.entries]
    assert next(mulligan.load(tmp_path / "b").episodes(arm="relevant")).lessons != []
    cli("verify", "b")
    both = dict.fromkeys(["initial_memory", "frozen_memory"], tmp_path / "a.toml")
    with pytest.raises(mulligan.InputError, match="not both"):
        mulligan.run("oddhouse", **STREAM, **both)
    with pytest.raises(mulligan.InputError, match="No arm has a memory that can take"):
        mulligan.run(first.settings["envs"], initial_memory=tmp_path / "a.toml")


@pytest.mark.parametrize("ranker", [None, "text", "embeddings", "recency", "random"])
def test_rankers(lab, ranker):
    settings = {
        "memory": {"use": "relevant", "count": 1},
        "stage": [{}, {"passes": 3, "frozen": True, "overlap": True}],
    }
    embedding = {"embedding_model": "e"} if ranker == "embeddings" else {}
    script = lambda request: keeper(request, learner)  # noqa: E731
    run = lab.run(script, **STREAM, **settings, **embedding, ranker=ranker, arms="relevant")
    test = [episode for episode in run.episodes() if episode.frozen]
    assert all(episode.won for episode in test) == (ranker not in ("recency", "random"))
    assert (len({episode.lessons[0] for episode in test}) == 1) == (ranker == "recency")
    assert any("ranked by full text" in note for note in run.notes) == (ranker is None)
    assert any("input" in request for request in lab.requests) == (ranker == "embeddings")


class Embedder:
    def __init__(self, embed):
        self.embed = embed

    def recall(self, episode):
        texts = [*(f"text {n}" for n in range(40)), episode.objective]
        return [
            str(self.embed(texts)[-1] == vectors({"input": texts}).body["data"][0]["embedding"])
        ]

    def remember(self, episode):
        pass


def test_embeddings_are_metered_and_each_text_is_paid_for_once(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-chat-key")
    faults = in_turn(error(503, "busy"), Response(200, {"data": []}), None)
    with Endpoint(lambda request: faults(request) or vectors(request)) as server:
        embedding = {"embedding_model": "e", "embedding_base_url": server.url}
        run = lab.run(**own(Embedder), **embedding, prices={"e": [1e6, 0]})
        assert exported(lab.resume(run, arm={"own": {"memory": Embedder}})) == exported(run)
    assert [len(request["input"]) for request in server.requests] == [32, 32, 32, 9, 1, 1, 1]
    assert (set(server.keys), {e.lessons[0] for e in run.episodes()}) == ({"Bearer none"}, {"True"})
    tokens = sum(vectors(request).body["usage"]["prompt_tokens"] for request in server.requests[2:])
    paid = run.report()["tokens"]["by_role"]["embedding"]
    assert (paid["calls"], paid["input_at_least"], paid["cost_at_least"]) == (6, tokens, tokens)


@pytest.fixture
def minilm():
    hub = pytest.importorskip("huggingface_hub")
    file = hub.try_to_load_from_cache("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    if not isinstance(file, str):
        pytest.skip("needs Xenova/all-MiniLM-L6-v2 in the Hugging Face cache")
    return Path(file).parents[1]


def test_a_local_model_finds_a_lesson_that_shares_no_word(lab, tmp_path, minilm):
    texts = ["Milk, cheese, butter.", "Wine cask underground basement.", "Hay, cows, farm stable."]
    (saved := tmp_path / "m.toml").write_text("".join(f'[[entry]]\ntext = "{t}"\n' for t in texts))
    run = lab.run(
        tasks="barn,cellar,dairy",
        trials=1,
        memory={"use": "relevant", "count": 1},
        frozen_memory=saved,
        embedding_model=f"local:{minilm}",
    )
    assert [episode.lessons for episode in run.episodes()] == [[text] for text in texts[::-1]]
    assert run.report()["tokens"]["by_role"]["embedding"]["total"] > 0


def test_a_local_model_is_run_as_its_own_files_say(lab, tmp_path, minilm):
    def vector(text, **configs):
        folder = tmp_path / f"model-{len(list(tmp_path.glob('model-*')))}"
        (folder / "1_Pooling").mkdir(parents=True)
        for name in ("onnx", "tokenizer.json"):
            (folder / name).symlink_to(minilm / name)
        for name, config in configs.items():
            (folder / f"{name}.json").write_text(json.dumps(config))
        (saved := folder / "m.toml").write_text(
            f'[[entry]]\ntext = "{text}"\n[[entry]]\ntext = "x"'
        )
        own = {"memory": {"use": "relevant", "count": 1}, "frozen_memory": saved}
        run = lab.run(tasks=1, trials=1, **own, embedding_model=f"local:{folder}")
        [line] = (
            line
            for x in run.exchanges(next(run.episodes()))
            for asked, line in zip(x.request["messages"], x.reply.text.split("\n"), strict=False)
            if x.role == "embedding" and asked["content"].endswith(text)
        )
        return line

    plain = vector("red door")
    assert vector("red door and more", sentence_bert_config={"max_seq_length": 4}) == plain
    assert vector("door", config_sentence_transformers={"prompts": {"passage": "red "}}) == plain
    assert vector("red door", **{"1_Pooling/config": {"pooling_mode_mean_tokens": True}}) == plain
    assert vector("red door", **{"1_Pooling/config": {"pooling_mode_cls_token": True}}) != plain


class Talker:
    def __init__(self, size: int):
        self.size = size

    def recall(self, episode):
        return [letter * self.size for letter in "abc"]

    def remember(self, episode):
        pass


@pytest.mark.parametrize(("size", "sizes"), [(30, [30, 30, 30]), (150, [150, 150]), (999, [299])])
def test_one_budget_holds_for_any_memory_in_a_stream(lab, size, sizes):
    episode = lab.once(learner, **own({"use": Talker, "size": size}), window_tokens=100)
    assert [len(lesson) for lesson in episode.lessons] == sizes
    assert episode.dropped == size - sum(math.ceil(kept / 3) for kept in sizes)
    assert any("dropped some" in note for note in lab.last.report()["notes"]) == (size > 30)


@pytest.mark.parametrize(("context", "kept"), [(None, 3), (128_000, 3), (32_000, 1)])
def test_without_window_tokens_only_the_context_limits_a_recall(lab, context, kept):
    episode = lab.once(learner, **own({"use": Talker, "size": 30_000}), context=context)
    assert (len(episode.lessons), episode.dropped) == (kept, (3 - kept) * 10_000)


@pytest.mark.parametrize(
    ("feedback", "opinion", "told"),
    [
        ("env", "", (True, False, "won", 1)),
        ("none", "", (False, False, None, 0)),
        ("model", '{"won": false}', (False, True, "lost", 0)),
        ("model", "Hard to say.", (False, False, None, 0)),
    ],
)
def test_what_a_memory_is_told_of_the_result(lab, feedback, opinion, told):
    seen = []

    class Listener:
        def recall(self, episode):
            return []

        def remember(self, episode):
            seen.append((episode.won, episode.failed, episode.outcome, episode.steps[-1].reward))

    script = lambda request: opinion if form_of(request) else "Action: open red"  # noqa: E731
    episode = lab.once(script, **own(Listener), feedback=feedback)
    assert (seen, episode.won, bool(episode.lesson)) == ([told], True, feedback != "env")
    assert not any("<verdict>" in text_of(r) for r in lab.requests if form_of(r))
    assert not any(
        "attempt succeeded." in text and "not told" not in text for text in lab.reflections
    )
    memory = lab.last.report()["arms"]["own"]["memory"]
    assert (memory["bad_replies"], memory["judged_rightly"]) == (
        int(opinion == "Hard to say."),
        0 if "false" in opinion else None,
    )
