"""What forks came to, and what they may cost."""

from collections.abc import Iterator, Sequence
from typing import Any

from mulligan.agents.models.faults import excerpt
from mulligan.experiments.analysis.stats import wilson
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.reports.blocks import Block, Table
from mulligan.experiments.reports.formatting import percent, plural, span
from mulligan.experiments.store.calls import Spend
from mulligan.experiments.store.reader import RunReader
from mulligan.records import BASELINE, Episode

MOST_LISTED = 20


def about(parent: Episode, arm: Arm) -> dict[str, Any]:
    """Which episode is forked, and who plays on."""
    ending = {"outcome": parent.outcome, "solved": parent.solved, "steps": len(parent.steps)}
    return {
        "parent": parent.key._asdict() | ending,
        "player": arm.player,
        "as": arm.name,
        "stopped": None,
    }


def share_won(forks: Sequence[Episode]) -> dict[str, Any]:
    wins = sum(fork.solved for fork in forks)
    return {"times": len(forks), "wins": wins, "interval": wilson(wins, len(forks))}


def in_words(share: dict[str, Any]) -> list[str]:
    """For the columns `won` and `share (95%)`."""
    part = percent(share["wins"] / share["times"])
    return [f"{share['wins']} of {share['times']}", f"{part} ({span(share['interval'])})"]


def heading(result: dict[str, Any]) -> str:
    parent, player = result["parent"], result["player"]
    place = f", repeat {parent['repeat']}" * (parent["repeat"] > 1)
    place += f", position {parent['position']}" if "position" in parent else ""
    other = f", with the lessons of {result['as']}" * (result["as"] != parent["arm"])
    wrong = ", but not correct" * (parent["outcome"] == "won" and not parent["solved"])
    return (
        f"{parent['env']} {parent['task']}, {parent['arm']}{place}, trial {parent['trial']}: "
        f"{parent['outcome']}{wrong} after {plural(parent['steps'], 'step')}.\n"
        f"Forks are played by: {player}{' (not a model)' * (player == BASELINE)}{other}."
    )


def fork_blocks(result: dict[str, Any]) -> Iterator[Block]:
    yield heading(result)
    rows = []
    for time, fork in enumerate(result["episodes"][:MOST_LISTED], 1):
        own = "; ".join(step["action"] for step in fork["steps"][fork["replayed"] :])
        rows.append([str(time), fork["outcome"], excerpt(own, 90), str(len(fork["steps"]))])
    first = f" (the first {MOST_LISTED})" * (result["times"] > MOST_LISTED)
    title = f"Forks after {plural(result['step'], 'copied step')}{first}"
    yield Table(title, ["time", "verdict", "then played", "steps"], rows, labels=3)
    if result["action"] and result["episodes"][0]["steps"][result["step"]].get("rejected"):
        yield f'Note: The game refused "{excerpt(result["action"], 80)}", so it had no effect.'
    if result["unchanged"]:
        yield "Note: Nothing was changed, and time 1 has the parent's seeds, so it is no new try."
    share = percent(result["wins"] / result["times"])
    yield f"Won {in_words(result)[0]}: {share} (95% interval {span(result['interval'])})."


def likely_cost(run: RunReader, parent: Episode, arm: Arm, forks: int) -> str:
    """Going by what a step of this task has cost the arm that plays on."""
    lead, steps = f"This plays at most {plural(forks, 'fork')}", len(parent.steps)
    if not (forks and arm.plays_with_a_model):
        metered = " of the run's. Any call of the actor's own is not metered"
        return f"{lead}, and calls no model{metered * bool(forks and arm.player != BASELINE)}."
    own = [e for e in run.trials(parent.key._replace(arm=arm.name)) if not e.broken]
    like = min(own, key=lambda episode: abs(episode.trial - parent.trial), default=parent)
    calls = [c for c in run.calls(like.paid_by) if c.step and (c.is_billed or c.from_cache)]
    paid = sum((Spend.of(call.reply.usage) for call in calls), Spend())
    scale = forks * steps / (len(like.steps) - like.replayed)
    likely = paid.calls * scale or forks * steps
    sums = [f"{likely:,.0f} calls"]
    sums += [f"{paid.tokens * scale:,.0f} tokens"] * bool(calls and not paid.unknown_tokens)
    sums += [f"a cost of {paid.cost * scale:,.4f}"] * bool(own and calls and not paid.unknown_cost)
    guess = f" That goes by {parent.arm}: {arm.name} has not played this task, and may need more."
    return (
        f"{lead}. If each chooses {plural(steps, 'step')}, as many as the episode has, that is "
        f"about {', '.join(sums)}. If each goes on to the step limit, it is about "
        f"{likely / steps * (parent.max_steps or steps):,.0f} calls.{guess * (not own)}"
    )
