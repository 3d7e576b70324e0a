"""The command, signalled in mid-run."""

import os
import queue
import subprocess
import sys
import threading
from pathlib import Path

import forked

COMMAND = Path(sys.executable).with_name("mulligan")


def spawn(*arguments, **options):
    return subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, **options)


def signalled_after(server, calls, number, *arguments):
    """Run the command, and signal it when its so-manyth request arrives."""
    script, seen = server.script, len(server.requests)

    def signalling(request):
        with once:
            if len(server.requests) >= seen + calls and not sent:
                sent.append(os.kill(pid.get(), number))
        return script(request)

    once, sent, pid, server.script = threading.Lock(), [], queue.Queue(), signalling
    done = forked.run(list(map(str, arguments)), Path.cwd(), started=pid.put)
    server.script = script
    assert "Traceback" not in done.stderr
    return done.returncode, done.stderr
