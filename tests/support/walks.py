"""Small made-up episodes for the tests of graphs and the viewer."""

import json

from stored import store_run

from mulligan.agents.protocols import Reply, Usage
from mulligan.experiments.store.calls import Call
from mulligan.records import Episode, Step

MARKUP = "</template></script><img src=x onerror=alert(1)> \"q\" 's' \\N \\ &amp; {{7*7}} ]]> [b]"
FIRST_LESSON = "The cellar was empty. Next time go east."
SECOND_LESSON = "The cellar was empty. Take the gold unicorn from the attic."
PROMPTS = ["Rules\nfirst", f"Rules\nfirst\n\n{MARKUP} 🙂\nsecond"]


def walk(moves, **fields):
    """An episode that starts in the hall. Each move is `action>room`."""
    pairs = [move.split(">") for move in moves]
    steps = [Step(action, f"-= {room} =-\nA plain room.", state=room) for action, room in pairs]
    given = {"env": "maze", "task": "maze-1", "arm": "reflexion", "objective": "Find the coin."}
    return Episode(**given | fields, intro="-= Hall =-", start_state="Hall", steps=steps)


def three_trials():
    circling = ["go north>Study", *["go down>Cellar", "go up>Study"] * 3]
    first = walk(circling, outcome="loop", reason="It went round.", evidence=[4, 5, 6, 7])
    first.lesson, first.lesson_author, first.unmet = FIRST_LESSON, "model", ["you hold the coin"]
    first.steps[0].action, first.steps[0].sent, first.steps[0].reasks = "north", "go north", 2
    first.steps[1].forgotten, first.steps[2].note = 3, "You are going in circles."
    second = walk(["go north>Study", "go east>Attic"], trial=2, outcome="stall", opinion=True)
    second.lessons, second.lesson, second.lesson_author = [FIRST_LESSON], SECOND_LESSON, "person"
    third = walk(["go north>Study", "go east>Attic", "go on>Vault"], trial=3, outcome="won")
    third.won, third.lessons = True, [FIRST_LESSON, SECOND_LESSON]
    return [first, second, third]


def marked_up():
    """Every text of it tries to be markup."""
    steps = [Step(MARKUP, MARKUP, MARKUP, note=MARKUP), Step("a\x00\x1b[2J\ud800\uffff\\", "\x07")]
    texts = dict.fromkeys(["task", "arm", "objective", "intro", "reason", "lesson"], MARKUP)
    return Episode(**texts, env="../odd", steps=steps, outcome="lost", unmet=[MARKUP])


def sample_run(folder):
    trials = three_trials()
    replies = [Reply("cut off", fault="length"), Reply(MARKUP, Usage(10, 0, 5), "pondering")]
    calls = []
    for number, (prompt, reply) in enumerate(zip(PROMPTS, replies, strict=True), 1):
        request = json.dumps({"messages": [{"role": "user", "content": prompt}]})
        calls.append(
            Call(trials[0].key, "actor", number, number, "m", f"{number}", "", 0, request, reply)
        )
    others = [walk(["go west>Yard"], arm="retry", outcome="lost"), marked_up()]
    others.append(walk(["swim>Lake"], task="maze-20", model="big-model", won=True, outcome="won"))
    return store_run(folder, trials + others, calls)
