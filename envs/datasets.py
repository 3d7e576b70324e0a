"""A benchmark's problems, from Parquet, or from JSON or JSON Lines, gzipped or not."""

import functools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic

from mulligan.envs.base import short_hash
from mulligan.inputs import InputError, how_to_install, read_text_or_gzip

LIMIT_MB = 1024  # HotpotQA's training set is 540 MB.
_SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz", ".parquet")
_SPACE = re.compile(r"\s*")


class Record(pydantic.BaseModel, frozen=True, coerce_numbers_to_str=True):
    id: Annotated[str, pydantic.Field(min_length=1)]

    @property
    def fingerprint(self) -> str:
        return short_hash(json.dumps(self.model_dump()))


R = TypeVar("R", bound=Record)


def load(data: str | Path, kind: type[R]) -> dict[str, R]:
    """The records of a file, or of a folder's only data file, by id."""
    path = Path(data).expanduser()
    if path.is_dir():
        files = sorted(file.name for file in path.iterdir() if file.name.endswith(_SUFFIXES))
        if len(files) != 1:
            holds = ", ".join(files[:8]) or "no JSON or Parquet file"
            raise InputError(f"{data} is a folder that holds {holds}. Point data at one file.")
        path /= files[0]
    if not path.is_file():
        raise InputError(f"Cannot read {data}: no such file.")
    # Not resolved: in Hugging Face's cache, a file is a link to one with no suffix.
    return _load(path.absolute(), path.stat().st_mtime_ns, path.stat().st_size, kind)


@functools.lru_cache(maxsize=2)  # A run makes one env for each worker.
def _load(path: Path, modified: int, size: int, kind: type[Record]) -> dict[str, Any]:
    records: dict[str, Record] = {}
    is_parquet = path.suffix.lower() in (".parquet", ".parq", ".pq")
    for number, raw in enumerate(_rows(path) if is_parquet else _values(path), 1):
        try:
            record = kind.model_validate(raw)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            message = fault["msg"].removeprefix("Value error, ")
            cause = f"{fault['loc'][0]}: {message}" if fault["loc"] else message
            raise InputError(
                f"{path}, record {number}: {cause}. See docs/envs.md for the format."
            ) from None
        if records.setdefault(record.id, record) is not record:
            raise InputError(f"{path}, record {number}: the id {record.id!r} is used twice.")
    if not records:
        raise InputError(f"{path} holds no records.")
    return records


def _rows(path: Path) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(
            f"{path} is a Parquet file, which needs pyarrow. {how_to_install('parquet')}"
        ) from None
    size = 0
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(batch_size=256):
                if (size := size + batch.nbytes) > LIMIT_MB << 20:
                    raise InputError(f"{path} unpacks to over the limit of {LIMIT_MB} MB.")
                yield from batch.to_pylist()
    except (OSError, UnicodeError, pyarrow.ArrowException) as error:
        raise InputError(
            f"Cannot read {path} as Parquet: {str(error).strip().rstrip('.')}. Download it again; "
            "in a Git clone, run `git lfs pull`."
        ) from None


def _values(path: Path) -> Iterator[Any]:
    """The items of one array, or of any number of values one after another."""
    text = read_text_or_gzip(path, limit_mb=LIMIT_MB)
    decoder, end = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        try:
            value, end = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not JSON: {error.msg}.") from None
        except (RecursionError, ValueError):
            raise InputError(f"{path} has a value nested too deeply, or too long.") from None
        yield from value if isinstance(value, list) else [value]
