import copy
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from mulligan.envs.base import EngineError
from mulligan.envs.process.child import Child
from mulligan.inputs import InputError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="engines need Linux or macOS")

STUB = """
import ctypes, os, subprocess

class InputError(Exception): ...

class Stub:
    def __init__(self, total=0):
        self.total = total
    def add(self, number):
        print("engines chatter")
        self.total += number
        return self.total
    def litter(self):
        before = os.listdir()
        open("saved", "w").close()
        return before, os.getcwd(), [os.getpid(), subprocess.Popen(["sleep", "60"]).pid]
    def hang(self):
        ctypes.PyDLL(None).sleep(60)  # Holds the interpreter's lock.
    def crash(self):
        ctypes.string_at(0)
    def fail(self):
        raise KeyError("lamp")
    def refuse(self):
        raise InputError("Not a game.")
"""


@pytest.fixture
def stub(tmp_path):
    (tmp_path / "stub.py").write_text(STUB)
    return f"{tmp_path / 'stub.py'}:Stub"


def all_gone(folder, pids):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(400):
        if not Path(folder).exists() and not any(map(alive, pids)):
            return True
        time.sleep(0.025)
    return False


def test_the_engine_keeps_its_state_between_threads(stub):
    child = Child(stub, 10)
    assert not child.running
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(child.call, "add", 1).result() == 11
    assert child.call("add", 2) == 13
    child.close()
    assert copy.deepcopy(child).call("add", 5) == 15


@pytest.mark.parametrize(
    ("method", "error", "message"),
    [
        ("hang", EngineError, "no answer in 1 s"),
        ("crash", EngineError, "Segmentation fault"),
        ("fail", EngineError, "KeyError: 'lamp'"),
        ("refuse", InputError, "^Not a game.$"),
    ],
)
def test_a_fault_is_named_and_cleared_up_and_the_next_call_starts_afresh(
    stub, method, error, message
):
    child = Child(stub)
    child.call("add", 5)
    _, *traces = child.call("litter")
    with pytest.raises(error, match=message):
        child.call(method, deadline=1 if method == "hang" else None)
    assert all_gone(*traces)
    assert child.call("add", 1) == 1
    child.close()


def test_a_missing_engine_is_named():
    with pytest.raises(EngineError, match="No module named 'no_such_engine'"):
        Child("no_such_engine:Engine").call("add", 1)


def test_a_forgotten_child_is_cleared_up(stub):
    before, *traces = Child(stub).call("litter")
    assert before == []
    assert all_gone(*traces)


def test_ctrl_c_spares_the_engine_and_a_killed_owner_leaves_nothing(stub):
    script = f"""
import os, signal
from mulligan.envs.process.child import Child
signal.signal(signal.SIGINT, lambda *_: None)
child = Child({stub!r})
_, folder, pids = child.call("litter")
os.killpg(0, signal.SIGINT)
print(child.call("add", 7), folder, *pids, flush=True)
child.call("hang")
"""
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as owner:
        total, folder, *pids = owner.stdout.readline().decode().split()
        owner.send_signal(signal.SIGKILL)
    assert total == "7"
    assert all_gone(folder, list(map(int, pids)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_daemonic_fork_gets_an_engine_of_its_own(stub):
    child = Child(stub)
    child.call("add", 5)
    fork = multiprocessing.get_context("fork")
    worker = fork.Process(target=lambda: sys.exit(child.call("add", 42)), daemon=True)
    worker.start()
    worker.join()
    assert (worker.exitcode, child.call("add", 1)) == (42, 6)
    child.close()
