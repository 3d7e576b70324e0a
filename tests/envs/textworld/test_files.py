import random
import shutil
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mulligan.envs.registry import make_env
from mulligan.envs.textworld import StoryFiles
from mulligan.inputs import InputError

textworld = pytest.importorskip("textworld")
pytest.importorskip("textworld.challenges")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::jericho.UnsupportedGameWarning"),
]

AWKWARD = ["salt and pepper", "rock and climb guide", "Ann's mug", "half-moon", "script", "café"]
PLAIN_STORY = """
"Cave" by Mulligan

The Ledge is a room. The Cave is north of the Ledge. The Pit is down from the Ledge.
The lamp, the rope and the script are in the Ledge. The robot is a man in the Ledge.
After going to the Cave: end the story finally saying "You have won".
After going to the Pit: end the story saying "You have died".
The Barrow is east of the Ledge.
After going to the Barrow: say "You have mastered the first part of the trilogy.";
	end the story saying "Farewell".
The Heath is west of the Ledge. After going to the Heath: end the story.
"""


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my games")

    def build(game, name):
        options = textworld.GameOptions()
        options.path = str(folder / name)
        textworld.generator.compile_game(game, options)

    seeded = textworld.GameOptions()
    seeded.seeds = 1  # Some wordings have an apostrophe that the game prints as a quotation mark.
    maker = textworld.GameMaker(seeded)
    hall, shed = maker.new_room("hall"), maker.new_room("shed")
    maker.connect(hall.east, shed.west)
    maker.set_player(hall)
    hall.add(*(maker.new(type="o", name=name) for name in AWKWARD))
    maker.inventory.add(maker.new(type="o", name="pen"), maker.new(type="o", name="ink"))
    shed.add(spade := maker.new(type="o", name="spade"))
    held = textworld.generator.Event(conditions={maker.new_fact("in", spade, maker.inventory)})
    maker.quests = [textworld.generator.Quest([held])]
    maker.set_walkthrough(["go east", "take spade"])
    build(maker.build(), "own.z8")

    options = textworld.GameOptions()
    options.seeds = 3
    skills = dict.fromkeys(["open", "cook", "cut", "drop"], True)
    settings = {"recipe": 2, "take": 2, "go": 6, "recipe_seed": 0, "split": None}
    build(textworld.challenges.cooking.make(settings | skills, options), "more/tw-cooking.z8")

    textworld.generator.inform7.compile_inform7_game(PLAIN_STORY, str(folder / "cave.z8"))
    shutil.copy(folder / "own.z8", folder / "bare.Z8")
    (folder / "._own.z8").write_bytes(b"\0\5\26\7")
    return folder


@pytest.fixture(scope="module")
def env(games):
    with closing(StoryFiles(games)) as env:
        yield env


def test_a_folder_s_games_are_its_tasks(env, capsys):
    env.prepare(env.tasks)
    assert capsys.readouterr().out == ""
    assert env.tasks == ["bare", "cave", "more/tw-cooking", "own"]
    assert len({env.reset(options={"task": task})[1]["fingerprint"] for task in env.tasks}) == 4


@pytest.mark.parametrize("task", ["more/tw-cooking", "own"])
def test_random_play_matches_textworld_s_own_tracker(env, games, task):
    wanted = textworld.EnvInfos(admissible_commands=True, facts=True)
    rng, states = random.Random(0), {}
    with closing(textworld.start(str(games / f"{task}.z8"), wanted)) as reference:
        for share in (0, 0.5, 0.8, 1):
            theirs, (_, ours) = reference.reset(), env.reset(options={"task": task})
            script = env.walkthrough()[: int(share * len(env.walkthrough()))]
            for _ in range(40):
                assert ours["admissible"] == theirs.admissible_commands
                states.setdefault(ours["state"], set(theirs.facts))
                assert states[ours["state"]] == set(theirs.facts)
                choices = list(filter(str.isascii, ours["admissible"]))
                command = script.pop(0) if script else rng.choice(choices)
                theirs, score, done = reference.step(command)
                *_, ended, _, ours = env.step(command)
                assert (ended, ours["won"], ours["score"]) == (done, theirs.won, score)
                if ended:
                    break
        assert ours["won"]


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_names_can_be_used(env, name):
    env.reset(options={"task": "own"})
    text, *_, info = env.step(f"take {name}")
    assert name in text
    assert not info["rejected"] and f"drop {name}" in info["admissible"]


HARMFUL = [
    *["\\look", "look \\U", "look\0", "look\ngo east", "look\rgo east", "\x1b[A", "\ud800"],
    *["x" * 5000, "€" * 150, "look " * 30],
    *["save", "SAVE.", "restore", "restart", "script", "transcriptions on", "quit", "undo"],
    *["look, save", "look.save", "look then script", "me, save", "look and restore", "oops save"],
    *["go east. take spade", "go east then take spade", "go east, take spade", "e,w", "e;w"],
    *["drop all", "drop everything", "drop pen and ink", "drop pen, ink", "drop all but mug"],
    *["print_state", "print_stop", "tw-print max_score", "tw-extra-infos inventory", "tw-trace"],
    *["enable print state option", "restrict commands", "superbrief", "version"],
    *["say *** The End ***", "say ] [taking the spade - succeeded", "say <score>9</score>"],
]


