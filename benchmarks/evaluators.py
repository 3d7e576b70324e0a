"""What each evaluator costs and saves on real models' episodes, and that none cuts a walkthrough.

It also draws docs/images/evaluators.png. The first run compiles 40 TextWorld games, for minutes.
"""

import dataclasses
import time
from collections import Counter, defaultdict
from pathlib import Path

import matplotlib
from data_folder import DATA
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from mulligan.agents.evaluators import Paper, Progress, Repeat
from mulligan.agents.protocols import Move
from mulligan.envs.registry import built_in_patience, make_env
from mulligan.envs.tasks import choose_tasks
from mulligan.experiments.causes.judge import TradeOff, stops_of
from mulligan.experiments.loop import begin, first_verdict, take_step
from mulligan.experiments.reports.curves import STYLE
from mulligan.experiments.store.importing import read_files
from mulligan.inputs import InputError
from mulligan.records import Episode, Step

ROOT = Path(__file__).parent.parent
TRACES = DATA / "traces"
PATIENCE = built_in_patience("alfworld")
PATIENCES = (2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 20, 25, 30)
MOST_CUT = 0.025
FAMILIES = ("gpt", "deepseek", "gemma", "mistral", "llama", "phi")
WALKS = [
    *[("household", {"size": size}, 30) for size in (4, 16, 60, 200)],
    ("household", {"size": 60, "clutter": 10, "closed": 1}, 40),
    ("textworld-cooking", {}, 6),
    ("textworld-cooking", {"recipe": 1, "go": 1}, 2),
    ("textworld-cooking", {"recipe": 5, "drop": True}, 6),
    *[("textworld-coins", {"level": level}, 2) for level in (5, 100, 125, 150, 233)],
    *[("textworld-treasure", {"level": level}, 4) for level in (5, 15)],
    ("textworld-treasure", {"level": 30}, 1),
    ("textworld-quest", {}, 4),
    ("textworld-quest", {"world_size": 10, "nb_objects": 15, "quest_length": 7}, 3),
    ("scienceworld", {}, 60),
    ("hotpotqa", {}, 100),
    ("humaneval", {}, 164),
]


def progress(patience=PATIENCE):
    return lambda episode: Progress(patience)


def judge(episodes, factory):
    return vars(TradeOff(stops_of(episodes, factory).values()))


def shares(result):
    return result["wins_cut"] / result["wins"], result["steps_saved"] / result["lost_steps"]


def show(name, result):
    cut, saved = shares(result)
    cut_span, saved_span = (
        "{:.1%} to {:.1%}".format(*result[f"{key}_interval"]) for key in ("wins_cut", "steps_saved")
    )
    print(
        f"  {name:<34} wins cut {result['wins_cut']:>2}/{result['wins']:<3} {cut:5.1%} ({cut_span})"
        f"  steps saved {saved:5.1%} ({saved_span})"
    )


def family(episode):
    name = episode.model.lower().replace("zephyr", "mistral")  # Zephyr is a tuned Mistral.
    return next(family for family in FAMILIES if family in name)


def leave_one_family_out(episodes):
    print(
        f"Each family at the lowest patience that cuts at most {MOST_CUT:.1%} of the others' wins"
    )
    chosen = {}
    for name in FAMILIES:
        others = [episode for episode in episodes if family(episode) != name]
        chosen[name] = next(
            p for p in PATIENCES if shares(judge(others, progress(p)))[0] <= MOST_CUT
        )
        own = [episode for episode in episodes if family(episode) == name]
        show(f"{name}, patience {chosen[name]}", judge(own, progress(chosen[name])))
    show("all, each held out", judge(episodes, lambda e: Progress(chosen[family(e)])))
    print("Each family at the default")
    for name in FAMILIES:
        show(name, judge([e for e in episodes if family(e) == name], progress()))


def with_rejections(episode):
    """As Mulligan's own ALFWorld would have recorded it: the env says what had no effect."""
    steps = [
        dataclasses.replace(step, rejected=step.observation == "Nothing happens.")
        for step in episode.steps
    ]
    return dataclasses.replace(episode, steps=steps)


def draw(sweep, rules):
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(5.6, 3.5), layout="constrained")
        axes = figure.subplots()
        points = [shares(result) for result in sweep.values()]
        axes.plot(*zip(*points, strict=True), ".-", color="#0072B2", linewidth=1.2)
        for patience in (2, 3, 4, 8, 14, 20, 30):
            where = shares(sweep[patience])
            look = {"textcoords": "offset points", "color": "#0072B2", "fontsize": 8}
            axes.annotate(str(patience), where, (4, -7), **look)
        marked = {f"progress, ALFWorld's patience of {PATIENCE}": sweep[PATIENCE]} | rules
        looks = zip(("#0072B2", "#D55E00", "#009E73"), "os^", strict=True)
        for (name, result), (colour, marker) in zip(marked.items(), looks, strict=True):
            x, y = shares(result)
            axes.plot(result["wins_cut_interval"], [y, y], color=colour, linewidth=0.8)
            axes.plot([x, x], result["steps_saved_interval"], color=colour, linewidth=0.8)
            axes.plot(x, y, marker, color=colour, label=name)
        axes.set(xlabel="Wins cut", ylabel="Steps of lost episodes saved", ylim=(0, 0.45))
        axes.set_xlim(left=0)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.grid(linewidth=0.4, alpha=0.5)
        axes.legend(frameon=False, loc="lower right")
        figure.savefig(ROOT / "docs/images/evaluators.png", dpi=160)


