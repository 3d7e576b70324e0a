"""GEM and TextArena, against the real games played in this process with the same seeds."""

import copy
import importlib.util
import itertools
import logging
import random
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mulligan
from mulligan import InputError
from mulligan.envs.registry import make_env

pytestmark = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ["gem", "textarena"])), reason="needs both extras"
)

HANOI = ["A C", "A B", "C B", "A C", "B A", "B C", "A C"]


def real(name, seed=0):
    """The game itself, reset."""
    collection, _, id = name.partition(":")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logging, "basicConfig", lambda **how: None)
        game = importlib.import_module(collection).make(id)
    game.reset(seed=seed) if collection == "gem" else game.reset(num_players=1, seed=seed)
    return game


def their_end(name, moves):
    """How many of the moves the real game takes, its rewards' sum, and its last words."""
    game, total = real(name), 0
    for count, move in enumerate(moves, 1):
        if name.startswith("gem"):
            text, reward, done, *_ = game.step(move)
            total += reward
        elif done := game.step(move)[0]:
            rewards, about = game.close()
            total, text = rewards[0], about[0]["reason"]
        if done:
            return count, total, text
    raise AssertionError("The game did not end.")


def spaced(*values):
    return " ".join(map(str, values))


def number(game):
    secret = game.game_number
    wrong = sorted({*range(1, game.max_number + 1)} - {secret}, key=lambda n: abs(n - secret))
    return [secret], wrong[: game.max_turns + hasattr(game, "state")][::-1]


def code(secret, colours):
    others = (c for c in itertools.permutations(range(1, colours + 1), len(secret)))
    return [spaced(*secret)], [spaced(*c) for c in others if [*c] != [*secret]][:30]


def sudoku(board, solution):
    cells = itertools.product(range(len(board)), repeat=2)
    moves = [spaced(r + 1, c + 1, solution[r][c]) for r, c in cells if not board[r][c]]
    return moves, moves[:-1] + moves[:1] * 20


# For each game, from its own secret: the moves of a perfect player and of a near one.
PLAYERS = {
    "gem:game:GuessTheNumber-v0-easy": number,
    "gem:game:Mastermind-v0-easy": lambda game: code(game.game_code, game.num_numbers),
    "gem:game:Sudoku-v0-easy": lambda game: sudoku(game.board, game.full_grid),
    # It wins on the last turn. The other ends with two disks of three in place.
    "gem:game:TowerofHanoi-v0-easy": lambda game: (["B A"] * 3 + HANOI, HANOI[:6] + ["B A"] * 4),
    "gem:game:Sokoban-v0-easy": lambda game: (shortest(game), shortest(game)[:-1] + ["up"] * 20),
    "gem:rg:chain_sum": lambda game: ([game.data["answer"]], [game.data["answer"] + "1"]),
    "textarena:GuessTheNumber-v0": number,
    "textarena:Mastermind-v0": lambda game: code(game.state.game_state["secret_code"], 6),
    "textarena:Sudoku-v0-very-easy": lambda game: sudoku(game.game_board, game.full_grid),
    # An invalid move before each valid one is forgiven, and costs none of its 14 turns.
    "textarena:TowerOfHanoi-v0": lambda game: (
        [move for valid in ["A B", "B A"] * 4 + HANOI for move in ("x", valid)],
        HANOI[:6] + ["A B", "B A"] * 5,
    ),
    "textarena:ThreeCardMonte-v0": lambda game: ([game.ball_pos], [(game.ball_pos + 1) % 3]),
    "textarena:Cryptarithm-v0": lambda game: (
        [*map(spaced, "SENDMORY", "95671082")],
        [*map(spaced, "SENDMORY", "95671083")],
    ),
}


def shortest(game):
    """A search of Sokoban, on copies of the game."""
    queue, seen = [(game, [])], set()
    for before, moves in queue:
        for move in ("up", "down", "left", "right"):
            after = copy.deepcopy(before)
            _, reward, done, truncated, info = after.step(rf"\boxed{{{move}}}")
            if done and not truncated and reward == 1:
                return [*moves, move]
            if not done and info["suffix"] not in seen:
                seen.add(info["suffix"])
                queue.append((after, [*moves, move]))
    raise AssertionError("It has no solution.")


def formed(name, moves):
    return [rf"\boxed{{{move}}}" if name.startswith("gem") else f"[{move}]" for move in moves]