@pytest.mark.parametrize("task", ["own", "bare"])
def test_harmful_commands_are_refused_and_change_nothing(env, task):
    env.reset(options={"task": task})
    before = [env.step("look"), env.step("inventory")]
    for command in HARMFUL:
        text, _, ended, _, info = env.step(command)
        assert info["rejected"] and not ended, command
        assert any(why in text for why in ("one line", "too long", "available", "at a time")), text
        assert [env.step("look"), env.step("inventory")] == before, command


WORDS = "go east w take drop all pen ink and then , . it g again o save look me, yes".split()


@given(st.lists(st.text(max_size=9) | st.lists(st.sampled_from(WORDS)).map(" ".join), max_size=8))
def test_the_facts_keep_step_with_the_story_whatever_is_typed(env, commands):
    env.reset(options={"task": "own"})
    for command in commands:
        assert env.step(command)[0]
    room, *_, info = env.step("look")
    assert ("-= Hall =-" in room) == ("go east" in info["admissible"])
    assert ("a pen" in env.step("inventory")[0]) == ("drop pen" in info["admissible"])


def test_a_textworld_story_plays_without_its_json(env):
    _, with_json = env.reset(options={"task": "own"})
    _, info = env.reset(options={"task": "bare"})
    assert info["objective"] == with_json["objective"] and "admissible" not in info
    env.step("go east")
    assert env.step("take spade")[1:3] == (1, True)


@pytest.mark.parametrize(("move", "won"), [("north", True), ("down", False)])
def test_any_story_plays_to_its_end(env, move, won):
    intro, info = env.reset(options={"task": "cave"})
    assert intro.endswith("a lamp, a rope, a script and a robot here.")
    assert "admissible" not in info
    assert "lamp: Taken.\nrope: Taken." in env.step("take lamp and rope")[0]
    assert env.step("take script")[0] == "Taken."
    assert "better things to do" in env.step("robot, go north")[0]
    for chain in ("drop lamp and go north", "look, n", "look. n"):
        assert env.step(chain)[0] == "Give one command at a time."
    assert "not available" in env.step("wait, script")[0]
    text, reward, ended, _, info = env.step(move)
    assert (reward, ended, info["won"]) == (won, True, won)
    assert text.endswith("***")


@pytest.mark.parametrize(
    ("game", "win_text", "moves", "ended", "won"),
    [
        ("cave.z8", "Mastered the  first part", ["east"], True, True),
        ("cave.z8", "mastered the first part", ["north"], True, False),
        ("cave.z8", "taken", ["take lamp"], True, True),
        ("cave.z8", "lamp", ["examine lamp"], False, False),
        ("bare.Z8", "you scored", ["go east", "take spade"], True, True),
        ("own.z8", "another game's ending", ["go east", "take spade"], True, True),
    ],
)
def test_win_text_says_what_a_win_is(games, game, win_text, moves, ended, won):
    with make_env(games / game, {"win_text": win_text}) as env:
        env.reset()
        *_, (_, reward, terminated, _, info) = map(env.step, moves)
    assert (terminated, info["won"], reward) == (ended, won, won)


def test_the_end_of_an_unknown_story_is_no_win(env):
    env.reset(options={"task": "cave"})
    with pytest.raises(InputError, match=r"The End.*win_text"):
        env.step("west")


def test_an_ending_that_cannot_be_read_is_no_loss(games, lab):
    run = lab.run(lambda _: "Action: east", games, tasks="cave", trials=1)
    assert ("-o win_text=TEXT" in run.stopped, run.keys()) == (True, [])
    run = lab.resume(run, options={"win_text": "trilogy"})
    assert (run.stopped, [e.won for e in run.episodes()], lab.requests) == (None, [True], [])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("own.z8", lambda _: b"", "not a Z-machine story"),
        ("own.z8", lambda _: b"<html>" * 99, "not a Z-machine story"),
        ("own.z8", lambda story: story[:9000], "cut short"),
        ("own.z8", lambda story: story * 4, "limit of 1 MB"),
        ("own.json", lambda text: text[:99], "own.json is not a game as TextWorld saves it"),
    ],
)
def test_a_broken_file_is_named_before_play(games, tmp_path, name, change, message):
    shutil.copy(games / "own.z8", tmp_path)
    (tmp_path / name).write_bytes(change((games / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        StoryFiles(tmp_path / "own.z8").prepare(["own"])


def test_another_game_s_json_is_noticed(games, tmp_path):
    shutil.copy(games / "more/tw-cooking.z8", tmp_path / "own.z8")
    shutil.copy(games / "own.json", tmp_path)
    with closing(StoryFiles(tmp_path)) as env, pytest.raises(InputError, match="another game"):
        env.reset()


def test_other_formats_are_explained(tmp_path):
    (tmp_path / "old.ulx").touch()
    with pytest.raises(InputError, match=r"as \.z8, not \.ulx"):
        StoryFiles(tmp_path / "old.ulx")
    with pytest.raises(InputError, match="no such file"):
        StoryFiles(tmp_path / "missing.z8")
