"""An arm's memory as the loop sees it: in a fixed order, with its calls and changes stored."""

import contextlib
import copy
import itertools
import json
import math
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mulligan.agents.models.context import context_for, recall_limit
from mulligan.agents.models.faults import REFUSED, BadReply, Stopped
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Ask
from mulligan.envs.ideal.defects import LACKING
from mulligan.envs.ideal.learner import Learner
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.running.calls.journal import Journal
from mulligan.experiments.running.calls.ledger import RunLedger
from mulligan.experiments.running.calls.models import Models
from mulligan.experiments.running.episode.player import break_off
from mulligan.memory.contract import MOST_TOKENS
from mulligan.memory.entries import BAD_REPLY, Change, Entries, Entry
from mulligan.memory.feedback import as_seen
from mulligan.memory.rankers import Chance, Embeddings, FullText, Ranker, Recency
from mulligan.memory.recalled import Item, ranked, within
from mulligan.records import Episode, Key
from mulligan.seeds import seed_for
from mulligan.tokens import tokens_in

if TYPE_CHECKING:
    from mulligan.experiments.running.outside.proxy import Proxy

TEXTS_A_CALL = 32  # The least that common embedding servers take at once.
FEWEST_TOKENS = 64  # Lessons shorter than this are not what fills a context.


