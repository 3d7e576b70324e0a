"""`why` sorts a stream's losses, and a report lists the secrets that an arm kept breaking."""

import json
import re
import shlex
from collections import Counter

import pytest
from endpoint import text_of
from faulty import KEYS, Sound, faults, part

import mulligan
from mulligan import InputError

METALS = part("Metals")


def stream(tmp_path, env=METALS, **settings):
    settings = {"protocol": "stream", "tasks": 16, "admissible": "shown"} | settings
    return mulligan.run(env, **settings, out=tmp_path / "run")


def tried(found):
    return {cause: n for cause, n in found["losses"].items() if n and cause != "first_contact"}


@pytest.mark.parametrize("env", ["oddhouse", "exam:procedure", "exam:advice", METALS])
def test_each_planted_fault_is_named(tmp_path, env):
    run = stream(
        tmp_path, env, tasks=24 if env == METALS else 14, arm=faults(), arms=list(faults())
    )
    for fault in faults():
        found = run.why(arm=fault, sample=5)
        assert found["total"] == sum(not e.solved for e in run.episodes(arm=fault))
        assert (found["sampled"], found["losses"][fault] >= 4) == (5, True)
        low, high = found["intervals"][fault]
        assert low < found["shares"][fault] <= high <= 1 - found["shares"]["first_contact"]
        assert sum(found["shares"].values()) == pytest.approx(1)


@pytest.mark.parametrize("env", ["exam:noise", "exam:change", "exam:generalise", METALS])
def test_a_sound_memory_loses_only_first_contacts_which_cost_nothing(tmp_path, env):
    run = stream(tmp_path, env, memory=part("Sound"))
    found = run.why()
    assert found["losses"]["first_contact"] == found["total"] > 0
    assert "none is the memory's fault" in found["finding"]
    assert list(run.forks()) == []


