"""The program that starts an outside agent, and ends all that the agent has started.

It runs inside the sandbox, from its text, so it imports nothing of Mulligan. The sandbox has a
network of its own. So this opens the agent's port there, and hands it out to be served.
"""

import contextlib
import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def main(owner: socket.socket) -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        socket.send_fds(owner, [b"."], [listener.fileno()])
    command, environment = json.loads(owner.makefile().readline())
    if sys.platform == "linux":  # Then even a daemon is left to this process.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    agent = subprocess.Popen(command, env=environment, start_new_session=True)

    def end_with_owner() -> None:
        with contextlib.suppress(OSError):
            owner.recv(1)
        agent.kill()

    threading.Thread(target=end_with_owner, daemon=True).start()
    status = agent.wait()
    with contextlib.suppress(OSError):
        os.killpg(agent.pid, signal.SIGKILL)
    while orphans := children():
        for pid in orphans:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    return status if status >= 0 else 128 - status


def children() -> list[int]:
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int((folder / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(folder.name))
    return found


if __name__ == "__main__":
    os._exit(main(socket.socket(fileno=int(sys.argv[1]))))
