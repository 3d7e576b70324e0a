"""The Reflexion loop. It knows no model, file or terminal: its parts are handed to it."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from gymnasium import Env

from mulligan.agents.protocols import Actor, Evaluator, Move, Turn, View
from mulligan.envs.base import stated_secrets
from mulligan.memory.contract import Memory
from mulligan.memory.feedback import as_seen
from mulligan.records import Episode, Lesson, Outcome, Step, Verdict, without_secrets

Info = dict[str, Any]
NO_ACTION = "No usable action was given, so the step was spent."


def run_episode(
    episode: Episode,
    memory: Memory,
    play: Callable[[Episode], Episode],
    reflect: Callable[[Episode], Lesson | None],
    *,
    keep: Callable[[Episode], None] = lambda episode: None,
) -> Episode:
    """Recall, act and evaluate, reflect, remember.

    `play` is `act_and_evaluate` with its env, wherever that is: here, on a cluster, or in the past.
    `reflect` gives None unless the episode `needs_lesson`.
    """
    episode.lessons = list(map(str, memory.recall(episode)))
    episode = play(episode)
    keep(episode)
    if not episode.broken and (lesson := reflect(episode)):
        episode.lesson, episode.lesson_author = lesson.text or None, lesson.author
        episode.blamed = lesson.blamed
        keep(episode)
    memory.remember(episode)
    return episode


def needs_lesson(episode: Episode, feedback: str, after_wins: bool, will_be_read: bool) -> bool:
    """A failure gets a lesson if a later episode will read it, and a win only where that is asked.

    The result is the one that the agent is told. In a frozen stage, nothing is learnt.
    """
    if episode.lesson_author or episode.frozen:
        return False
    return after_wins if as_seen(episode, feedback).won else will_be_read


def act_and_evaluate(
    env: Env[str, str],
    actor: Actor,
    evaluator: Evaluator,
    episode: Episode,
    info: Info,
    *,
    show_admissible: bool = True,
    watch: Callable[[Episode], None] = lambda episode: None,
) -> None:
    """Play an episode that has begun, until the env, the evaluator or the step limit ends it."""
    start, limit = view_of(episode, info), episode.max_steps
    history, stuck = list(start.history), None
    while episode.outcome is None:
        admissible = info.get("admissible") if show_admissible else None
        move = actor.act(replace(start, history=tuple(history), admissible=admissible))
        if isinstance(move, Verdict):  # It gives up.
            is_spent = move.outcome == Outcome.OUT_OF_STEPS
            episode.end(move if is_spent else replace(move, outcome=Outcome.LOST))
            break
        info = take_step(env, episode, _as_move(move), info)
        if episode.outcome is None:
            stuck = _heed(evaluator.evaluate(without_secrets(episode)), episode)
        if episode.outcome is None and len(episode.steps) == limit:
            reason = f"All {limit} steps were used without a win."
            episode.end(Verdict(Outcome.OUT_OF_STEPS, reason))
        if stuck and episode.outcome == Outcome.OUT_OF_STEPS and not episode.by_evaluator:
            episode.end(stuck)
        history.append(_as_turn(episode.steps[-1]))
        watch(episode)


def begin(env: Env[str, str], episode: Episode) -> Info:
    """Reset the env to the episode's task, the same way in every trial, and note what it shows."""
    seed = zlib.crc32(episode.task.encode(errors="replace"))
    episode.intro, info = env.reset(seed=seed, options={"task": episode.task})
    episode.objective, episode.instructions = info["objective"], info.get("instructions", "")
    episode.task_type, episode.fingerprint = info.get("task_type"), info.get("fingerprint")
    episode.start_state, episode.max_score = info.get("state"), _number(info.get("max_score"))
    episode.multiline = bool(info.get("multiline"))
    if episode.max_steps and info.get("turn_limit"):
        episode.max_steps = min(episode.max_steps, info["turn_limit"])
    episode.secrets = stated_secrets(env, info)
    episode.floor = _number(info.get("floor")) if episode.secrets else None
    episode.ability = _text(info.get("exam")) if episode.floor is not None else None
    return info


