"""Lessons written by a model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mulligan.agents import audit
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask, Message
from mulligan.agents.reply import without_thinking
from mulligan.agents.transcript import RUNS_ON, quote, shrinking
from mulligan.records import Episode, Lesson

_BLAME = re.compile(
    r"[*_#`]{0,4}(?:\b(?:step to )?blamed?(?: step)?[*_ ]{0,3}:|^blame(?= step))"
    r"[*_`\s]{0,6}(?:steps?)?[*_ #]{0,4}(\d{1,6})\b(?:-\d+)?[*_`.]{0,4}",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(eq=False, repr=False)
class ModelReflector:
    model: Ask
    prompts: Prompts
    past: Sequence[Episode]
    evidence: bool
    carry_forward: bool
    check_lessons: bool
    demonstration: Episode | None = None
    for_other_tasks: bool = False
    rewinds: bool = False

    def reflect(self, episode: Episode) -> Lesson:
        text = self._ask(episode)
        if self.check_lessons and (objection := self._objection(text, episode)):
            again = [{"role": "assistant", "content": text}, {"role": "user", "content": objection}]
            text = self._ask(episode, again) or text
        if not (self.rewinds and (blames := _BLAME.findall(text))):
            return Lesson(text, "model")
        return Lesson(_BLAME.sub("", text).strip() or text, "model", int(blames[-1]))

    def _ask(self, episode: Episode, then: Sequence[Message] = ()) -> str:
        about = {"instructions": episode.instructions, "won": episode.won}
        role = self.prompts.render("reflector", **about, general=self.for_other_tasks)

        def ask(last: int) -> str:
            task = {"role": "user", "content": self._prompt(episode, last)}
            return self.model([{"role": "system", "content": role}, task, *then], stop=RUNS_ON)

        return without_thinking(shrinking(ask, len(episode.steps)))

    def _prompt(self, episode: Episode, last: int) -> str:
        rejected = dict.fromkeys(s.action for s in episode.steps if s.rejected and s.action)
        shown, rewinds = self.demonstration, self.rewinds and not episode.won
        prompt = self.prompts.render(
            "reflect",
            **quote(episode, last),
            won=episode.won,
            result=episode.outcome or "",
            cut=episode.by_evaluator or episode.is_stuck,
            general=self.for_other_tasks,
            reason=episode.reason if self.evidence else "",
            evidence=episode.evidence if self.evidence else [],
            rejected=list(rejected)[-20:] if self.evidence else [],
            carry_forward=self.carry_forward,
            demonstration=shown and quote(shown) | {"won": shown.won},
            rewinds=rewinds,
            multiline=episode.multiline,
        )
        if not rewinds:
            return prompt
        blame = self.prompts.render("blame", length=len(episode.steps), replayed=episode.replayed)
        return f"{prompt}\n\n{blame}"

    def _objection(self, text: str, episode: Episode) -> str | None:
        shown = [*self.past, episode, *filter(None, [self.demonstration])]
        invented, repeated = audit.ungrounded(text, shown), audit.repeats(text, episode.lessons)
        if not (invented or repeated):
            return None
        return self.prompts.render("objection", invented=invented, repeated=repeated)


@dataclass(eq=False, repr=False)
class ModelDistiller:
    """General lessons for the library, from a task's trials of which the last was won."""

    model: Ask
    prompts: Prompts

    def distil(self, episodes: Sequence[Episode]) -> list[str]:
        *failures, win = episodes
        earlier = [text for episode in failures[-3:] if (text := episode.lesson or episode.reason)]
        reply = self.prompts.consult(self.model, "distil", win, len(win.steps), earlier=earlier)
        return re.findall(r"^ *(?:[-*\u2022]|\d[.)]) +(\S.{10,400})$", reply, re.MULTILINE)[:3]
