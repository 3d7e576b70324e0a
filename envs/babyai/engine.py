"""One BabyAI level as Minigrid plays it, kept quiet and out of its endless loops."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium
from minigrid.envs.babyai.core import roomgrid_level, verifier
from minigrid.utils.baby_ai_bot import BabyAIBot, DisappearedBoxError

from mulligan.envs.babyai.words import COMMANDS, Sight, Thing
from mulligan.envs.base import short_hash
from mulligan.inputs import InputError, unknown

# The generator prints each layout that it rejects. Redirecting stdout would hit other threads too.
roomgrid_level.print = lambda *_: None

# Limits are counts and not seconds, so that every machine gives up at the same point.
_MOST_DRAWS = 100_000  # Of random numbers for a layout.
_MOST_SUBGOALS = 200  # That the bot may take up before one move.
_NEXT_SEED = 10**9  # Beyond every task's own.

_IDS = {id.split("-")[1]: id for id in gymnasium.registry if id.startswith("BabyAI-")}


class _Endless(Exception):
    pass


def level_names(asked: Sequence[str]) -> list[str]:
    """Each may be in any letter case, or be a whole id such as BabyAI-GoToLocal-v0."""
    if verifier.use_done_actions:
        raise InputError("BABYAI_DONE_ACTIONS is set, under which no level can be won. Unset it.")
    if not asked:
        raise InputError("The babyai option levels is empty. Name some, or give levels=all.")
    known = {name.lower(): [name] for name in _IDS} | {"all": list(_IDS)}
    names = set()
    for name in (part.strip() for item in asked for part in item.split(",")):
        bare = re.sub(r"(?i)^babyai-|-v\d+$", "", name)
        if bare.lower() not in known:
            raise unknown("level", bare, _IDS)
        names.update(known[bare.lower()])
    return sorted(names)


class Level:
    def __init__(self, name: str, seed: int) -> None:
        layouts = (_generate(name, tried) for tried in itertools.count(seed, _NEXT_SEED))
        self._env = next(filter(None, layouts))
        self.mission: str = self._env.mission
        self.step_limit: int = self._env.max_steps
        self.won = self.lost = self.out_of_steps = False
        self.score = 0.0

    def play(self, command: str) -> None:
        _, reward, ended, truncated, _ = self._env.step(COMMANDS.index(command))
        self.score, self.out_of_steps = float(reward), bool(truncated)
        self.won, self.lost = ended and self.score > 0, ended and self.score <= 0

    def sight(self) -> Sight:
        """The squares that Minigrid's own observation shows."""
        grid, visible = self._env.gen_obs_grid()
        middle, last = grid.width // 2, grid.height - 1
        things = {
            (last - y, x - middle): _thing(cell)
            for x, y in itertools.product(range(grid.width), range(grid.height))
            if visible[x, y] and (cell := grid.get(x, y))
        }
        held = things.pop((0, 0), None)
        return Sight(("east", "south", "west", "north")[self._env.agent_dir], things, held)

    @property
    def state(self) -> str:
        env = self._env
        held = env.carrying and env.carrying.encode()
        rest = [*map(int, env.agent_pos), int(env.agent_dir), held, *_parts_done(env.instrs)]
        return short_hash(env.grid.encode().tobytes() + repr(rest).encode())

    def played_by_the_bot(self) -> list[str] | None:
        """Its commands, if they win."""
        bot, commands = BabyAIBot(self._env), []
        with contextlib.suppress(AssertionError, DisappearedBoxError, _Endless):
            while not (self.won or self.lost or self.out_of_steps):
                bot.stack = _Subgoals(bot.stack)
                if (action := bot.replan()) == self._env.actions.done:
                    break
                commands.append(COMMANDS[action])
                self.play(commands[-1])
        return commands if self.won else None


class _Subgoals(list[Any]):
    """Where a key is locked away, the bot can plan for ever without making a move."""

    left = _MOST_SUBGOALS

    def append(self, subgoal: Any) -> None:
        self.left -= 1
        if self.left < 0:
            raise _Endless
        super().append(subgoal)


def _generate(name: str, seed: int) -> Any:
    """None if a room is so full that Minigrid would look for ever for a place to start in it."""
    env: Any = gymnasium.make(_IDS[name], disable_env_checker=True).unwrapped
    draw, draws = env._rand_int, itertools.count()

    def counted(low: int, high: int) -> Any:
        if next(draws) > _MOST_DRAWS:
            raise _Endless
        return draw(low, high)

    env._rand_int = counted
    with contextlib.suppress(_Endless):
        env.reset(seed=seed)
        return env
    return None


def _thing(cell: Any) -> Thing:
    if cell.type != "door":
        return Thing(cell.type, cell.color)
    door = "open" if cell.is_open else "locked" if cell.is_locked else "closed"
    return Thing(cell.type, cell.color, door)


def _parts_done(mission: Any) -> Iterator[bool]:
    if isinstance(mission, verifier.SeqInstr):
        yield from (mission.a_done == "success", mission.b_done == "success")
        yield from itertools.chain(_parts_done(mission.instr_a), _parts_done(mission.instr_b))
