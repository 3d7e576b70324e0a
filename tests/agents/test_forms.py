"""Replies that were asked for as JSON, as models really write them."""

import contextlib
import json
from dataclasses import dataclass, field
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mulligan
from mulligan.memory.catalog import load_prompts


@dataclass
class Tip:
    text: str
    about: list[int] = field(default_factory=list)
    do: Literal["add", "drop"] = "add"


@dataclass
class Tips:
    tips: list[Tip]


@dataclass
class Verdict:
    won: bool


TEMPLATE = 'Reply with one JSON object: {"tips": [{"text": "a short tip", "about": [NUMBERS]}]}'
GOOD = '{"tips": [{"text": "Knock.", "about": [3]}]}'


def read(reply, form=Tips):
    return load_prompts().ask(lambda prompt: reply, TEMPLATE, mulligan.Episode(), form)


@pytest.mark.parametrize(
    "reply",
    [
        '{"tips": [{"text": "Knock.", "about": [3,]},],}',
        "{'tips': [{'text': 'Knock.', 'about': [3]}]}",
        "{tips: [{text: “Knock.”, about: [3]}]} // as asked",
        '[{"text": "Knock.", "about": [3]}]',
        '{"advice": [{"text": "Knock.", "about": [3]}]}',
        '{"tips": {"text": ["Knock."], "about": "[3]", "do": "ADD"}}',
        '{"tips": [{"text": "Knock.", "about": ["#3", "none", null], "do": "keep"}]}',
        '{"tips": [7, {"about": [1]}, {"text": "a short tip"}, {"text": "Knock.", "about": 3}]}',
        f"```json\n{GOOD[:-1]}\n```",
        f'{{"result": {GOOD}}}',
        f"{GOOD}\nThat follows the form:\n{TEMPLATE}",
        f'{GOOD}\nWith nothing new, I would have sent:\n{{"tips": []}}',
        f'Here: {GOOD} I left out {{"tips": [{{"text": "Shout."}}]}}, as you see.',
        f'Like {{"tips": [{{"text": "A draft."}}]}}, from [1] and {{THING}}:\n{GOOD}',
        f'Draft:\n{{"tips": [{{"text": "Shout."}}]}}\nMy final answer is {GOOD}',
        f'{GOOD}\nHad it lost, I would have added: {{"tips": [{{"text": "Shout."}}]}}',
        f'{GOOD}<think>{{"tips": [{{"text": "A thought."}}]}}</think>',
    ],
)
def test_a_slip_costs_nothing_but_its_own_item(reply):
    assert read(reply) == Tips([Tip("Knock.", [3])])


def test_a_second_thought_stands():
    assert not read('{"won": true}\nNo, wait.\n{"won": false}', Verdict).won
    assert read('{"tips": [{"text": "A", "about": "1, 2"}]}').tips[0].about == [1, 2]


@pytest.mark.parametrize(
    "reply",
    ['{"tips": []}', "[]", "None.\n```\n[]\n```", f'{GOOD}\nFinal:\n{{"tips": []}}'],
)
def test_an_empty_list_is_an_answer(reply):
    assert read(reply) == Tips([])


@pytest.mark.parametrize(
    ("reply", "form"),
    [
        (TEMPLATE, Tips),
        ('{"tips": [{"text": "..."}]}', Tips),
        ('{"tips": [{"about": [3]}]}', Tips),
        ('{"tips": [{"text": "Never open the', Tips),
        ("See [1] and [2].", Tips),
        ("{}", Tips),
        ("[" * 5000, Tips),
        ('{"won": true or false}', Verdict),
        ('{"won": "perhaps"}', Verdict),
        ('{"tips":' * 5000, Tips),
        ("{'a':" * 5000 + "}", Tips),
    ],
    ids=range(11),
)
def test_what_is_no_answer_is_not_made_into_one(reply, form):
    with pytest.raises(mulligan.BadReply):
        read(reply, form)


TEXTS = st.text(st.sampled_from([*"ab {}[]\"',:\\\né"]), max_size=12)


@given(st.lists(TEXTS, min_size=1, max_size=3), st.sampled_from([None, 2]))
def test_true_json_is_read_exactly(texts, indent):
    said = json.dumps({"tips": [{"text": text} for text in texts]}, indent=indent)
    assert read(f"Here it is:\n{said}\nThat is all.") == Tips([*map(Tip, texts)])


@given(st.lists(st.sampled_from([*"{}[]\":,1 '\n", '"tips"', '"text"', "null"]), max_size=30))
def test_any_reply_is_a_form_or_a_bad_reply(pieces):
    with contextlib.suppress(mulligan.BadReply):
        assert all(isinstance(tip.text, str) for tip in read("".join(pieces)).tips)
