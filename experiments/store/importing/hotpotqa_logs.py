"""The text logs of Reflexion's HotpotQA notebooks.

Each trial lists every question again, under the headings CORRECT, INCORRECT and HALTED. One that
is solved stays listed as correct, one can be under both of the last two, and the summary lines
count neither rightly.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from mulligan.inputs import InputError
from mulligan.records import Episode, Outcome, Step, Verdict

_TRIAL = re.compile(r"^BEGIN TRIAL (\d{1,3})[ \t]*$", re.M)
_HEADING = re.compile(r"^-+ BEGIN (CORRECT|INCORRECT|HALTED) AGENTS -+[ \t]*$", re.M)
_ANSWER = re.compile(r"^Correct answer:.*", re.M)
_QUESTION = re.compile(r"(?<!\S)Question: *(.*?)(?:You have attempted to answer .*)?$", re.M)
_LABEL = re.compile(r"^(Thought|Action|Observation|Reflections)(?: \d+)?:", re.M)
_LESSON = re.compile(r"^- (.*?)(?=^- |^(?:Relevant Context|Question):|\Z)", re.M | re.S)
_VERDICTS = {"Answer is CORRECT": Outcome.WON, "Answer is INCORRECT": Outcome.LOST}
_BY_HEADING = {"CORRECT": Outcome.WON, "INCORRECT": Outcome.LOST, "HALTED": Outcome.OUT_OF_STEPS}


def is_hotpotqa_log(text: str) -> bool:
    return bool(_TRIAL.search(text) and _HEADING.search(text))


def read_hotpotqa_logs(texts: Mapping[Path, str], notes: list[str]) -> list[Episode]:
    arms: dict[str, dict[int, dict[str, Episode]]] = defaultdict(dict)
    for file, text in texts.items():
        _, *parts = _TRIAL.split(text)
        arm, numbers = _arm_of(file), list(map(int, parts[::2]))
        if arms[arm].keys() & numbers:  # Another run, and not the rest of the same one.
            arm = f"{arm}/{file.name.partition('.')[0]}"
        for number, listing in zip(numbers, parts[1::2], strict=True):
            if number in arms[arm] or not number:
                raise InputError(
                    f"{file} has a trial {number} of {arm}, whose trials count from 1 and come "
                    "once each. Keep each run in a file and a folder of its own."
                )
            arms[arm][number] = {e.task: e for e in _listed(listing, f"{file}, trial {number}")}
    return [episode for arm, trials in arms.items() for episode in _played(arm, trials, notes)]


def _arm_of(file: Path) -> str:
    """The authors' files are named by their size, and only their folders tell them apart."""
    if not re.match(r"\d+_questions", file.name):
        return re.sub(r"(\.txt|\.log)?(\.gz)?$", "", file.name, flags=re.I) or "imported"
    below_root = re.search(r"hotpotqa_runs/root/(.+)", (folder := file.resolve().parent).as_posix())
    return below_root[1] if below_root else folder.name or "imported"


def _played(arm: str, trials: dict[int, dict[str, Episode]], notes: list[str]) -> list[Episode]:
    """Each question up to the first trial that has it right."""
    if missing := set(range(min(trials), max(trials))) - set(trials):
        raise InputError(f"The logs of {arm} lack trial {min(missing)}. Give the file that has it.")
    series: dict[str, list[Episode]] = defaultdict(list)
    for number in sorted(trials):
        for task, episode in trials[number].items():
            episode.arm, episode.trial = arm, number
            if not (series[task] and series[task][-1].won):
                series[task].append(episode)
    for before, after in (pair for episodes in series.values() for pair in pairwise(episodes)):
        if after.trial == before.trial + 1 and after.lessons[-1:] != before.lessons[-1:]:
            before.lesson = after.lessons[-1] if after.lessons else None
    if (first := min(trials)) > 1:
        notes.append(
            f"The log of {arm} starts at trial {first}. Questions solved before it count as solved "
            "there, and nothing is known of the earlier trials."
        )
    if short := [f"{len(t)} in trial {n}" for n, t in trials.items() if len(t) < len(series)]:
        notes.append(f"The log of {arm} has {len(series)} questions, but only {', '.join(short)}.")
    return [episode for episodes in series.values() for episode in episodes]


def _listed(listing: str, where: str) -> Iterator[Episode]:
    _, *parts = _HEADING.split(listing)
    for heading, section in zip(parts[::2], parts[1::2], strict=True):
        *blocks, rest = _ANSWER.split(section)
        if rest.strip("#\n "):
            raise InputError(
                f"{where}: the last question under {heading} has no line `Correct answer:`, so the "
                "log was cut short. Give the whole file, or remove that trial."
            )
        yield from (_episode(block, heading, where) for block in blocks)


def _episode(block: str, heading: str, where: str) -> Episode:
    if not (asked := _QUESTION.search(block)) or not (question := " ".join(asked[1].split())):
        raise InputError(f"{where}: an entry under {heading} has no line `Question:`.")
    words = "-".join(re.findall(r"\w+", question.lower())[:6])[:60]
    task = f"{words}-{zlib.crc32(question.encode()):08x}"
    episode = Episode(env="hotpotqa", task=task, objective=question, intro=f"Question: {question}")
    _, *parts = _LABEL.split(block)
    thought, is_over = "", False
    for label, text in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        if label == "Reflections":
            episode.lessons = [lesson.strip() for lesson in _LESSON.findall(text)]
        elif label == "Thought":
            thought = text
        elif label == "Action":  # One after an answer begins anew: that was the trial before.
            episode.steps = [*([] if is_over else episode.steps), Step(text, "", thought)]
            thought, is_over = "", False
        elif episode.steps:
            episode.steps[-1].observation, is_over = text, text in _VERDICTS
    said = episode.steps[-1].observation if episode.steps else ""
    episode.end(Verdict(_VERDICTS.get(said, _BY_HEADING[heading])))
    return episode
