"""Sorts a stream's losses by their causes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

from mulligan.agents.models.roles import PLAYING_ROLES
from mulligan.experiments.analysis.losses import LossFigures
from mulligan.experiments.analysis.stats import mean
from mulligan.experiments.causes.forks import Forks, Result, calls_no_model, check_times, priced
from mulligan.experiments.causes.hindsight import Hindsight
from mulligan.experiments.causes.one_loss import ENOUGH, MOST_TESTS, Inquest, LostEpisode
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.reports import losses as words
from mulligan.experiments.reports.blocks import Block
from mulligan.experiments.reports.formatting import plural
from mulligan.experiments.store.calls import Spend
from mulligan.experiments.store.forks import Fork
from mulligan.experiments.store.losses import Loss, SortedLosses
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.selection import find_keys
from mulligan.inputs import InputError
from mulligan.records import Episode
from mulligan.seeds import seed_for
from mulligan.tokens import tokens_in

SAMPLE, TIMES = 20, 16
LIKELY_TESTS = 2  # Of one loss.


class WhyLost(Result):
    """Once all its forks have ended, it has the attributes of `LossFigures`."""

    def __init__(self, run: RunReader, asked: dict[str, Any]) -> None:
        """The arguments that pick the losses are taken out of `asked`."""
        super().__init__()
        which = {name: asked.pop(name, None) for name in "arm env repeat position trial".split()}
        keys = find_keys(run, **which)
        self.arm = min({key.arm for key in keys}, key=list(run.manifest.arms).index)
        self.only = {name: value for name, value in which.items() if value and name != "arm"}
        self.losses: dict[str, int] | None = None
        self._folder, trials = run.folder, run.settings["trials"]
        wanted = [which["trial"]] if which["trial"] else range(1, trials + 1)
        self._keys = {key for key in keys if key.arm == self.arm and key.trial in wanted}
        if not self._keys:
            raise InputError(f"The arm {self.arm} has no trial {which['trial']!r}.")

    def sort(self, forks: Forks, sample: int | None, times: int | None, dry_run: bool) -> None:
        if not (sample is None or (isinstance(sample, Integral) and sample >= 0)):
            raise InputError(f"--sample is a whole number of losses, from 0, not {sample!r}.")
        run, arm = forks.store, forks.arms[self.arm]
        is_greedy = arm.settings.temperature == 0 and "temperature" not in arm.dropped
        usual = 1 if is_greedy and arm.plays_with_a_model else TIMES
        self.player, self.times = arm.player, check_times(usual if times is None else times)
        lost, seed = list(self._lost(forks, arm)), run.settings["seed"]
        first = [Loss(each.key, "first_contact") for each in lost if each.is_first_contact]
        rest = [each for each in lost if not each.is_first_contact]
        # A larger sample holds a smaller, so that asking for more pays only for the rest.
        rest.sort(key=lambda each: seed_for(seed, "why", *each.key))
        drawn = rest[: SAMPLE if sample is None else sample]
        inquests = [Inquest(forks, each) for each in drawn]
        plain = forks.checked([Fork(each.key, 0) for each in drawn]) if drawn else []
        self.total, self.first_contacts, self.sampled = len(lost), len(first), len(drawn)
        self.most_forks = len(drawn) * MOST_TESTS * self.times
        forks.say(self._likely_cost(run, arm, inquests))
        if dry_run:
            return
        tried = forks.each(lambda n: inquests[n].hold(plain[n], self.times), range(len(drawn)))
        found = SortedLosses(self.arm, self.only, len(lost), first + tried)
        others = [s for s in run.manifest.losses if (s.arm, s.only) != (self.arm, self.only)]
        run.save(replace(run.manifest, losses=[found, *others]))
        self._figures = LossFigures(found, self.arm, arm.player)
        vars(self).update(vars(self._figures))
        self.finding = words.finding(self._figures)
        removed = self._figures.mostly_removed
        self.advice = {cause: words.advice(cause, removed) for cause in self._figures.examples}

    def blocks(self) -> Iterator[Block]:
        yield self.finding
        yield words.table(self._figures)
        yield from words.examples(self._figures, self._folder)
        if len(envs := sorted({key.env for key in self._keys})) > 1:
            yield f"This pools {len(envs)} envs. For one alone, add a flag such as --env {envs[0]}."

    def _lost(self, forks: Forks, arm: Arm) -> Iterator[LostEpisode]:
        run, has_secrets = forks.store, False
        for repeat, env in sorted({(k.repeat, run.manifest.stream_of(k.env)) for k in self._keys}):
            hindsight = Hindsight(forks.theory_of)
            for batch in _batches(run, arm.name, repeat, env):
                for episode in (episode for episode in batch if episode.key in self._keys):
                    has_secrets = True
                    if not episode.solved:
                        yield LostEpisode.of(episode, hindsight, bool(arm.saved_memory))
                for episode in batch:
                    if not (episode.frozen or arm.frozen_memory):
                        hindsight.show(episode)
        if not has_secrets:
            raise InputError(
                f"No task that {arm.name} has played states secrets, and losses are sorted by "
                "those. Ask about one episode instead, with --position N."
            )

    def _likely_cost(self, run: RunReader, arm: Arm, inquests: list[Inquest]) -> str:
        """Going by the arm's wins, since a loss may end early."""
        lead = f"{self.arm} lost {plural(self.total, 'episode')}"
        lead += f", of which {self.first_contacts:,} as first contacts, which need no fork."
        if not (likely := self.sampled * LIKELY_TESTS * min(ENOUGH, self.times)):
            return lead
        lead += f" To try {self.sampled:,} of the others takes about {likely:,} forks"
        lead += f" (at most {self.most_forks:,})"
        if not arm.plays_with_a_model:
            return f"{lead}, and {calls_no_model(arm, likely)}."
        played = [e for e in run.episodes(arm=arm.name) if e.key in self._keys and not e.broken]
        like: list[Episode] = [episode for episode in played if episode.solved] or played
        spend = run.spend()
        roles = (pair for episode in like for pair in spend.get(episode.paid_by, {}).items())
        paid = sum((own for role, own in roles if role in PLAYING_ROLES), Spend())
        entries = mean(tokens_in(entry.text for entry in each.entries) for each in inquests) or 0
        longer = max(entries - (mean(tokens_in(e.lessons) for e in like) or 0), 0) * paid.calls
        scale = (1 + longer / paid.tokens) if paid.tokens else 1
        sums = priced(paid, likely / len(like), scale)
        return f"{lead}. Going by its own episodes, that is about {sums}."


def _batches(run: RunReader, arm: str, repeat: int, env: str | None) -> list[list[Episode]]:
    """A stream's episodes with secrets. Its memory is shown each batch before the next begins."""
    places, batches = run.places(arm, repeat), defaultdict(list)
    for episode in run.episodes(arm=arm, repeat=repeat, env=env):
        if episode.secrets and not episode.broken:
            batches[places[episode.key].batch].append(episode)
    return [batches[number] for number in sorted(batches)]
