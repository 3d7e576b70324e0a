"""What a server's error says was wrong with the request, where that can be mended."""

import re
from collections.abc import Iterable

LEAST_CAP = 64

_Q = r"""[\\'"`\[\]]*"""  # Quotes, perhaps escaped.
# Each has NAME where the parameter stands. A mere mention of one, or an echo of it, fits none.
_PARAMETER = (
    rf"\b(?:param|parameter){_Q} ?[:=] ?{_Q}NAME[\\'\".\[]",
    rf"\bloc{_Q}: ?[(\[]{_Q}body{_Q}, ?{_Q}NAME\b",
    rf"(?:^|\b(?:message|detail|error){_Q}: ?[\\'\"]+)(?:body\.)?NAME: ",
    r"(?:unsupported|unrecogni[sz]ed|unknown|unexpected|extra|invalid)(?: (?:request|argument|"
    r"supplied|parameter|param|field|name|keyword|key|value|for|property)(?:s|\(s\))?)*"
    rf":? {_Q}NAME\b",
    r"(?:not|n\\?'t) support(?:ed on this model:|(?: (?:the|this|setting|parameters?:?))*)"
    rf" {_Q}NAME\b",
    rf"\bNAME{_Q}(?: (?:parameter|field|argument|type|sequences?|value))?(?: and {_Q}\w+{_Q})?"
    r"(?:=\S{1,20})?(?: (?:is|are|was))?(?: (?:currently|an))? (?:unexpected|unsupported|"
    r"not (?:currently |yet )?(?:supported|allowed|permitted|enabled|available)|"
    r"unavailable|deprecated|(?:does not|doesn\\?'t) support|(?:must|should|may only) be|"
    r"cannot (?:both )?be (?:set|used|specified))",
    rf"\bonly {_Q}NAME{_Q} ?= ?\S{{1,20}} is (?:supported|allowed)",
)
_ALSO_CALLED = {
    "response_format": "response_format|json_schema",
    "text": "text.format|json_schema",
    "include": "include|encrypted content",
    "stop": "stop|stop_?sequences",
}
# Servers word this refusal in many ways, and no other error of theirs has the name in it.
NO_TOOL_CHOICE = re.compile(r"tool.choice", re.IGNORECASE)
NO_SYSTEM_ROLE = re.compile(
    rf"system{_Q} (?:role|message|prompt|instruction)s? (?:is |are )?(?:not|un) ?"
    rf"(?:supported|allowed|enabled)|(?:not support|unsupported role:?) (?:the |a )?{_Q}system\b|"
    r"developer instruction is not enabled|only user and assistant roles|roles must alternate",
    re.IGNORECASE,
)
_CONTEXT = re.compile(
    r"(?:context length (?:is only|is|of) |context limit: \d+ \+ \d+ > |"
    r"max_model_len(?:=max_total_tokens)?[= (]+)(\d+)"
)
_CAP_TOO_HIGH = re.compile(
    r"max_(?:completion_|output_)?tokens\b[^\n]{0,200}?(?:too large|at most|less than|"
    r"cannot be greater|valid range|be between|should be \[|> \d|<= \d)"
)
# Ollama and vLLM give a 500 where their parser rejects what the model wrote.
UNPARSED = re.compile(
    r"HTTP 500:.*(?:pars(?:e|ing)|unexpected token|harmony|syntax error|invalid character)", re.I
)
TEXT_TOO_LONG = re.compile(r"too (?:large|long)|physical batch|less than \d+ tokens", re.IGNORECASE)
# OpenAI reports some replies that were cut short as a bad request.
CAP_REACHED = re.compile(r"could not finish the message because max_", re.IGNORECASE)


def refused_parameter(said: str, names: Iterable[str]) -> str | None:
    """Of the names, the first that the error refuses."""
    for name in names:
        spelt = f"(?:{_ALSO_CALLED.get(name, re.escape(name))})"
        if re.search("|".join(_PARAMETER).replace("NAME", spelt), said, re.IGNORECASE):
            return name
    return None


def stated_context(said: str) -> int | None:
    found = _CONTEXT.search(said) or re.search(r"n_ctx\W+(\d+)", said)
    return int(found[1]) if found else None


def lower_cap(said: str, sent: int) -> int | None:
    """Some servers count the cap against the context or a rate limit, and some have a lower one."""
    context, too_high = _CONTEXT.search(said), _CAP_TOO_HIGH.search(said)
    if rate := re.search(r"Limit (\d+), Requested (\d+)", said):
        lower = min((sent - int(rate[2]) + int(rate[1])) // 2, sent // 2)  # Prompts will grow.
    elif context:
        rest = said[: context.start(1)] + said[context.end(1) :]
        lower = int(context[1]) // 4 if too_high or re.search(rf"\b{sent}\b", rest) else sent
    else:
        lower = sent // 2 if too_high else sent
    return lower if LEAST_CAP <= lower < sent else None
