"""The package `mem0ai` on a local store, with its own prompts and client, behind the proxy."""

import logging
import os
import tempfile
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from mulligan.agents.models.faults import BadReply
from mulligan.memory.contract import MOST_TOKENS
from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode

WHOSE = {"agent_id": "player"}


class Mem0:
    reads_lessons, ranks, needs_embeddings, needs_package = False, False, True, "mem0"
    recall_tokens, lessons_recalled, own_prompt_tokens = MOST_TOKENS, 2, 8000

    def __init__(
        self,
        entries: Entries,
        base_url: str,
        api_key: str,
        folder: Path,
        count: Annotated[int, Field(ge=1)] = 20,
    ) -> None:
        self.entries, self.folder, self.count = entries, folder, count
        self._base_url, self._api_key, self._package = base_url, api_key, _package()

    def recall(self, episode: Episode) -> list[Entry]:
        found = self.store.search(episode.opening, top_k=self.count, filters=WHOSE)["results"]
        return self.entries.fitting(filter(None, (self.entries.find(f["memory"]) for f in found)))

    def remember(self, episode: Episode) -> None:
        turns = [("user", episode.opening)]
        for step in (step for step in episode.steps if step.action):
            turns += [("assistant", step.action), ("user", step.observation)]
        if episode.outcome:
            turns.append(("user", "The task was won." if episode.won else "The task was lost."))
        messages = [{"role": role, "content": text} for role, text in turns]
        store = self.store
        try:
            added = store.add(messages, **WHOSE)["results"]
        except (AttributeError, TypeError) as error:  # It trusts the shape of the model's JSON.
            raise BadReply(str(error)) from error
        for each in added:
            self.entries.add(each["memory"])

    def close(self) -> None:
        if store := vars(self).get("store"):
            for opened in (store.llm.client, store.vector_store.client, store):
                opened.close()

    @cached_property
    def store(self) -> Any:
        """It is opened at first use, when the model can be asked how long its vectors are."""
        import openai

        direct = openai.DefaultHttpxClient(trust_env=False, verify=False, timeout=None)
        client = openai.OpenAI(
            base_url=self._base_url, api_key=self._api_key, http_client=direct, max_retries=0
        )
        size = len(client.embeddings.create(model="any", input="size").data[0].embedding)
        ours = {"provider": "openai", "config": {"api_key": self._api_key}}
        local = {"path": str(self.folder / "vectors"), "embedding_model_dims": size}
        config = {"llm": ours, "embedder": ours, "vector_store": {"config": local}}
        store = self._package.Memory.from_config(config | {"history_db_path": ":memory:"})
        # Its own clients go elsewhere if the environment says so.
        store.llm.client = store.embedding_model.client = client
        store.vector_store._bm25_encoder = False
        for entry in self.entries:  # Those of a saved memory.
            store.add(entry.text, infer=False, **WHOSE)
        return store


@cache
def _package() -> Any:
    """With no telemetry, no files at home, and none of the optional models that it downloads."""
    os.environ["MEM0_TELEMETRY"] = "False"
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("MEM0_DIR", home)
        from mem0.memory import main, telemetry
        from mem0.utils import spacy_models
    if os.environ["MEM0_DIR"] == home:
        del os.environ["MEM0_DIR"]
    main.MEM0_TELEMETRY = telemetry.MEM0_TELEMETRY = False  # It may have been imported before.
    spacy_models._load_failed_full = spacy_models._load_failed_lemma = True
    logging.getLogger("mem0").addHandler(logging.NullHandler())
    return main
