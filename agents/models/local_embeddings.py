"""A sentence-transformers model in ONNX form, from a folder or the Hugging Face Hub."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy

from mulligan.agents.protocols import Reply, Request, Usage
from mulligan.inputs import InputError, how_to_install, read_text

_FILES = ["*.json", "onnx/model.onnx", "onnx/model.onnx?data"]
_POOLINGS: dict[str, Callable[[Any], Any]] = {
    "mean_tokens": lambda rows: rows.mean(axis=0),
    "cls_token": lambda rows: rows[0],
    "lasttoken": lambda rows: rows[-1],
    "max_tokens": lambda rows: rows.max(axis=0),
}


class LocalEmbeddings:
    """It follows the model's own files for its pooling, its length and its prefixes."""

    def __init__(self, name: str) -> None:
        try:
            import onnxruntime
            import tokenizers
        except ImportError:
            raise InputError(f"A local model needs ONNX. {how_to_install('embeddings')}") from None
        self._folder = folder = _folder(name)
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        length = self._config("sentence_bert_config").get("max_seq_length")
        length = length or min(self._config("tokenizer_config").get("model_max_length", 512), 8192)
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_length=length)
        self._tokenizer = tokenizer.compile()
        self._session = onnxruntime.InferenceSession(folder / "onnx/model.onnx")
        pooling = self._config("1_Pooling/config")
        modes = [key.removeprefix("pooling_mode_") for key in pooling if pooling[key] is True]
        modes = [mode for mode in modes if mode != "include_prompt"] or ["mean_tokens"]
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        has_more = any(folder.glob("*_Dense")) or modes[1:] or modes[0] not in _POOLINGS
        if has_more and self._output != "sentence_embedding":
            raise InputError(f"{name} has a pooling or a last layer that only a server can run.")
        self._pooled = _POOLINGS.get(modes[0], _POOLINGS["mean_tokens"])
        prompts = self._config("config_sentence_transformers").get("prompts") or {}
        document = prompts.get("document", prompts.get("passage", ""))
        self.prefixes = prompts.get("query", ""), document

    def complete(self, request: Request) -> Reply:
        vectors, tokens = [], 0
        for message in request.messages:  # One by one, so that no vector depends on the batch.
            text = self._tokenizer.encode(message["content"].encode(errors="replace").decode())
            known = {"input_ids": text.ids, "attention_mask": text.attention_mask}
            inputs = {
                given.name: numpy.array([known.get(given.name, text.type_ids)], numpy.int64)
                for given in self._session.get_inputs()
            }
            [[rows]] = self._session.run([self._output], inputs)
            vector = self._pooled(rows) if rows.ndim > 1 else rows
            vectors.append((vector / numpy.linalg.norm(vector)).tolist())
            tokens += len(text.ids)
        return Reply(as_lines(vectors), Usage(tokens, 0, 0, cost=0))

    def _config(self, name: str) -> dict[str, Any]:
        file = self._folder / f"{name}.json"
        try:
            return dict(json.loads(read_text(file, limit_mb=16))) if file.is_file() else {}
        except (TypeError, json.JSONDecodeError):
            raise InputError(f"{file} is not a JSON object. Download the model again.") from None


def _folder(model: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        folder = Path(model).expanduser()
        if not folder.is_dir():
            folder = Path(snapshot_download(model, allow_patterns=_FILES))
        for name in ("tokenizer.json", "onnx/model.onnx"):
            (folder / name).stat()
    except Exception as error:
        raise InputError(
            f"Cannot get tokenizer.json and onnx/model.onnx of the embedding model {model} "
            f"({type(error).__name__}). Name a folder or a Hugging Face model that has them, as "
            "local:Xenova/all-MiniLM-L6-v2 does."
        ) from error
    return folder


def as_lines(vectors: Iterable[list[float]]) -> str:
    """Seven digits are all that a model's numbers have, and half of what servers send."""
    rounded = ([float(f"{number:.7g}") for number in vector] for vector in vectors)
    return "\n".join(json.dumps(vector, separators=(",", ":")) for vector in rounded)
