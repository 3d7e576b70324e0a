"""What Oddhouse's rules tell a reader, for the ideal learner."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from mulligan.envs.ideal.theory import Clue, Question, Rule, Theory
from mulligan.envs.oddhouse.baseline import proved_by
from mulligan.envs.oddhouse.errands import Errand
from mulligan.envs.oddhouse.secrets import EXCEPTION, TOOL, Secret


class HouseRules(Theory):
    """A material's two brushes differ, so they are one secret here: a pair."""

    def questions(self, text: str, past: Sequence[str] = ()) -> list[Question]:
        errand = Errand.read(text)
        return [_question(secret) for secret in errand.secrets.values()] if errand else []

    def hypotheses(self, secret: Any) -> Sequence[Rule]:
        names = [way.name for way in secret.sort.ways]
        return list(itertools.permutations(names, 2 if secret.sort is TOOL else 1))

    def answer(self, rule: Rule, question: Question) -> str:
        return str(rule[question.cue[0].sort is EXCEPTION])

    def clues(self, text: str, questions: Sequence[Question]) -> Iterator[Clue]:
        for secret, way, safe in proved_by(Errand.read(text), text):
            yield Clue((_question(secret),), (way.name,), safe, not safe)

    def stated(self, question: Question, text: str) -> str | None:
        [secret] = question.cue
        return next((way.name for way in secret.sort.ways if secret.rule(way) in text), None)

    def advice(self, questions: Sequence[Question], answers: Sequence[str]) -> list[str]:
        pairs = zip((question.cue[0] for question in questions), answers, strict=True)
        return [s.rule(way) for s, name in pairs for way in s.sort.ways if way.name == name]


def _question(secret: Secret) -> Question:
    return Question(secret._replace(sort=TOOL) if secret.sort is EXCEPTION else secret, (secret,))


THEORY = HouseRules()
