"""The marks that models are trained to put round their reasoning and their answer.

The families are those of vLLM's and SGLang's reasoning parsers. A server that has no parser
switched on leaves their marks in the reply's text.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Marks(NamedTuple):
    """Both are regular expressions."""

    opens: str
    closes: str


# Where a format has channels, reasoning lasts until the channel of the answer opens.
REASONING = {
    "DeepSeek, Qwen, GLM, Kimi K2, Nemotron, OLMo and most others": Marks("<think>", "</think>"),
    "asked for in a prompt": Marks("<(?:thinking|reasoning)>", "</(?:thinking|reasoning)>"),
    "Seed-OSS, MiniMax M3, ERNIE": Marks("<(?:seed|mm|ernie):think>", "</(?:seed|mm|ernie):think>"),
    "Hunyuan": Marks(r"<think:[^\s<>]{1,40}>", r"</think:[^\s<>]{1,40}>"),
    "K2": Marks(r"<ifm\|think\w{0,8}>", r"</ifm\|think\w{0,8}>"),
    "Magistral": Marks(r"\[THINK\]", r"\[/THINK\]"),
    "Kimi VL": Marks("◁think▷", "◁/think▷"),
    "Kimi K3": Marks(r"<\|open\|> ?think ?<\|sep\|>", r"<\|close\|> ?think ?<\|sep\|>"),
    "Gemma 4": Marks(r"<\|channel>", r"<channel\|>"),
    "Apertus": Marks(r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
    "Command": Marks(r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    "PLaMo": Marks(r"<\|plamo:begin_think:plamo\|>", r"<\|plamo:end_think:plamo\|>"),
    "Ergo": Marks("<ctrl1>", "<ctrl2>"),
    "OpenThinker": Marks(r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    "Inkling": Marks(r"<\|content_thinking\|>", r"<\|content_text\|>"),
    "Muse": Marks(
        r"\A ?to=self|to=self<\|message\|>",
        r"(?:assistant )?to=user<\|message\|>|assistant to=user",
    ),
    "gpt-oss": Marks(
        r"<\|channel\|>analysis", r"<\|channel\|>final ?(?:<\|constrain\|>\w{1,12})?<\|message\|>"
    ),
    "gpt-oss with its tokens stripped": Marks(
        r"(?-i:\A\s*(?:assistant)?analysis(?=[^\s:,.]| [A-Z])|assistantanalysis)",
        r"(?-i:assistantfinal|\Afinal(?=[A-Z{*]))",
    ),
}
# Granite 3's. Any model might write these words, so they count only as a pair at the start.
IN_WORDS = Marks("Here(?:'s| is) my thought process:", "Here(?:'s| is) my response:")
ANSWER = {
    "Hunyuan, and models trained on gyms": Marks("<answer>", "</answer>"),
    "ERNIE": Marks("<response>", "</response>"),
    "Command": Marks(r"<\|START_(?:RESPONSE|TEXT)\|>", r"<\|END_(?:RESPONSE|TEXT)\|>"),
    "Kimi K3": Marks(r"<\|open\|> ?response ?<\|sep\|>", r"<\|close\|> ?response ?<\|sep\|>"),
    "GLM-V": Marks(r"<\|begin_of_box\|>", r"<\|end_of_box\|>"),
    "OpenThinker": Marks(r"<\|begin_of_solution\|>", r"<\|end_of_solution\|>"),
}
STARTS_A_TURN = (r"<\|start\|>assistant", r"<\|message_model\|>", "<ctrl0>", r"(?-i:thought\n)")
ENDS_A_TURN = (
    r"<\|(?:\w{0,16}end\w{0,12}|eot_id|return|im_start)\|>",
    "(?-i:<end_of_turn>|</s>)",  # In capitals, </S> is some world's own markup.
)
# Code may well hold one of these, so they count only at the very end.
ENDS_THE_REPLY = (
    r"<\|(?:eom_id|eo[mt]|call|message_sep|user|observation|ernie:im_end|plamo:tag)\|>",
    r"<\|close\|> ?message ?<\|sep\|>|<\uff5cend▁of▁sentence\uff5c>",
    r"<turn\|>|<(?:seed:)?eos>|\[EO[ST]\]",
)
# The reasoning of Gemma on Google's API and of EXAONE. Prompts also ask for a thought in these.
THOUGHT_BLOCK = re.compile(r"\s*<thought>(.*?)</thought>(?=\s*\S)", re.IGNORECASE | re.DOTALL)


def _any(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"


_OPENS = re.compile(_any(marks.opens for marks in REASONING.values()), re.I)
_CLOSES = re.compile(_any(marks.closes for marks in REASONING.values()), re.I)
_PAIR_IN_WORDS = re.compile(rf"\A\s*{IN_WORDS.opens}.*?{IN_WORDS.closes}", re.S)
ANSWER_OPENS = re.compile(_any(marks.opens for marks in ANSWER.values()), re.I)
ANSWER_CLOSES = re.compile(_any(marks.closes for marks in ANSWER.values()), re.I)
_START = re.compile(rf"\A(?:\s*{_any(STARTS_A_TURN)})+", re.I)
_END = re.compile(_any(ENDS_A_TURN), re.I)
_LAST = re.compile(rf"(?:{_any(ENDS_THE_REPLY)}\s*){{1,4}}\Z")
_PAIRS = re.compile(
    _any(f"(?:{opens}).*?(?:{closes})" for opens, closes in REASONING.values()), re.I | re.S
)


def has_thinking(text: str) -> bool:
    return bool(_OPENS.search(text) or _CLOSES.search(text) or re.match(IN_WORDS.opens, text))


def ends_in_thinking(text: str) -> bool:
    """Whether it may have been cut off before its answer."""
    unclosed = re.match(IN_WORDS.opens, text) and not _PAIR_IN_WORDS.match(text)
    return bool(unclosed) or not without_thinking(text)


def without_thinking(text: str) -> str:
    """The answer alone, out of the marks that hold all of it."""
    answer = marked_answer(text)
    if block := THOUGHT_BLOCK.match(answer):
        answer = answer[block.end() :].strip()
    if wrapped := ANSWER_OPENS.match(answer):
        said, *after = ANSWER_CLOSES.split(answer[wrapped.end() :])
        return answer if "".join(after).strip() else said.strip()
    return answer


def marked_answer(text: str) -> str:
    """Some chat templates swallow the mark that opens reasoning, and a cap the closing one."""
    text = _PAIR_IN_WORDS.sub("", text)
    opening, closing = _OPENS.search(text), _CLOSES.search(text)
    if closing and not (opening and opening.start() < closing.start()):
        text = text[closing.end() :]
    elif opening and (pair := _PAIRS.match(text, opening.start())):
        text = text[: pair.start()] + text[pair.end() :]  # It may quote another family's marks.
    answer = "".join(_OPENS.split(part)[0] for part in _CLOSES.split(text))
    return _LAST.sub("", _END.split(_START.sub("", answer))[0]).strip()
