"""What the episodes that a memory had been shown could have told it of each secret."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from mulligan.envs.ideal.learner import Learner
from mulligan.envs.ideal.theory import Question, Theory
from mulligan.experiments.store.history import words_of
from mulligan.records import Episode, Key

ODDS = 4  # A wrong answer is ruled out once the right one is this many times as likely.
Secret = tuple[str, str]  # An env, and the sentence. With another sentence, it is a new secret.


class Known(NamedTuple):
    """Of one secret of a task, when that began."""

    is_settled: bool
    ruled_out: frozenset[str]  # Mistakes.
    topics: frozenset[Hashable]  # The episodes that share one of these bear on it.

    def foresees(self, mistake: str | None) -> bool:
        return self.is_settled or mistake in self.ruled_out


class Shown(NamedTuple):
    key: Key
    secrets: dict[str, str]
    topics: set[Hashable]
    proved: set[str]  # The sentences of the secrets that it broke, or won with.
    words: set[str]


class Hindsight:
    """It goes by the env's ideal learner, if there is one, and else by wins and mistakes."""

    def __init__(self, theory_of: Callable[[Episode], Theory | None]) -> None:
        self._theory_of = theory_of
        self._learners: dict[tuple[str, Theory], Learner] = {}
        self._met, self._settled = set[Secret](), set[Secret]()
        self._mistakes: dict[Secret, set[str]] = defaultdict(set)
        self.shown: list[Shown] = []

    def show(self, episode: Episode) -> None:
        env, secrets = episode.env, episode.secrets
        text = "\n".join([episode.opening, *(step.observation for step in episode.steps)])
        proved = {said for said in secrets.values() if episode.solved or said in text}
        self._settled |= {(env, said) for said in proved}
        for id, mistake in breaks(episode):
            self._mistakes[env, secrets[id]].add(mistake)
            proved.add(secrets[id])
        self._met |= (met := {(env, said) for said in secrets.values()})
        topics: set[Hashable] = {env, *met}
        if learner := self._learner(episode):
            topics |= {(env, q.secret) for q in learner.theory.questions(text, learner.past)}
            learner.learn(text)
        words = words_of(" ".join([text, *(step.action for step in episode.steps)]))
        self.shown.append(Shown(episode.key, secrets, topics, proved, words))

    def known(self, episode: Episode) -> dict[str, Known]:
        """By the id of each of the task's secrets."""
        learner, known = self._learner(episode), {}
        for id, said in episode.secrets.items():
            secret = episode.env, said
            mistakes = frozenset(self._mistakes[secret])
            known[id] = Known(secret in self._settled, mistakes, frozenset([secret]))
            if learner and (answers := list(_right_answers(learner, episode, said))):
                inferred = _inferred(learner, answers, secret)
                # A secret that was never met is new, unless others give it away altogether.
                known[id] = inferred if inferred.is_settled or secret in self._met else known[id]
        return known

    def _learner(self, episode: Episode) -> Learner | None:
        if not (theory := self._theory_of(episode)):
            return None
        if (episode.env, theory) not in self._learners:
            self._learners[episode.env, theory] = Learner(theory)
        return self._learners[episode.env, theory]


def breaks(episode: Episode) -> list[tuple[str, str]]:
    """The id of each secret that it broke, and how."""
    broke = (step for step in episode.steps if step.broke in episode.secrets)
    return [(str(step.broke), step.how_broken) for step in broke]


def _right_answers(learner: Learner, episode: Episode, said: str) -> Iterator[tuple[Question, str]]:
    """Of the task's questions that the secret decides."""
    theory = learner.theory
    asked = theory.questions(episode.opening, learner.past)
    for question, plain in zip(asked, theory.questions(episode.opening), strict=True):
        if right := theory.stated(plain, said):
            yield question, right


def _inferred(learner: Learner, answers: list[tuple[Question, str]], secret: Secret) -> Known:
    is_settled, ruled_out, (env, _) = True, set[str](), secret
    for question, right in answers:
        chances = {answer: p for [answer], p in learner.chances((question,), [question]).items()}
        own = chances.pop(right, 0)
        # Where the evidence points elsewhere, no memory of it would have helped.
        is_best = own >= max(chances.values(), default=0) * (1 - 1e-9)
        unlikely = {answer for answer, p in chances.items() if is_best and p * ODDS <= own}
        is_settled, ruled_out = is_settled and unlikely == chances.keys(), ruled_out | unlikely
    # A tip is heard in another task than the one that it is about, so any may bear on it.
    topics = (env if question.tips else (env, question.secret) for question, _ in answers)
    return Known(is_settled, frozenset(ruled_out), frozenset([secret, *topics]))
