"""The installed command, signalled in mid-run."""

import subprocess
import sys
import threading
from pathlib import Path

COMMAND = Path(sys.executable).with_name("mulligan")


def spawn(*arguments, **options):
    return subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, **options)


def signalled_after(server, calls, number, *arguments):
    """Run the command, and signal it when its so-manyth request arrives."""
    script, seen = server.script, len(server.requests)

    def signalling(request):
        with once:
            if len(server.requests) >= seen + calls and not sent:
                sent.append(process.send_signal(number))
        return script(request)

    once, sent, server.script = threading.Lock(), [], signalling
    process = spawn(*arguments, stderr=subprocess.PIPE, text=True)
    said = process.communicate()[1]
    server.script = script
    assert "Traceback" not in said
    return process.returncode, said