class ArmMemory:
    """A resume rebuilds it by showing it the stored episodes again."""

    def __init__(
        self,
        plan: Plan,
        arm: Arm,
        repeat: int,
        models: Models,
        ledger: RunLedger,
        donor: Callable[[Episode], list[str]],
        heard: Callable[[Episode, bool | None], None] = lambda episode, usable: None,
        streams: int = 1,
    ) -> None:
        """`heard` gets each episode, and whether the model, if it was asked, replied usably.

        The plan is that of one of the run's `streams`.
        """
        self._heard = heard
        self._arm, self._models, self._ledger = arm, models, ledger
        self._library, self._seed = plan.library(arm), seed_for(arm.settings.seed, repeat)
        self._lock = threading.Lock()  # A memory's own code never runs in two threads at once.
        self._episode: Episode | None = None  # The one whose turn it is.
        self._journals: dict[Key, Journal] = {}
        self._vectors: dict[str, str] = {}  # As JSON, in a quarter of the room of a list.
        self._turns = itertools.count(1)
        saved = plan.memories[arm.saved_memory].entries if arm.saved_memory else []
        self._plan, self._positions_done = plan, 0
        self._context: int | None = None  # The smallest that its episodes have recorded.
        self._given: dict[Key, list[Item]] = {}  # To the episodes that are being played.
        self._entries = Entries(saved, arm.window_tokens, self._new_ranker)
        self._history: Entries | None = Entries(saved)  # As stored, while it is being rebuilt.
        embeds = arm.settings.embedding_model and arm.memory.takes("embed")
        offered = arm.offered | {
            "seed": self._seed,
            "model": None if arm.model_for(Role.MEMORY) is None else self._ask,
            "embed": self._embed if embeds else None,
            "entries": self._entries if arm.has_entries else None,
            "donor": donor if arm.traits.donor_task else None,
            "task_secrets": self._task_secrets if arm.is_told else None,
            "new_learner": self._new_learner if arm.is_ideal else None,
        }
        self._opened = contextlib.ExitStack()
        self._proxy = self._new_proxy() if arm.memory.uses_proxy else None
        if arm.memory.takes("folder"):
            folder = tempfile.TemporaryDirectory(prefix="mulligan-", ignore_cleanup_errors=True)
            offered["folder"] = Path(self._opened.enter_context(folder))
        offered |= self._proxy.handed(self._opened) if self._proxy else {}
        try:
            self._memory = arm.memory.build(offered)
        except BaseException:
            self._opened.close()
            raise
        self._entries.begin_turn("", frozen=bool(arm.frozen_memory))
        users = sum(other.memory.found is self._memory for other in plan.arms)
        if users * plan.settings.repeats * streams > 1:  # It was handed over as an object.
            self._memory = copy.deepcopy(self._memory)

    def close(self) -> None:
        """An object that was handed over is its owner's to close."""
        with self._opened, self._lock:
            try:
                if hasattr(self._memory, "close") and not self._arm.memory.is_shared:
                    self._memory.close()
            except (Exception, Stopped) as error:  # All its work is stored by now.
                self._ledger.log.error(f"The memory of {self._arm.name} failed to close", error)

    def recall(self, episode: Episode) -> list[str]:
        def failed(why: str) -> None:
            break_off(episode, f"The memory could not recall. {why}")

        arm, general = self._arm, self._library.recall(episode) if self._library else []
        items = [Item(text, None, (math.inf, -place)) for place, text in enumerate(general)]
        with self._ledger.catching(episode.key, failed), self._turn_of(episode):
            said = self._memory.recall(as_seen(episode)) or []
            said = [said] if isinstance(said, str | Entry) else [*said]
            room = recall_limit(arm.most_recalled, self._context)
            if arm.is_equipped:  # The limit is on what it reads, and not on what it is handed.
                room, episode.context = MOST_TOKENS, self._context
            room = sys.maxsize if arm.keeps_a_folder else room
            episode.dropped = self._entries.dropped
            items += within(room, ranked(said, self._entries, arm.traits.drops_oldest), episode)
        self._given[episode.key] = items
        return [] if episode.broken else [item.text for item in items]

    def make_room(self, episode: Episode) -> bool:
        """Halve what an episode may be given, unless that is too little to fill a context."""
        arm, key = self._arm, episode.key
        room = recall_limit(arm.most_recalled, episode.context) if arm.is_equipped else math.inf
        if (
            tokens := int(min(tokens_in(episode.lessons), room)) // 2
        ) < FEWEST_TOKENS or arm.keeps_a_folder:
            return False
        if not arm.per_task:  # So that later episodes need not find it out again.
            episode.context = context_for(tokens)
        if not arm.is_equipped:
            self._given[key] = within(tokens, self._given[key], episode)
            episode.lessons = [item.text for item in self._given[key]]
        return True

    def remember(self, episode: Episode) -> str | None:
        """Gives the reason if it fails. No resume could rebuild a memory that went on."""
        failures: list[str] = []
        # It is learnt from the record, and in order, so that neither timing nor a resume sways it.
        self._entries.tokens = recall_limit(self._entries.tokens, episode.context)
        self._context = min(filter(None, [self._context, episode.context]), default=None)
        self._given.pop(episode.key, None)
        ends_a_stage = self._ends_a_stage(episode)
        if not (episode.broken or episode.frozen or self._arm.frozen_memory):
            with self._ledger.catching(episode.key, failures.append), self._turn_of(episode):
                self._memory.remember(as_seen(episode, self._arm.settings.feedback))
            if hasattr(self._memory, "end_stage") and ends_a_stage and not failures:
                with self._ledger.catching(episode.key, failures.append), self._turn_of(episode):
                    self._memory.end_stage()
        journal = self._journals.pop(episode.key, None)
        with self._lock:
            turn, changes = next(self._turns), self._entries.take_changes()
            if not failures and self._follows_history(episode.key, changes):
                return None
        if failures:
            return f"The memory of {episode.arm} failed. {failures[0]}"
        was_asked = bool(journal and journal.has_asked(Role.MEMORY))
        self._heard(episode, False if BAD_REPLY in changes else was_asked or None)
        if changes or self._arm.has_entries:
            self._ledger.keep_changes(episode.key, turn, changes)
        return None

    def _ends_a_stage(self, episode: Episode) -> bool:
        """In a batch, a stage's last position need not be the last to finish."""
        if not (episode.position and self._plan.is_last(self._arm, episode.key, episode.outcome)):
            return False
        self._positions_done += 1
        return self._positions_done in itertools.accumulate(s.length for s in self._plan.stages)

    def _follows_history(self, key: Key, changes: list[Change]) -> bool:
        """Where the run has been before, the entries become what they then were."""
        kept = self._ledger.kept_changes(key)
        if kept is None or self._history is None:
            self._history = None if self._arm.has_entries else self._history
            return False
        for change in kept:
            self._history.apply(change)
        if changes != kept:
            self._entries.become(self._history)
        return True

    def steps_to_copy(self, trials: Sequence[Episode]) -> int:
        with self._lock:
            seen = [as_seen(trial, self._arm.settings.feedback) for trial in trials]
            return min(max(int(self._memory.steps_to_copy(seen)), 0), len(trials[-1].steps) - 1)

    @contextlib.contextmanager
    def _turn_of(self, episode: Episode) -> Iterator[None]:
        with self._lock:
            self._episode = episode
            frozen = episode.frozen or bool(self._arm.frozen_memory)
            self._entries.begin_turn(_origin(episode.key), frozen)
            proxy = self._proxy
            try:
                with proxy.billing(self._journal(episode)) if proxy else contextlib.nullcontext():
                    yield
            except BadReply:
                self._entries.note_bad_reply()
            except REFUSED:
                if episode.key not in self._ledger.past.remembered:
                    self._ledger.note(f"Some prompts of the memory of {episode.arm} were refused.")
                self._entries.note_bad_reply()
            finally:
                self._episode = None

    def _task_secrets(self) -> list[str]:
        assert self._episode
        return list(self._episode.secrets.values())

    def _new_learner(self, episode: Episode, lacks: str | None) -> Learner:
        theory = self._plan.env_of(episode.key).theory
        assert theory, "The plan would have been refused."
        return LACKING[lacks](theory(episode.instructions))

    def _new_ranker(self) -> Ranker:
        settings = self._arm.settings
        name = settings.ranker if self._arm.traits.ranks else None
        if not (name or settings.embedding_model):
            self._ledger.note("Entries are ranked by full text, since no embedding_model is set.")
        rankers: dict[str, Callable[[], Ranker]] = {
            "text": FullText,
            "embeddings": lambda: Embeddings(self._embed, self._models.prefixes(self._arm)),
            "recency": Recency,
            "random": lambda: Chance(self._seed),
        }
        return rankers[name or ("embeddings" if settings.embedding_model else "text")]()

    def _ask(self, *arguments: Any, **keywords: Any) -> str:
        return self._asker(Role.MEMORY)(*arguments, **keywords)

    def _embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Each text is paid for once."""
        if isinstance(texts, str):
            raise TypeError("embed() takes a list of texts.")
        texts = list(texts)
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        for start in range(0, len(new), TEXTS_A_CALL):
            some = new[start : start + TEXTS_A_CALL]
            reply = self._asker(Role.EMBEDDING)([{"role": "user", "content": t} for t in some])
            self._vectors.update(zip(some, reply.splitlines(), strict=True))
        return [json.loads(self._vectors[text]) for text in texts]

    def _asker(self, role: Role) -> Ask:
        """A model, billed to the episode that is being recalled for or remembered."""
        if (episode := self._episode) is None:
            raise Stopped("A memory may call a model in recall() and remember() only.")
        ask = self._journal(episode).asker(self._models, self._arm, role)
        assert ask
        return ask

    def _journal(self, episode: Episode) -> Journal:
        if episode.key not in self._journals:
            calls, seed = self._ledger.earlier_calls(episode.key), self._arm.settings.seed
            self._journals[episode.key] = Journal(episode, seed, calls, self._ledger)
        return self._journals[episode.key]

    def _new_proxy(self) -> "Proxy":
        from mulligan.experiments.running.outside.proxy import Proxy  # Few runs need a server.

        return Proxy(self._models, self._arm, Role.MEMORY, self._ledger)


def _origin(key: Key) -> str:
    place = f", position {key.position}" if key.position else ""
    trial = f", trial {key.trial}" if key.trial > 1 or not place else ""
    return f"{key.env} {key.task}{place}{trial}"
