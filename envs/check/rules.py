"""The contract's rules. Each raises a `Breach`, or returns a remark if it has one."""

import itertools
import math
import random
import re
from collections import Counter
from dataclasses import asdict, dataclass, field

from mulligan.envs.check.probe import Breach, Probe, Shown, short

STEPS, COMMANDS = 12, 12  # How much of a task is sampled.
SEARCHES, SEARCH_STEPS = 20, 30  # The effort to find a win where no walkthrough gives one.
NONSENSE = "xyzzy plugh"
JUNK = [NONSENSE, "", " ", "look\nlook", "\0", "\\U", "x" * 5000, "猫" * 150, "\ud800", "{0} %s $("]
JUNK += ["'\"[", "-1", "²", "9" * 5000]
_REFUSAL = re.compile(r"n't|cannot|unknown|invalid|nothing happens|not (a|an|under)|huh", re.I)
_SEED_IT = "Draw chance from self.rng (in a plain Gymnasium env, from self.np_random)"


@dataclass
class Play:
    task: str
    actions: list[str]
    shown: list[Shown]  # The reset, then each step.
    should_win: bool = False

    @property
    def won(self) -> bool:
        return bool(self.shown[-1].info["won"])


@dataclass
class Subject:
    """The env, and the plays that the rules share."""

    env: Probe
    tasks: list[str] = field(default_factory=list)
    plays: list[Play] = field(default_factory=list)


