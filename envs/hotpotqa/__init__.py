"""HotpotQA's distractor setting: search a question's own articles, then answer it."""

import difflib
import html
import re
import string
import unicodedata
from pathlib import Path
from typing import Annotated, Any

import pydantic

from mulligan.envs import datasets
from mulligan.envs.base import Reward, Scene, TextEnv

INSTRUCTIONS = """\
Answer a question from a small set of articles. It usually takes facts from two of them.

Commands:
search[title]  Read the article with this title. If there is none, you get the closest titles.
lookup[word]  Read the next sentence that has the word, in the article you last opened.
finish[answer]  Give your one answer. It must match the expected one word for word, apart \
from case, punctuation and articles. That is nearly always one to four words, as an article \
spells them: the name, date or number alone, or yes or no. A sentence or an added detail is wrong.

Example. Question: Which sea receives the river that flows through the capital of Hungary?
Thought: I need the river first.
Action: search[capital of Hungary]
<observation>
No article has that title. Closest titles: [Hungary] [Budapest] [Danube]
</observation>
Thought: The capital has its own article.
Action: search[Budapest]
<observation>
Budapest: Budapest is the capital of Hungary. It stands on both banks of the Danube.
</observation>
Thought: Now where the Danube ends.
Action: search[Danube]
<observation>
Danube: The Danube rises in Germany. It empties into the Black Sea.
</observation>
Thought: That answers it.
Action: finish[Black Sea]"""

_COMMAND = re.compile(r"(search|lookup|finish)\s*\[(.*)\]", re.I | re.S)
_NEAR_MISS = re.compile(r"(search|look ?up|finish)(?:\s*\((.*)\)|[:\s]+([^\[\]]+))", re.I | re.S)
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def _pairs(value: Any) -> Any:
    """Hugging Face's copy of the data has two columns where the official file has pairs."""
    if isinstance(value, dict) and "title" in value and len(value) == 2:
        (other,) = (column for key, column in value.items() if key != "title")
        if isinstance(value["title"], list) and isinstance(other, list):
            return list(zip(value["title"], other, strict=True))
    return value


class Question(datasets.Record, frozen=True):
    id: str = pydantic.Field(validation_alias=pydantic.AliasChoices("_id", "id"), min_length=1)
    question: str
    answer: str
    context: Annotated[list[tuple[str, list[str]]], pydantic.BeforeValidator(_pairs)]
    type: str | None = None


def normalize(answer: str) -> str:
    """The form in which HotpotQA compares answers: no case, punctuation or articles."""
    bare = answer.lower().translate(_NO_PUNCTUATION)
    return " ".join(re.sub(r"\b(?:a|an|the)\b", " ", bare).split())


def _fold(text: str) -> str:
    """For searching only: equal for texts that differ in case, or in how a letter is encoded."""
    return unicodedata.normalize("NFKC", text).casefold()


class HotpotQA(TextEnv):
    instructions = INSTRUCTIONS

    def __init__(self, data: str | Path | None = None, reward: Reward = "sparse") -> None:
        super().__init__(reward)
        source = Path(__file__).with_name("questions.json") if data is None else data
        self._questions = datasets.load(source, Question)
        self.tasks = sorted(self._questions)

    def task_type(self, task: str) -> str | None:
        return self._questions[task].type

    def start(self, task: str) -> Scene:
        self._question = question = self._questions[task]
        self.objective = f"Answer the question: {question.question.strip()}"
        self.fingerprint = question.fingerprint
        self._articles = {
            html.unescape(title): [sentence.strip() for sentence in sentences]
            for title, sentences in question.context
        }
        self._title, self._word, self._shown = "", "", 0
        return self._show(f"Question: {question.question.strip()}")

    def act(self, action: str) -> Scene:
        command = _COMMAND.fullmatch(action.strip())
        if not command or not command[2].strip():
            return self._show("Use search[title], lookup[word] or finish[answer].", rejected=True)
        verb, argument = command[1].casefold(), command[2].strip()
        if verb == "search":
            return self._search(argument)
        return self._look_up(argument) if verb == "lookup" else self._finish(argument)

    def repair(self, action: str) -> str:
        if miss := _NEAR_MISS.fullmatch(action.strip()):
            return f"{miss[1].lower().replace(' ', '')}[{(miss[2] or miss[3] or '').strip()}]"
        return action

    def walkthrough(self) -> list[str]:
        return [f"finish[{self._question.answer}]"]

    def _search(self, query: str) -> Scene:
        query = html.unescape(query)
        # Strictest first, since two titles may differ only in case or by an article.
        for form in (str, _fold, lambda title: normalize(_fold(title))):
            for title, sentences in self._articles.items():
                if form(query) and form(title) == form(query):
                    self._title, self._word, self._shown = title, "", 0
                    return self._show(f"{title}: {' '.join(sentences)}")
        ranked = sorted(self._articles, key=lambda title: -self._closeness(query[:200], title))
        closest = " ".join(f"[{title}]" for title in ranked[:5])
        return self._show(f"No article has that title. Closest titles: {closest}")

    def _closeness(self, query: str, title: str) -> float:
        words = set(normalize(query).split())
        in_title = words.intersection(normalize(title).split())
        in_text = words.intersection(normalize(" ".join(self._articles[title])).split())
        spelling = difflib.SequenceMatcher(None, query.lower(), title.lower()).ratio()
        return spelling + (len(in_title) + len(in_text)) / max(len(words), 1)

    def _look_up(self, word: str) -> Scene:
        if not self._title:
            return self._show("No article is open. Use search[title] first.", rejected=True)
        if _fold(word) != self._word:
            self._word, self._shown = _fold(word), 0
        hits = [text for text in self._articles[self._title] if self._word in _fold(text)]
        if self._shown == len(hits):
            return self._show(f"No {'further ' if hits else ''}sentence here has that word.")
        self._shown += 1
        return self._show(f"({self._shown} of {len(hits)}) {hits[self._shown - 1]}")

    def _finish(self, answer: str) -> Scene:
        right = normalize(answer) == normalize(self._question.answer)
        text = f"That answer is {'right' if right else 'wrong'}."
        return Scene(text, won=right, lost=not right, rejected=False, state=text)

    def _show(self, text: str, rejected: bool = False) -> Scene:
        state = f"{self._title}|{self._word}|{self._shown}"
        return Scene(text, rejected=rejected, state=state)