def recorded_episodes():
    files = [TRACES / "small_models.jsonl", TRACES / "chat_models.jsonl"]
    if not all(file.is_file() for file in files):
        print("Skipped the recorded episodes: set MULLIGAN_DATA to the data folder.")
        return
    episodes, _ = read_files(files)
    print(f"{len(episodes):,} recorded episodes, with 95% intervals by task")
    rules = {"paper": judge(episodes, lambda e: Paper())}
    rules["repeat"] = judge(episodes, lambda e: Repeat())
    sweep = {patience: judge(episodes, progress(patience)) for patience in PATIENCES}
    for name, result in (rules | {"progress": sweep[PATIENCE]}).items():
        show(name, result)
    show("progress, told what was rejected", judge([*map(with_rejections, episodes)], progress()))
    ratio = sweep[PATIENCE]["steps_saved"] / rules["paper"]["steps_saved"]
    print(f"  progress saves {ratio:.2f} times the steps that paper saves")
    leave_one_family_out(episodes)
    draw(sweep, rules)


def other_games():
    """The cautious default was chosen on every other game of each file, in the order of names."""
    files = [TRACES / f"{name}.jsonl" for name in ("textworld", "babyai", "pddl")]
    if not all(file.is_file() for file in files):
        return
    every, held_out = [], []
    for file in files:
        episodes, _ = read_files([file])
        print(f"{file.stem}, with no patience stated")
        for number, game in enumerate(sorted({e.task.partition("/")[0] for e in episodes})):
            own = [e for e in episodes if e.task.partition("/")[0] == game]
            show_game(f"{game} ({'held out' if number % 2 else 'chosen on'})", own)
            if number % 2:
                held_out += own
        show_game("all", episodes)
        every += episodes
    show_game("all three files", every)
    show_game("the held-out games of all three", held_out)


def show_game(name, episodes):
    default, fixed = (judge(episodes, progress(patience)) for patience in (None, PATIENCE))
    figures = [
        f"{found['wins_cut']:>2}/{found['wins']:<3} wins cut ({shares(found)[0]:.1%}), "
        f"{shares(found)[1]:5.1%} saved"
        for found in (default, fixed)
    ]
    print(f"  {name:<34} {figures[0]}; at patience {PATIENCE}, {figures[1]}")


def walk(env, task):
    episode = Episode(task=task)
    info = begin(env, episode)
    for command in env.unwrapped.walkthrough() or []:
        info = take_step(env, episode, Move(command), info)
        if episode.outcome:
            break
    episode.max_steps = len(episode.steps)  # The least patience that any step limit can give.
    return episode


def walkthroughs():
    walked = defaultdict(list)
    for name, options, count in WALKS:
        try:
            with make_env(name, options) as env:
                core = env.unwrapped
                tasks = choose_tasks(core.tasks, count, 0, core.task_type, even=True)
                core.prepare(tasks)
                walked[name.partition("-")[0], core.patience] += [walk(env, t) for t in tasks]
        except InputError as error:
            print(f"Skipped {name}: {error}")
    print("Walkthroughs cut")
    wins, total = 0, Counter()
    for (kind, patience), episodes in walked.items():
        won = [episode for episode in episodes if episode.won]
        factories = {"progress": progress(patience), "paper": lambda e: Paper()}
        factories["repeat"] = lambda e: Repeat()
        cut = {k: sum(bool(first_verdict(e, f)) for e in won) for k, f in factories.items()}
        print(f"  of {len(won)} that win, in {len(episodes)} {kind} tasks: {listed(cut)}")
        wins += len(won)
        total.update(cut)
    print(f"  of all {wins}: {listed(total)}")


def listed(counts):
    return ", ".join(f"{name} {count}" for name, count in counts.items())


def growth():
    seconds = []
    for length in (20_000, 200_000):
        steps = [Step("go on", f"Room {number}.") for number in range(length)]
        start = time.process_time()
        first_verdict(Episode(steps=steps), progress())
        seconds.append(time.process_time() - start)
    print(
        f"Ten times the steps take {seconds[1] / seconds[0]:.1f} times the time "
        f"({seconds[1] / length * 1e6:.1f} microseconds a step)"
    )


if __name__ == "__main__":
    recorded_episodes()
    other_games()
    growth()
    walkthroughs()