def tasks(subject: Subject) -> None:
    ids = subject.env.get("tasks")
    fix = "Make tasks a sorted list of distinct strings, or leave it out to get seeds."
    if not (isinstance(ids, list) and ids and all(isinstance(task, str) for task in ids)):
        raise Breach(f"tasks is {short(ids)}.", fix, fatal=True)
    subject.tasks = list(dict.fromkeys([ids[0], ids[len(ids) // 2], ids[-1]]))
    task, count = Counter(ids).most_common(1)[0]
    if count > 1:
        raise Breach(f"The task {task!r} is listed {count} times.", fix)
    if ids != sorted(ids):
        raise Breach("The tasks are not sorted.", fix)


def types(subject: Subject) -> str | None:
    env = subject.env
    try:
        env.get("prepare", subject.tasks, patience=30)
        for task in subject.tasks:
            subject.plays.append(_wander(env, task, STEPS, seed=0))
            if route := env.get("walkthrough"):
                subject.plays.append(Play(task, route, _replay(env, task, route), should_win=True))
            env.get("unmet")
        for seed in range(1, SEARCHES + 1):
            if not any(play.should_win or play.won for play in subject.plays):
                task = subject.tasks[seed % len(subject.tasks)]
                subject.plays.append(_wander(env, task, SEARCH_STEPS, seed))
    except Breach as breach:
        breach.fatal = True  # The other rules need these plays.
        raise
    info = subject.plays[0].shown[0].info
    lacking = [key for key in ("instructions", "objective") if not info.get(key)]
    return f"The model will get no {' and no '.join(lacking)}." if lacking else None


def replay(subject: Subject) -> None:
    fix = f"{_SEED_IT}, read no clock, and set every changing attribute afresh at each start."
    env = subject.env
    for play in subject.plays:
        again = _replay(env, play.task, play.actions, seed=1)
        _compare(play, again, "when played again", fix)
    _compare(subject.plays[-1], [env.reset()], "after a bare reset()", fix)
    seeded = env.reset(seed=7)
    _compare(Play(seeded.info["task"], [], [seeded]), [env.reset(seed=7)], "for one seed", fix)


def instances(subject: Subject) -> None:
    first, second = subject.env, subject.env.another()
    fix = "Keep what changes on self, made anew at each start, not in the class or a global."
    for play, other in zip(subject.plays[:2], reversed(subject.plays), strict=False):
        seen = [first.reset(play.task, seed=0)]
        meddling = itertools.cycle([None, *other.actions])
        for action in play.actions:
            if (move := next(meddling)) is None:
                second.reset(other.task, seed=0)
            else:
                second.step(move)
            seen.append(first.step(action))
        _compare(play, seen, "while a second instance was in use", fix)
    second.get("close")


def processes(subject: Subject) -> None:
    fix = f"Sort a set before you show it or draw from it, and use no hash() or id(). {_SEED_IT}."
    play = max(subject.plays, key=lambda play: len(play.actions))
    ids, seen = subject.env.elsewhere(play.task, play.actions)
    if ids != subject.env.get("tasks"):
        raise Breach("Another process lists other tasks.", fix)
    _compare(play, seen, "in another process", fix)


def rewards(subject: Subject) -> str | None:
    sparse = subject.env.get("reward") != "score"
    for play in subject.plays:
        if play.shown[0].info["won"]:
            raise Breach(f"{play.task} is won before its first step.", "Start it unsolved.")
        for action, step in zip(play.actions, play.shown[1:], strict=False):
            _check_reward(f"{play.task}, step({short(action)})", step, sparse)
        if play.should_win and not play.won:
            fix = "Return won=True on the step that reaches the goal, or correct the walkthrough."
            raise Breach(f"The walkthrough of {play.task} does not win.", fix)
    if any(play.won for play in subject.plays):
        return None
    return "No win was seen. Give the env a walkthrough(), or win once with `mulligan play`."


def _check_reward(where: str, step: Shown, sparse: bool) -> None:
    won, reward, terminated = step.info["won"], step.reward, step.terminated
    if step.raw and {"task", "won"} <= step.raw[-1].keys():  # It speaks the contract itself.
        _, reward, terminated, _, _ = step.raw
    if won and not terminated:
        raise Breach(f"{where} won without ending.", "Return terminated=True with a win.")
    if sparse and not math.isclose(reward, won):
        fix = "Give 1 on the winning step and 0 on all others. Report progress as score."
        raise Breach(f"{where} gave a reward of {reward} with won={won}.", fix)
    if step.info.get("score", -math.inf) > step.info.get("max_score", math.inf):
        raise Breach(f"{where} scored over max_score.", "Correct one of the two.")


def junk(subject: Subject) -> None:
    env, play = subject.env, subject.plays[0]
    offered = (command for step in play.shown for command in step.info.get("admissible", []))
    halves = {" ".join(w[:end]) for w in map(str.split, offered) for end in range(1, len(w))}
    verbs = sorted(halves, key=lambda half: (half.count(" "), half))[:20]
    before = env.reset(play.task, seed=0)
    for action in [*JUNK, *verbs, *(f"{verb} xyzzy" for verb in verbs)]:
        after = env.step(action)
        if after.info["won"] and action == NONSENSE:
            raise Breach(f"{action!r} wins {play.task} at once.", "Win only at the goal.")
        moved = "state" in before.info and after.info.get("state") != before.info["state"]
        if after.info.get("rejected") and moved and not after.over:
            fix = "A rejected command has no effect. Leave step counters out of state."
            raise Breach(f"step({short(action)}) was rejected, yet the state changed.", fix)
        before = env.reset(play.task, seed=0) if after.over else after


def admissible(subject: Subject) -> str | None:
    env, task = subject.env, subject.tasks[0]
    start = env.reset(task, seed=0)
    if "admissible" not in start.info:
        return "It lists no admissible commands, so only a model can play it."
    refusal = env.step(NONSENSE).text
    offered = start.info["admissible"]
    sample = random.Random(0).sample(offered, min(COMMANDS, len(offered)))
    openings = [Play(task, [command], _replay(env, task, [command])) for command in sample]
    for play in subject.plays + openings:
        for action, before, after in zip(play.actions, play.shown, play.shown[1:], strict=False):
            # An env that does not say `rejected` gives itself away by answering as to nonsense.
            sounds_refused = after.text == refusal != start.text and _REFUSAL.search(refusal)
            refused = after.info.get("rejected", sounds_refused)
            if refused and action in before.info.get("admissible", []):
                problem = f"{play.task} lists {short(action)} as admissible, then rejects it."
                raise Breach(problem, "List only the commands that work in the current state.")
    return None


def secrets(subject: Subject) -> str | None:
    floorless = False
    for play in (play for play in subject.plays if "secrets" in play.shown[0].info):
        start = subject.env.reset(play.task, seed=0).info
        every, needed = subject.env.get("secrets"), start["secrets"]
        if not (isinstance(every, dict) and every and isinstance(needed, list)):
            return "Its info has secrets, but the env has no mapping of that name, so none count."
        if strangers := {*map(str, needed)} - set(every):
            fix = "Give the env's secrets a sentence for each id."
            raise Breach(f"{play.task} needs the unknown secret {min(strangers)!r}.", fix)
        broken = [str(s.info["broke"]) for s in play.shown[1:] if s.info.get("broke") is not None]
        if strangers := set(broken) - {*map(str, needed)}:
            fix = "List at the start every secret that the task can break."
            raise Breach(f"{play.task} broke {min(strangers)!r}, which it did not list.", fix)
        shown = f"{start.get('instructions')} {start['objective']} {play.shown[0].text}"
        if told := [id for id, sentence in every.items() if str(sentence) in shown]:
            raise Breach(f"{play.task} shows the secret {told[0]!r}.", "Leave it out of the text.")
        if not (isinstance(floor := start.get("floor", 0), int | float) and 0 <= floor <= 1):
            raise Breach(f"{play.task} has a floor of {short(floor)}.", "Give a chance, 0 to 1.")
        floorless = floorless or "floor" not in start
    return "It states no floor, so reports will draw none." if floorless else None


def close(subject: Subject) -> None:
    for _ in range(2):
        subject.env.get("close")


RULES = (tasks, types, replay, instances, processes, rewards, junk, admissible, secrets, close)
NEED_REPLAY = ("instances", "processes")


def _wander(env: Probe, task: str, steps: int, seed: int) -> Play:
    """Admissible commands, untried ones first; or, where none are listed, words from the text."""
    rng, play = random.Random(f"{task} {seed}"), Play(task, [], [env.reset(task, seed=0)])
    while len(play.actions) < steps and not play.shown[-1].over:
        last = play.shown[-1]
        choices = last.info.get("admissible") or _guesses(play.shown[0], last)
        play.actions.append(rng.choice([c for c in choices if c not in play.actions] or choices))
        play.shown.append(env.step(play.actions[-1]))
    return play


def _guesses(start: Shown, last: Shown) -> list[str]:
    text = f"{start.info.get('instructions', '')}\n{start.info['objective']}\n{last.text}"
    quoted = re.findall(r"(?<!\w)['\"`]([\w ]{1,30})['\"`]|^Action: (.+)", text, re.M)
    named = sorted({first or second for first, second in quoted})
    words = sorted(set(re.findall(r"\w+", text.lower())))
    return ["look", *(named if len(named) > 1 else named + words)]


def _replay(env: Probe, task: str, actions: list[str], seed: int = 0) -> list[Shown]:
    seen = [env.reset(task, seed)]
    for action in actions:
        if not seen[-1].over:
            seen.append(env.step(action))
    return seen


def _compare(play: Play, seen: list[Shown], when: str, fix: str) -> None:
    for number, pair in enumerate(zip(play.shown, seen, strict=False)):
        was, now = (asdict(step) | step.info | {"info": None, "raw": None} for step in pair)
        for key in was | now:
            if was.get(key) != now.get(key):
                where = f"step {number}, {short(play.actions[number - 1])}" if number else "reset"
                change = " became ".join(_contrast(was.get(key), now.get(key)))
                raise Breach(f"{play.task} differs {when}. At {where}, {key}: {change}.", fix)


def _contrast(was: object, now: object) -> list[str]:
    """Both values, from a little before where they part."""
    texts = [repr(was), repr(now)]
    same = sum(1 for _ in itertools.takewhile(lambda p: p[0] == p[1], zip(*texts, strict=False)))
    start = max(same - 30, 0)
    lead, end = "..." if start else "", start + 70
    return [lead + text[start:end] + ("..." if len(text) > end else "") for text in texts]
