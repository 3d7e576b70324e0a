"""What the memories that a model writes have in common."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import StrictInt, StringConstraints

from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask
from mulligan.memory.contract import MOST_TOKENS
from mulligan.memory.entries import Entries

Number = StrictInt  # Of an entry. A plain int would take `true` for 1.
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


@dataclass(eq=False, repr=False)
class ModelMemory:
    entries: Entries
    model: Ask
    prompts: Prompts

    reads_lessons: ClassVar[bool | str] = False
    recall_tokens = MOST_TOKENS  # Most sources count what they recall, and do not measure it.