@pytest.mark.parametrize("name", PLAYERS)
def test_our_verdict_is_theirs(lab, name):
    perfect, near = PLAYERS[name](real(name))
    players = {"perfect": perfect, "near": near, "hopeless": ["pass"] * 2}
    players = {player: formed(name, moves) for player, moves in players.items()}

    def script(request):
        played = sum(message["role"] == "assistant" for message in request["messages"])
        return f"Let me see. I play {players[request['model']][played]}."

    arms = {player: {"model": player} for player in players}
    run = lab.run(script, name, tasks=1, trials=1, strict=True, arm=arms, arms=[*arms])
    assert run.stopped is None
    for player, moves in players.items():
        [episode], (count, total, _) = run.episodes(arm=player), their_end(name, moves)
        assert [step.action for step in episode.steps] == moves[:count]
        assert episode.won == (player == "perfect")
        assert episode.steps[-1].score == (None if isinstance(total, str) else pytest.approx(total))


def last_step(name, moves, **options):
    with make_env(name, options) as env:
        env.reset()
        *_, last = map(env.step, moves)
    return last


def test_options_reach_the_game():
    assert last_step("textarena:Countdown-v0", ["[0 1 *]"], numbers=[5, 4], target=20)[4]["won"]
    assert last_step("gem:game:TowerofHanoi-v0-easy", ["A B"], max_turns=1)[2:4] == (False, True)


def test_a_reward_of_1_for_running_out_of_turns_is_no_win():
    """Slitherlink pays for the share of its clues that are met, with or without a loop."""
    cross, options = ["h 1 0", "h 1 1", "v 0 1", "v 1 1"], {"rows": 2, "cols": 2, "max_turns": 3}
    *_, truncated, info = last_step("textarena:Slitherlink-v0", cross, **options)
    assert (info["score"], info["won"], truncated) == (1, False, True)


def test_a_loss_does_not_give_the_secret_away():
    game = real(name := "textarena:GuessTheNumber-v0")
    moves = formed(name, number(game)[1])
    assert f"Target: {game.game_number}" in their_end(name, moves)[2]
    text, _, terminated, truncated, _ = last_step(name, moves)
    assert (terminated, truncated, re.findall(r"\d", text)) == (False, True, [])


def test_what_a_player_sees():
    text = last_step("gem:game:TowerofHanoi-v0-easy", [r"\boxed{\text{A C}}", "A B"])[0]
    assert "A: [3]\nB: [2]\nC: [1]" in text
    text = last_step("textarena:GuessTheNumber-v0", ["[1]", "[20]"])[0]
    assert text == "The target number is lower."


@pytest.mark.parametrize("name", ["gem:game:Game2048-v0-hard", "textarena:2048-v0"])
def test_games_played_at_once_keep_their_own_chance(name):
    def play(task):
        with make_env(name) as env:
            first, _ = env.reset(options={"task": task})
            return [first, *(env.step(move)[0] for move in ["left", "down", "right", "up"] * 5)]

    tasks = [f"seed-0000{number}" for number in range(6)]
    before = random.getstate(), np.random.get_state()[1].tolist()
    serial = [*map(play, tasks)]
    with ThreadPoolExecutor(6) as pool:
        assert [*pool.map(play, tasks)] == serial
    assert len(set(map(tuple, serial))) == 6
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("textarena:TicTacToe-v0", {}, "not a one-player game"),
        ("textarena:Blackjack-v0", {}, "does not say whether that is a win"),
        ("textarena:TwentyQuestions-v0", {}, "a model of its own"),
        ("textarena:Sudoko-v0", {}, "Did you mean 'Sudoku-v0'"),
        ("gem:game:GuessTheNumber-v0", {}, "Did you mean 'game:GuessTheNumber-v0-"),
        ("gem:game:GuessTheNumber-v0-easy", {"max_turn": 3}, "Did you mean 'max_turns'"),
        ("gem:math:GSM8K", {}, "data set to download"),
        ("gem:rg:countdown", {}, "as Python code"),
        ("gem", {}, "mulligan envs gem"),
    ],
)
def test_what_is_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        mulligan.dry_run(name, options=options, model="m", base_url="http://127.0.0.1:9/v1")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"install .\.\[textarena\].*install .textarena>="):
        make_env("textarena:Sudoku-v0")


@pytest.mark.slow
def test_the_commands(cli):
    assert "textarena:ID" in cli("envs").stdout
    listed = cli("envs", "textarena").stdout
    assert ("textarena:Sudoku-v0\n" in listed, "Chess" in listed) == (True, False)
    assert "follows the contract" in cli("check", "textarena:GuessTheNumber-v0").stdout