def replay(
    env: Env[str, str], episode: Episode, steps: Sequence[Step], info: Info
) -> Iterator[Info]:
    """Play stored steps again, with no part, while the episode lasts. It yields after each."""
    for step in steps:
        if episode.outcome is None:
            yield (info := take_step(env, episode, move_of(step), info))


def move_of(step: Step) -> Move:
    return Move(step.action, step.thought, step.reasks, step.forgotten)


def first_verdict(
    episode: Episode, evaluator: Callable[[Episode], Evaluator]
) -> tuple[int, Verdict] | None:
    """After how many steps a fresh evaluator would have ended a stored episode, and how."""
    episode = without_secrets(episode)
    # As in play, it must not see how the episode ends.
    so_far = replace(episode, steps=[], won=False, outcome=None, evidence=[], unmet=[])
    so_far.correct = so_far.judged = so_far.lesson = so_far.blamed = so_far.stuck_at = None
    so_far.reason, so_far.opinion, so_far.by_evaluator = "", False, False
    judge = evaluator(so_far)
    for step in episode.steps[:-1] if episode.won else episode.steps:
        so_far.steps.append(step)
        if isinstance(said := judge.evaluate(so_far), Verdict):
            return len(so_far.steps), said
    return None


def view_of(episode: Episode, info: Info) -> View:
    return View(
        episode.instructions,
        episode.objective,
        tuple(episode.lessons),
        episode.intro,
        tuple(map(_as_turn, episode.steps)),
        info.get("admissible"),
        episode.max_steps or 0,
        episode.multiline,
        latest_is_last=episode.latest_is_last,
        turn_limit=info.get("turn_limit"),
        counts_turns=bool(info.get("counts_turns")),
    )


def take_step(env: Env[str, str], episode: Episode, move: Move, info: Info) -> Info:
    """Play one move and record it. Only here, on the env's word, is an episode won."""
    step = Step(move.action, NO_ACTION, move.thought, reasks=move.reasks, forgotten=move.forgotten)
    terminated = truncated = False
    if move.action:
        step.observation, reward, terminated, truncated, info = env.step(move.action)
        step.reward, step.sent = float(reward), info.get("sent")
        step.rejected, episode.correct = _flag(info.get("rejected")), _flag(info.get("correct"))
        if episode.secrets:
            step.broke, step.mistake = _text(info.get("broke")), _text(info.get("mistake"))
    step.state, step.score = info.get("state"), _number(info.get("score"))
    episode.steps.append(step)
    last = (len(episode.steps),)
    if move.action and info["won"]:
        episode.end(Verdict(Outcome.WON, "The env reported a win.", last))
    elif terminated:
        episode.end(Verdict(Outcome.LOST, "The env ended the episode without a win.", last))
    elif truncated:
        episode.end(Verdict(Outcome.OUT_OF_STEPS, "The env's own step limit was reached."))
    return info


def _as_move(move: object) -> Move:
    if not isinstance(move, str | Move):
        raise TypeError(f"act() must return a string or a Move, not {move!r:.80}")
    return Move(move) if isinstance(move, str) else move


def _as_turn(step: Step) -> Turn:
    return Turn(step.thought, step.action, step.observation, step.note)


def _heed(said: Verdict | str | None, episode: Episode) -> Verdict | None:
    """Gives a verdict that does not stop the episode."""
    if not isinstance(said, Verdict):
        episode.steps[-1].note = said or None
    elif not said.stops:
        episode.stuck_at = episode.stuck_at or len(episode.steps)
        return said if said.outcome in (Outcome.LOOP, Outcome.STALL) else None
    elif said.outcome in (Outcome.LOST, Outcome.LOOP, Outcome.STALL, Outcome.OUT_OF_STEPS):
        episode.end(said, by_evaluator=True)
    else:
        reason = f"The evaluator said {said.outcome!r}, but the env did not. {said.reason}"
        episode.end(Verdict(Outcome.STALL, reason.strip(), said.steps, opinion=True))
    return None


# Envs often hand back NumPy's numbers, which JSON cannot hold.
def _number(value: Any) -> float | None:
    return value if value is None or type(value) is int else float(value)


def _text(value: Any) -> str | None:
    return None if value is None else str(value)


def _flag(value: Any) -> bool | None:
    return None if value is None else bool(value)
