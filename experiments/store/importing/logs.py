"""The text logs of the ReAct and Reflexion scripts.

Reflexion writes `trial_N.log` with blocks from `Environment #3:` to `STATUS: OK`, each holding the
whole prompt, then `> action` and its observation in turn. The ReAct notebook prints the game's
name, `Act 1:` and `Obs 1:` lines, and a line of results.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mulligan.inputs import InputError
from mulligan.records import Episode, Outcome, Step, Verdict

_ENVIRONMENT = re.compile(r"Environment #(\d+):\s*(Success)?")
_GAME = re.compile(r"(?:using )?(\w+(?:-\w+){3}-\d+/\S+)")
_STATUS = re.compile(r"STATUS:\s*(.*)")
_RESULT = re.compile(r"\d+ r (\S+) rs \[.*")
_ACTION = re.compile(r"(?:>|Act \d+:)(.*)")
_THOUGHT = re.compile(r"think(?::(.*)|\[(.*)\])", re.I)
_TASK_BEGINS = re.compile(r"^Here is the task[.:]?$", re.M)
_OBJECTIVE = "Your task is to:"
_OUTCOMES = {"ok": True, "success": True, "fail": False, "true": True, "false": False}


@dataclass
class _Block:
    """The lines of one episode, and what the lines around them said."""

    task: str = ""
    env: str = "imported"
    start: int = 0
    lines: list[str] = field(default_factory=list)
    won: bool | None = None
    lesson: str | None = None


def read_log(
    text: str, file: Path, notes: list[str], solved_before: list[Episode]
) -> list[Episode]:
    """A log's episodes. A task that it skips as solved is added to `solved_before`, as a win."""
    numbered = re.fullmatch(r"trial_(\d{1,3})", file.stem)
    arm = (file.resolve().parent.name if numbered else file.stem) or "imported"
    skipped: set[str] = set()
    found = [(block, e) for block in _blocks(text, file, skipped) for e in _episodes(block)]
    episodes = [episode for _, episode in found]
    wins = [Episode(task=task, won=True, outcome=Outcome.WON.value) for task in sorted(skipped)]
    for episode in episodes + wins:
        episode.arm, episode.trial = arm, int(numbered[1]) + 1 if numbered else 1
    if not episodes and not skipped:
        raise InputError(
            f"{file}, line 1: no episodes found. Expected JSON Lines, or a log in which "
            "a line `> action` is followed by its observation."
        )
    if unfinished := [block.start for block, episode in found if episode.broken]:
        notes.append(
            f"{file.name} does not say how {len(unfinished)} of its episodes ended (the first is "
            f"from line {unfinished[0]}), so they count as errors, not as wins or losses. "
            "End each with a line `STATUS: OK` or `STATUS: FAIL`."
        )
    solved_before += wins
    return episodes


def link_lessons(episodes: list[Episode]) -> None:
    """A log shows a lesson only in the next trial's prompt, as the last of its memory."""
    by_key = {episode.key: episode for episode in episodes}
    for episode in episodes:
        before = by_key.get(episode.key._replace(trial=episode.trial - 1))
        if before and episode.task and episode.lessons and before.lesson is None:
            before.lesson = episode.lessons[-1]


def _blocks(text: str, file: Path, skipped: set[str]) -> list[_Block]:
    blocks = [_Block(start=1)]
    for number, raw in enumerate(text.split("\n"), 1):
        line, block = raw.strip(), blocks[-1]
        if match := _ENVIRONMENT.fullmatch(line):
            if match[2]:
                skipped.add(f"env_{match[1]}")
            blocks.append(_Block("" if match[2] else f"env_{match[1]}", start=number))
        elif match := _GAME.fullmatch(line):
            blocks.append(_Block(match[1], "alfworld", start=number))
        elif match := _STATUS.fullmatch(line) or _RESULT.fullmatch(line):
            block.won = _is_win(match[1], f"{file}, line {number}")
            blocks.append(_Block(start=number + 1))
        elif line.startswith("New plan:") and len(blocks) > 1 and not any(block.lines):
            blocks[-2].lesson = line.removeprefix("New plan:").strip()
        elif not re.fullmatch(r"#{5,}|-{5,}", line):
            block.lines.append(line)
    return blocks


def _is_win(word: str, where: str) -> bool:
    if word.lower() in _OUTCOMES:
        return _OUTCOMES[word.lower()]
    if re.fullmatch(r"[01](\.\d+)?", word):
        return float(word) == 1
    raise InputError(f"{where}: unknown result {word[:40]!r}. Expected OK or FAIL.")


def _episodes(block: _Block) -> Iterator[Episode]:
    *prompt, played = _TASK_BEGINS.split("\n".join(block.lines))
    memory = "".join(prompt).partition("Your memory for the task below:")[2]
    lessons = [text.strip() for text in re.split(r"^Trial \d+:", memory, flags=re.M)[1:]]
    *earlier, last = _games(played.split("\n"))
    for lines in earlier:
        yield _episode(lines, _Block())
    episode = _episode(last, block)
    episode.lessons = lessons
    if episode.steps or block.won is not None or (block.task and episode.intro):
        yield episode


def _games(lines: list[str]) -> list[list[str]]:
    """Split games that follow each other with nothing between them but the next opening."""
    games: list[list[str]] = [[]]
    last_action = None
    for line in lines:
        game = games[-1]
        if line.startswith(_OBJECTIVE) and last_action is not None:
            while not game[-1]:
                game.pop()
            opening = [game.pop()] if len(game) > last_action + 2 else []
            games.append(opening)
            last_action = None
        elif _ACTION.match(line):
            last_action = len(game)
        games[-1].append(line)
    return games


def _episode(lines: list[str], block: _Block) -> Episode:
    opening: list[str] = []
    turns: list[tuple[str, list[str]]] = []
    for line in lines:
        if match := _ACTION.match(line):
            turns.append((match[1].strip(), []))
        else:
            (turns[-1][1] if turns else opening).append(re.sub(r"^Obs \d+: ?", "", line))
    if block.env == "alfworld" and opening and re.fullmatch(r"\w+_\w+ \w+", opening[0]):
        del opening[0]  # The notebook prints which examples it picked.
    intro, _, objective = "\n".join(opening).partition(_OBJECTIVE)
    episode = Episode(env=block.env, task=block.task, lesson=block.lesson)
    episode.intro, episode.objective = intro.strip(), objective.strip()
    thoughts = []
    for action, reply in turns:
        if match := _THOUGHT.fullmatch(action):
            thoughts.append((match[1] or match[2] or "").strip())
        else:
            episode.steps.append(Step(action, "\n".join(reply).strip(), " ".join(thoughts)))
            thoughts = []
    episode.end(_verdict(block, [action for action, _ in turns], len(episode.steps)))
    return episode


def _verdict(block: _Block, turns: list[str], steps: int) -> Verdict:
    if block.won is None or not turns:
        return Verdict(Outcome.ERROR, "The log does not show how this episode ended.")
    if block.won:
        return Verdict(Outcome.WON)
    if len(turns) >= 49:  # Both scripts stop here, and count thoughts as turns.
        return Verdict(Outcome.OUT_OF_STEPS, "The script's 49 turns ran out.")
    repeats = [number for number in range(1, len(turns)) if turns[number] == turns[number - 1]]
    if repeats == [len(turns) - 1]:  # Reflexion's script stops at the first repeat, and only there.
        evidence = tuple(range(max(steps - 1, 1), steps + 1))
        reason = "The script stopped at the same action twice running."
        return Verdict(Outcome.LOOP, reason, evidence)
    return Verdict(Outcome.LOST)
