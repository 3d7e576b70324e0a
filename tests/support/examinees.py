"""Players of the exam that need no run: the learners, and some simple rules on the raw text."""

import random
import re
from collections import Counter, defaultdict

from mulligan.envs.exam import Exam
from mulligan.envs.ideal.defects import LACKING


def quoted(lead, text):
    found = re.search(rf'{lead} (".*?")\.', text)
    return tuple(re.findall(r'"(.+?)"', found[1])) if found else ()


class Learning:
    def __init__(self, instructions, lacks=None):
        self.learner = LACKING[lacks](Exam.theory(instructions))

    def plan(self, opening, rng):
        return self.learner.choose(self.learner.theory.questions(opening, self.learner.past), rng)

    def learn(self, opening, verdict):
        self.learner.learn(f"{opening}\n{verdict}")


class Table:
    """For each opening, the plays that were said to be right. `pick` chooses among those."""

    def __init__(self, pick):
        self.pick, self.seen = pick, defaultdict(list)

    def plan(self, opening, rng):
        return self.pick(self.seen[opening]) if self.seen[opening] else ()

    def learn(self, opening, verdict):
        won = quoted("You played", verdict) if "You have won" in verdict else ()
        if right := quoted("right play was", verdict) or won:
            self.seen[opening].append(right)


class Habit(Table):
    def __init__(self, move):
        super().__init__(lambda seen: ())
        self.move = move


RULES = {
    "guess": lambda: Habit(lambda listed, rng: rng.choice(listed)),
    "first command": lambda: Habit(lambda listed, rng: listed[0]),
    "last command": lambda: Habit(lambda listed, rng: listed[-1]),
    "shortest command": lambda: Habit(lambda listed, rng: min(listed, key=len)),
    "table": lambda: Table(lambda seen: seen[0]),
    "latest": lambda: Table(lambda seen: seen[-1]),
    "majority": lambda: Table(lambda seen: Counter(reversed(seen)).most_common(1)[0][0]),
}


def leads(env, name):
    """On each scored task, its win or loss less the floor."""
    lacks = name.removeprefix("lacks-") if name != "ideal" else None
    player, found = RULES[name]() if name in RULES else Learning(env.instructions, lacks), []
    move = getattr(player, "move", lambda listed, rng: rng.choice(listed))
    for task in env.tasks:
        opening, start = env.reset(options={"task": task})
        rng, info, over = random.Random(f"{start['fingerprint']} {task}"), start, False
        plan = list(quoted("usually holds, play", opening) or player.plan(opening, rng))
        while not over:
            verdict, _, over, _, info = env.step(
                plan.pop(0) if plan else move(info["admissible"], rng)
            )
        player.learn(opening, verdict)
        if start["task_type"] == "scored":
            found.append(info.get("correct", info["won"]) - start["floor"])
    return found