@pytest.mark.parametrize("how", [{}, {"batch": 4}, {"trials": 2}, {"stage": [{"frozen": True}]}])
def test_a_first_contact_is_what_no_episode_shown_had_ruled_out(tmp_path, how):
    run = stream(tmp_path, memory=part("NeverRecalls"), **how)
    size, episodes = how.get("batch", 1), list(run.episodes())

    def is_first(lost):
        turn = (lost.position - 1) // size, lost.trial
        shown = [e for e in episodes if ((e.position - 1) // size, e.trial) < turn and not e.frozen]
        same = [e for e in shown if e.secrets == lost.secrets]
        return not any(e.won or e.steps[0].action == lost.steps[0].action for e in same)

    expected = sum(is_first(episode) for episode in episodes if not episode.won)
    assert run.why(sample=0)["losses"]["first_contact"] == expected


def test_a_secret_that_has_changed_is_new(tmp_path):
    stages = [{"tasks": 30}, {"tasks": 6, "options": {"changed": 12}}]
    run = stream(tmp_path, "oddhouse", arms="ideal", stage=stages)
    assert sum(not e.won for e in run.episodes() if e.stage == 2) > 3
    assert tried(run.why()) == {}


class Evicts(Sound):
    def recall(self, episode):
        return []

    def remember(self, episode):
        for entry in self.entries:
            self.entries.remove(entry)
        self.entries.add("Nothing to say.")


class Merges(Evicts):
    """What it learnt ends up in an entry that another episode wrote."""

    def remember(self, episode):
        old = list(self.entries)
        self.entries.add(" ".join([*map(str, old), episode.steps[0].observation]))
        for entry in old:
            self.entries.remove(entry)


class Joins(Sound):
    def recall(self, episode):
        return ["\n".join(map(str, self.entries)), "Look before you leap."]


@pytest.mark.parametrize(
    ("memory", "cause"),
    [(Evicts, "not_written"), (Merges, "not_recalled"), (Joins, "drowned"), ("window", "unknown")],
)
def test_entries_are_followed_however_they_are_kept(tmp_path, memory, cause):
    arms = {"arms": "no-memory"} if memory == "window" else {"memory": memory}
    run = stream(tmp_path, actor=part("Reader"), **arms)
    found = run.why(**{} if memory == "window" else arms)
    assert Counter(tried(found)).most_common(1)[0] == (
        cause,
        pytest.approx(found["sampled"], abs=1),
    )


def test_a_slip_is_not_blamed_on_a_sound_memory(tmp_path):
    actor = {"use": part("Reader"), "overlooks": 0.1}
    found = stream(tmp_path, memory=part("Sound"), actor=actor, tasks=120).why()
    assert found["losses"]["unknown"] > found["sampled"] / 2 > 1


def test_an_env_need_not_say_which_secret_was_broken(tmp_path):
    run = stream(tmp_path, memory=part("NeverRecalls"), options={"says_which": False}, tasks=30)
    assert set(tried(run.why(sample=4))) == {"not_recalled"}


def test_what_a_saved_memory_holds_is_no_first_contact(tmp_path):
    secrets = {s for e in stream(tmp_path / "a").episodes() for s in e.secrets.values()}
    (tmp_path / "m.toml").write_text("".join(f'[[entry]]\ntext = "{s}"\n' for s in secrets))
    run = stream(tmp_path, memory=part("NeverRecalls"), frozen_memory=tmp_path / "m.toml", tasks=6)
    found = run.why()
    assert found["losses"]["not_recalled"] == found["total"] > 0


def locksmith(request):
    """It has a habit, and breaks it only for a lesson."""
    text = text_of(request)
    metal = re.findall(r"Open the (\w+) lock", text)[-1]
    told = [key for key in KEYS if f"{key} opens the {metal}" in text]
    left = [key for key in KEYS if f"{key} jams the {metal}" not in text]
    return f"Action: {(told or left)[0]}"


def test_the_cost_comes_first_and_a_budget_stops_it_with_no_share(lab, cli):
    settings = {"protocol": "stream", "trials": 1, "tasks": 12, "memory": part("NeverRecalls")}
    run = lab.run(locksmith, METALS, **settings)
    said = cli("why", run.folder, "--sample=3", "--dry-run").stderr
    assert "about 36 forks (at most 288)" in said and "about 36 calls" in said
    assert len(lab.requests) == 12
    stopped = run.why(sample=3, budget_calls=20)
    assert (stopped["losses"], len(lab.requests), run.report()["losses"]) == (None, 20, [])
    found = json.loads(cli("why", run.folder, "--sample=3", "--json").stdout)
    assert (tried(found), len(lab.requests)) == ({"not_recalled": 3}, 12 + 18)
    assert found == run.why(sample=3) and len(lab.requests) == 12 + 18
    assert run.report()["losses"][0].items() <= found.items()
    run.why(sample=4)
    assert len(lab.requests) == 12 + 24
    said = cli("why", run.folder, "--sample=4").stdout
    advice, command = said.split("Not recalled: ")[1].splitlines()[1:3]
    assert "Change how entries are found" in advice
    assert "Held, and not given, entry" in cli(*shlex.split(command)[1:]).stdout


def test_a_model_that_cannot_vary_plays_each_test_once(lab):
    settings = {"protocol": "stream", "trials": 1, "tasks": 12, "memory": part("NeverRecalls")}
    run = lab.run(locksmith, METALS, temperature=0, **settings)
    assert (tried(run.why(sample=3)), len(lab.requests)) == ({"not_recalled": 3}, 12 + 3)


def test_what_cannot_be_sorted_is_refused(tmp_path):
    run = stream(tmp_path, tasks=2)
    for asked, fix in [
        ({"sample": -1}, "--sample is a whole number"),
        ({"sample": 2, "position": 1}, "with no --task"),
        ({"as_arm": "told"}, "Drop --as"),
        ({"times": 0}, "--times is a whole number"),
        ({"arm": "relevnt"}, "relevant"),
        ({"trial": 2}, "no trial 2"),
    ]:
        with pytest.raises(InputError, match=fix):
            run.why(**asked)
    with pytest.raises(InputError, match="states secrets"):
        stream(tmp_path / "h", "household", tasks=1).why()


def test_a_report_lists_the_secrets_that_an_arm_kept_breaking(tmp_path, cli):
    run = stream(tmp_path, arms="no-memory,history", tasks=30)
    lost = [episode for episode in run.episodes(arm="no-memory") if not episode.won]
    secret, breaks = Counter(s for e in lost for s in e.secrets.values()).most_common(1)[0]
    forgetful, sound = (arm["secrets"]["kept_breaking"] for arm in run.report()["arms"].values())
    positions = [episode.position for episode in lost if secret in episode.secrets.values()]
    assert (sound, forgetful[0]["secret"], forgetful[0]["breaks"]) == ([], secret, breaks)
    assert [key["position"] for key in forgetful[0]["episodes"]] == positions
    assert secret in cli("report", run.folder).stdout
    said = cli("report", run.folder, "--full").stdout
    command = shlex.split(said.split("To open an episode: mulligan")[1].splitlines()[0])
    assert secret in said and f"broke a secret: {secret}" in cli(*command).stdout


def test_a_memory_s_entries_at_a_position(tmp_path):
    run = stream(tmp_path, memory=part("WritesNothing"), tasks=3, repeats=2)
    tasks = [episode.task for episode in run.episodes(repeat=2)]
    held = [
        [e.text[-len(tasks[0]) - 1 : -1] for e in run.entries("WritesNothing", at, repeat=2)]
        for at in (0, 2, None)
    ]
    assert held == [[], tasks[:2], tasks]
    for position in (-1, 4, "2"):
        with pytest.raises(InputError, match="has got to position 3"):
            run.entries("WritesNothing", position)


class KeepsOne(Sound):
    def remember(self, episode):
        for entry in self.entries:
            self.entries.remove(entry)
        super().remember(episode)


def test_an_entry_that_was_written_and_pushed_out_is_shown_as_removed(tmp_path, cli):
    run = stream(tmp_path, memory=KeepsOne, tasks=30)
    found = run.why(memory=KeepsOne)
    assert found["removed"] == found["losses"]["not_written"] > 3
    assert "Keep more" in found["advice"]["not_written"]
    assert f"(or not kept, in {found['removed']})" in found["finding"]
    position = found["examples"]["not_written"]["position"]
    [lost] = run.episodes(position=position)
    story = cli("show", run.folder, "--position", position, "--steps").stdout
    entries = story.partition("Removed, entry")[2]
    assert re.findall(r"the (\w+) lock", entries)[0] == lost.objective.split()[2]
    # The entry that took its place is about another metal, and so is not tried.
    tried = [text for fork in run.forks() if fork.position == position for text in fork.lessons]
    assert set(re.findall(r"the (\w+) lock", " ".join(tried))) == {lost.objective.split()[2]}


def test_removing_a_useless_entry_is_not_the_fault(tmp_path):
    found = stream(tmp_path, memory=Evicts).why(memory=Evicts)
    assert (found["removed"], found["losses"]["not_written"] > 0) == (0, True)
    assert "what the memory writes" in found["advice"]["not_written"]


def test_a_player_that_cannot_read_the_secrets_is_never_told_them(tmp_path):
    env = part("PlainMetals")
    with pytest.raises(InputError, match="cannot read the secrets"):
        stream(tmp_path, env, arms="told,no-memory")
    run = stream(tmp_path, env, memory=part("NeverRecalls"))
    lost = next(episode for episode in run.episodes() if not episode.won)
    for ask in (run.why, lambda: run.fork(lost, step=1, as_arm="told")):
        with pytest.raises(InputError, match="cannot read the secrets"):
            ask()
