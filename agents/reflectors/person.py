"""A person who reads each episode and has the last word on its lesson."""

import sys
import threading

from mulligan.agents.models.faults import Stopped
from mulligan.agents.protocols import Ask, Request
from mulligan.inputs import printable
from mulligan.records import Episode, Lesson

_CHOICES = (
    "Enter keeps the lesson. Type advice to add it, '= text' to replace it, '-' to strike it."
)


def review(person: Ask, episode: Episode, lesson: Lesson) -> Lesson:
    lines = [f"{episode.env} {episode.task}, {episode.arm}, trial {episode.trial}"]
    lines += [f"Objective: {episode.objective}", episode.intro]
    lines += [f"{n}> {s.action}\n{s.observation}" for n, s in enumerate(episode.steps, 1)]
    lines += [f"Verdict: {episode.outcome}. {episode.reason}"]
    lines += [f"Lesson: {lesson.text or '(none)'}", _CHOICES]
    answer = person("\n".join(lines)).strip()
    if not answer:
        return lesson
    if answer == "-" or answer.startswith("="):
        return Lesson(answer[1:].strip(), "person", lesson.blamed)
    if not lesson.text:
        return Lesson(answer, "person", lesson.blamed)
    text = f"{lesson.text}\nAdvice from a person: {answer}"
    return Lesson(text, f"{lesson.author} and person", lesson.blamed)


class Keyboard:
    """Puts one question at a time to whoever is at the terminal."""

    _turn = threading.Lock()

    def complete(self, request: Request) -> str:
        with self._turn:
            question = printable(request.messages[-1]["content"])
            print(f"\n{question}\n> ", end="", file=sys.stderr, flush=True)
            try:
                return input()
            except EOFError:
                raise Stopped("The run needs a person's answer, and the input has ended.") from None
