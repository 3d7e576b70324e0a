from pathlib import Path

import pytest
from endpoint import completion, is_reflection, text_of, wander
from lab import DOORS, exported, learner, task_of

import mulligan

EXAMPLES = Path(__file__).parents[2] / "examples"


class Stubborn:
    def act(self, view):
        return "open red" if view.lessons else "knock"


class Impatient:
    def evaluate(self, episode):
        return mulligan.Verdict("won", "Looks fine to me.")


class Blunt:
    def reflect(self, episode):
        return f"{episode.steps[0].state} {episode.unmet} {episode.outcome}"


class Canned:
    def complete(self, request):
        text = learner({"messages": request.messages})
        return mulligan.Reply(text, mulligan.Usage(input=7, output=3))


def test_objects_and_classes_from_python(tmp_path):
    parts = {"actor": Stubborn(), "evaluator": Impatient, "reflector": Blunt}
    run = mulligan.run(DOORS, tasks="attic", trials=1, out=tmp_path / "r", **parts)
    with pytest.raises(mulligan.InputError, match="Pass it again"):
        mulligan.resume(run.folder, trials=2)
    first, second = mulligan.resume(run.folder, trials=2, **parts).episodes()
    assert (first.outcome, first.won, first.model) == ("stall", False, "Stubborn")
    assert (first.lesson, first.lesson_author, second.won) == ("None [] stall", "Blunt", True)


def test_a_model_of_your_own_is_metered(tmp_path):
    run = mulligan.run(DOORS, model=Canned(), out=tmp_path / "r")
    assert {episode.model for episode in run.episodes()} == {"Canned"}
    assert sum(s.tokens for roles in run.spend().values() for s in roles.values()) == 12 * 10


def test_a_model_of_your_own_cannot_be_swapped_on_resume(lab):
    with pytest.raises(mulligan.InputError, match="cannot change model"):
        lab.resume(lab.run(model=Canned()), model="other", trials=3)


class Silent:
    per_task = True

    def recall(self, episode):
        return []

    def remember(self, episode):
        pass


def test_a_memory_of_your_own_shares_trial_one_without_counting_it_twice(lab):
    lab.server.latency = 0.05
    run = lab.run(arm={"mine": {"memory": Silent}}, arms="mine,retry", trials=1)
    assert [arm["tokens"]["calls"] for arm in run.report()["arms"].values()] == [4, 4]
    assert {(e.arm, e.shared_from) for e in run.episodes()} == {("mine", "retry"), ("retry", None)}


def test_a_crash_in_your_actor_is_an_error_with_its_line(tmp_path):
    (file := tmp_path / "mine.py").write_text("class A:\n    def act(self, view):\n        1 / 0\n")
    run = mulligan.run(DOORS, actor=f"{file}:A", tasks="attic", out=tmp_path / "r")
    assert next(run.episodes()).reason == "ZeroDivisionError: division by zero (mine.py, line 3)"
    file.write_text("class A:\n    def act(self, view):\n        return 'open red'\n")
    assert next(mulligan.resume(run.folder).episodes()).won
    file.write_text("class A:\n    def act(self, view):\n        return 'knock'\n")
    with pytest.raises(mulligan.InputError, match=r"the source of .*mine\.py:A"):
        mulligan.resume(run.folder, tasks="barn")


def test_the_example_memory_learns_across_tasks_and_is_rebuilt_on_resume(lab):
    def script(request):
        text = text_of(request)
        if "rules that you keep" in text:
            return f"RULE after {text.split('LESSON-')[1][:4]}"
        return (
            "Action: open red"
            if "RULE" in text and not is_reflection(request)
            else learner(request)
        )

    def play(**settings):
        return lab.run(script, [EXAMPLES / "house_rules.toml", DOORS], batch=2, **settings)

    whole = play(workers=1)
    needed, arms = len(lab.requests), whole.report()["arms"]
    assert [arms[arm]["solved_by_trial"] for arm in arms] == [[0, 4], [2, 4]]
    assert sum(roles["memory"].calls for roles in whole.spend().values() if "memory" in roles) == 2
    stopped = play(budget_calls=needed - 3)
    assert exported(lab.resume(stopped, budget_calls=None)) == exported(whole)
    assert len(lab.requests) == 3


def test_the_example_that_compares_actors(lab):
    run = lab.run(wander, EXAMPLES / "actors.toml", tasks=1, trials=1, max_steps=2)
    roles = {e.arm: [x.role[0] for x in run.exchanges(e)] for e in run.episodes()}
    assert roles == {"react": [*"aa"], "plan": [*"aaa"], "plan-critique": [*"acaaa"]}


def test_the_example_where_a_lesson_mends_a_function(lab):
    def script(request):
        text = text_of(request)
        if is_reflection(request):
            return f"CAUSE: {'a failed test' if 'the left side was 7' in text else 'unknown'}"
        body = "x * 2" if "CAUSE: a failed test" in text else "x + 2"
        return f"Action:\n```python\ndef double(x):\n    return {body}\nassert double(5) == 10\n```"

    problem = (
        '{"task_id": "double", "prompt": "def double(x):\\n    \\"Twice x.\\"\\n", "entry_point": '
        '"double", "test": "def check(f):\\n    assert f(7) == 14\\n"}'
    )
    (data := lab.folder / "problems.jsonl").write_text(problem)
    run = lab.run(script, EXAMPLES / "code.toml", options={"data": data}, arms="reflexion")
    first, retry = run.episodes()
    assert [(e.won, e.correct) for e in (first, retry)] == [(False, False), (True, True)]
    submission, lesson = retry.lessons
    assert (first.lessons, lesson) == ([], "CAUSE: a failed test")
    assert first.steps[0].action in submission and "the left side was 7" in submission


def test_a_langchain_agent_gains_trials_and_lessons(lab):
    pytest.importorskip("langchain_openai")

    def script(request):
        if "tools" not in request:
            return learner(request)
        if request["messages"][-1]["role"] != "tool":
            call = {"name": "list_commands", "arguments": "{}"}
            return completion("", tool_calls=[{"id": "1", "type": "function", "function": call}])
        commands = request["messages"][-1]["content"].split("\n")
        return completion(commands[3 if "LESSON-attic" in str(request) else 1])

    run = lab.run(script, tasks="attic", actor=f"{EXAMPLES}/langchain_actor.py:LangChainActor")
    assert [episode.steps[0].action for episode in run.episodes()] == ["open blue", "open red"]
    assert run.report()["tokens"]["calls"] == len(lab.requests)


@pytest.mark.slow
def test_a_llamaindex_agent_gains_trials_lessons_and_resume(lab):
    pytest.importorskip("llama_index.core")

    def script(request):
        if is_reflection(request):
            return learner(request)
        if "open green" not in text_of(request):
            return "Thought: I need the list.\nAction: list_commands\nAction Input: {}"
        door = "red" if f"LESSON-{task_of(request)}" in text_of(request) else "blue"
        return f"Thought: I can answer.\nAnswer: open {door}"

    actor = f"{EXAMPLES}/llamaindex_actor.py:LlamaIndexActor"
    run = lab.resume(lab.run(script, tasks="attic", actor=actor, budget_calls=4), budget_calls=None)
    assert [episode.steps[0].action for episode in run.episodes()] == ["open blue", "open red"]
    assert len(lab.requests) == 1
