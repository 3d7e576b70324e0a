"""The program that runs the hidden tests, and alone says whether a solution is correct.

No code of the submission's runs here. It is joined with channel.py and calls.py.
"""

import copy
import math
import os
import random
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mulligan.envs.humaneval.calls import Peer, Remote
    from mulligan.envs.humaneval.channel import Channel, Mismatch, fault_of, scope_of


def run_hidden_tests(channel: Channel) -> None:
    job, name = channel.job, channel.job["name"]
    scope = scope_of(job["reference"] or job["prompt"])
    peer = Peer(channel, scope)
    scope[name] = candidate = Remote(peer, 0)
    peer.scope = dict(scope)  # A copy, or the tests' own `check` would replace a helper.
    random.seed(0)
    exec(job["test"], peer.scope)
    reference: Any = job["inputs"] and scope_of(job["reference"])[name]
    for number, arguments in enumerate(job["inputs"], 1):
        got = candidate(*copy.deepcopy(arguments))
        if name == "find_zero":  # Any root of the polynomial will do.
            is_right = abs(scope["poly"](*arguments, got)) <= job["atol"]
        else:
            is_right = matches(got, reference(*arguments), job["atol"])
        if not is_right:
            raise Mismatch(f"gave a wrong answer for input {number}")


def matches(got: Any, wanted: Any, atol: float) -> bool:
    """EvalPlus's rule: equal, or else of one type and close."""
    if got == wanted:
        return True
    if type(got) is not type(wanted):
        return False
    if not isinstance(wanted, (list, tuple)):
        got, wanted = [got], [wanted]
    if not atol and all(isinstance(item, float) for item in wanted):
        atol = 1e-6
    pairs = ((got[n], item) for n, item in enumerate(wanted))
    return atol > 0 and len(got) == len(wanted) and all(is_near(*pair, atol) for pair in pairs)


def is_near(got: Any, wanted: Any, atol: float) -> bool:
    if not (isinstance(got, (int, float)) and isinstance(wanted, (int, float))):
        return matches(got, wanted, atol) if isinstance(wanted, (list, tuple)) else got == wanted
    if not math.isfinite(wanted):
        return repr(got) == repr(wanted)
    return abs(got - wanted) <= atol + 1e-7 * abs(wanted)


if __name__ == "__main__":
    channel = Channel()
    channel.discard_prints()
    channel.send(verdict=fault_of(lambda: run_hidden_tests(channel)))
    os._exit(0)
