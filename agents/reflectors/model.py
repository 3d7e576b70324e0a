"""Lessons written by a model."""

import re
from collections.abc import Sequence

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


class ModelReflector:
    def __init__(
        self,
        model: Ask,
        prompts: Prompts,
        past: Sequence[Episode],
        evidence: bool,
        carry_forward: bool,
        check_lessons: bool,
        demonstration: Episode | None = None,
        for_other_tasks: bool = False,
        rewinds: bool = False,
    ) -> None:
        self._rewinds = rewinds
        self._model, self._prompts, self._past = model, prompts, past
        self._evidence, self._carry_forward, self._check = evidence, carry_forward, check_lessons
        self._demonstration, self._general = demonstration, for_other_tasks

    def reflect(self, episode: Episode) -> Lesson:
        text = self._ask(episode)
        if self._check and (objection := self._objection(text, episode)):
            again = [{"role": "assistant", "content": text}, {"role": "user", "content": objection}]
            text = self._ask(episode, again) or text
        if not (self._rewinds and (blames := _BLAME.findall(text))):
            return Lesson(text, "model")
        return Lesson(_BLAME.sub("", text).strip() or text, "model", int(blames[-1]))

    def _ask(self, episode: Episode, then: Sequence[Message] = ()) -> str:
        role = self._prompts.render(
            "reflector", instructions=episode.instructions, won=episode.won, general=self._general
        )

        def ask(last: int) -> str:
            task = {"role": "user", "content": self._prompt(episode, last)}
            return self._model([{"role": "system", "content": role}, task, *then], stop=RUNS_ON)

        return without_thinking(shrinking(ask, len(episode.steps)))

    def _prompt(self, episode: Episode, last: int) -> str:
        rejected = dict.fromkeys(s.action for s in episode.steps if s.rejected and s.action)
        shown, rewinds = self._demonstration, self._rewinds and not episode.won
        prompt = self._prompts.render(
            "reflect",
            **quote(episode, last),
            won=episode.won,
            result=episode.outcome or "",
            cut=episode.by_evaluator,
            general=self._general,
            reason=episode.reason if self._evidence else "",
            evidence=episode.evidence if self._evidence else [],
            rejected=list(rejected)[-20:] if self._evidence else [],
            carry_forward=self._carry_forward,
            demonstration=shown and quote(shown) | {"won": shown.won},
            rewinds=rewinds,
        )
        if not rewinds:
            return prompt
        blame = self._prompts.render("blame", length=len(episode.steps), replayed=episode.replayed)
        return f"{prompt}\n\n{blame}"

    def _objection(self, text: str, episode: Episode) -> str | None:
        shown = [*self._past, episode, *filter(None, [self._demonstration])]
        invented, repeated = audit.ungrounded(text, shown), audit.repeats(text, episode.lessons)
        if not (invented or repeated):
            return None
        return self._prompts.render("objection", invented=invented, repeated=repeated)


class ModelDistiller:
    """General lessons for the library, from a task's trials of which the last was won."""

    def __init__(self, model: Ask, prompts: Prompts) -> None:
        self._model, self._prompts = model, prompts

    def distil(self, episodes: Sequence[Episode]) -> list[str]:
        *failures, win = episodes
        earlier = [text for episode in failures[-3:] if (text := episode.lesson or episode.reason)]

        def ask(last: int) -> str:
            prompt = self._prompts.render("distil", earlier=earlier, **quote(win, last))
            return self._model(prompt, stop=RUNS_ON)

        reply = without_thinking(shrinking(ask, len(win.steps)))
        return re.findall(r"^ *(?:[-*\u2022]|\d[.)]) +(\S.{10,400})$", reply, re.MULTILINE)[:3]
