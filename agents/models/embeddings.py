"""Models that embed. Each message of a request is a text, and each line of a reply its vector."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy
from pydantic import BaseModel, FiniteFloat, ValidationError

from mulligan.agents.models.apis.reading import cost
from mulligan.agents.models.attempt import Attempt
from mulligan.agents.models.connection import Connection
from mulligan.agents.models.faults import Fault
from mulligan.agents.protocols import Reply, Request, Usage
from mulligan.inputs import InputError

MOST_TOKENS = 256  # A local model reads no more of a text.


class _Vector(BaseModel):
    embedding: list[FiniteFloat]
    index: int | None = None


class _Usage(BaseModel, extra="allow"):
    prompt_tokens: int | None = None
    total_tokens: int | None = None


class _Response(BaseModel):
    data: list[_Vector]
    usage: _Usage | None = None


class EmbeddingEndpoint:
    def __init__(self, model: str, base_url: str, api_key: str | None, timeout: float) -> None:
        self._model, self._connection = model, Connection(base_url, "embeddings", api_key, timeout)

    def attempt(self, request: Request) -> Attempt:
        texts = [message["content"] or " " for message in request.messages]  # Servers refuse "".
        attempt = self._connection.post({"model": self._model, "input": texts})
        if attempt.error:
            return attempt
        reply = _read(attempt.received or "", len(texts))
        # A good body is only the vectors again, at twice their size.
        return replace(attempt, reply=reply, received=attempt.received if reply.fault else None)

    def close(self) -> None:
        self._connection.close()


def _read(body: str, texts: int) -> Reply:
    try:
        response = _Response.model_validate_json(body)
    except ValidationError:
        return Reply(body, fault=Fault.NO_ANSWER)
    counted = response.usage or _Usage()
    tokens = counted.prompt_tokens or counted.total_tokens or None
    usage = Usage(tokens, 0, 0, cost=cost(counted.model_extra))
    vectors = [item.embedding for item in sorted(response.data, key=lambda v: v.index or 0)]
    if len(vectors) != texts or len(set(map(len, vectors))) > 1 or not vectors[0]:
        return Reply("It lacks a whole vector for each text.", usage, fault=Fault.NO_ANSWER)
    return Reply(_as_lines(vectors), usage)


class LocalEmbeddings:
    """A sentence-transformers model in ONNX form, from a folder or the Hugging Face Hub."""

    def __init__(self, name: str) -> None:
        try:
            import onnxruntime
            import tokenizers
        except ImportError:
            raise InputError("A local model needs: pip install 'mulligan[embeddings]'") from None
        tokenizer = tokenizers.Tokenizer.from_file(_file(name, "tokenizer.json"))
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(max_length=MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._session = onnxruntime.InferenceSession(_file(name, "onnx/model.onnx"))

    def complete(self, request: Request) -> Reply:
        vectors, tokens = [], 0
        for message in request.messages:  # One by one, so that no vector depends on the batch.
            text = self._tokenizer.encode(message["content"].encode(errors="replace").decode())
            known = {"input_ids": text.ids, "attention_mask": text.attention_mask}
            inputs = {
                given.name: numpy.array([known.get(given.name, text.type_ids)], numpy.int64)
                for given in self._session.get_inputs()
            }
            mean = self._session.run(None, inputs)[0][0].mean(axis=0)
            vectors.append((mean / numpy.linalg.norm(mean)).tolist())
            tokens += len(text.ids)
        return Reply(_as_lines(vectors), Usage(tokens, 0, 0, cost=0))


def _file(model: str, name: str) -> str:
    from huggingface_hub import hf_hub_download

    if (file := Path(model, name).expanduser()).is_file():
        return str(file)
    try:
        return str(hf_hub_download(model, name))
    except Exception as error:
        raise InputError(
            f"Cannot get {name} of the embedding model {model} ({type(error).__name__}). Name a "
            "folder or a Hugging Face model that has it, as local:Xenova/all-MiniLM-L6-v2 does."
        ) from error


def _as_lines(vectors: Iterable[list[float]]) -> str:
    """Seven digits are all that a model's numbers have, and half of what servers send."""
    rounded = ([float(f"{number:.7g}") for number in vector] for vector in vectors)
    return "\n".join(json.dumps(vector, separators=(",", ":")) for vector in rounded)
