"""The command in a process of its own, forked from one that has done the slow imports.

The guide's first example and a few other tests start the installed program instead.
"""

import multiprocessing.forkserver
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        "scipy.special",
        "mulligan.agents.models.endpoint",
        "mulligan.experiments.cli.run",
        "mulligan.experiments.running.launch",
        "mulligan.experiments.reports.terminal",
        "mulligan.experiments.viewer.web.offline_page",
    ]
)


def start():
    """Before any test changes the environment that the imports would see."""
    multiprocessing.forkserver.ensure_running()


def run(arguments, cwd, input="", started=lambda pid: None):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("in", "out", "err")]
        for file, text in zip(files, [input, "", ""], strict=True):
            file.write_text(text)
        process = _forks.Process(target=_main, args=[arguments, cwd, dict(os.environ), files])
        process.start()
        started(process.pid)
        process.join()
        said = [file.read_text() for file in files[1:]]
    return subprocess.CompletedProcess(arguments, process.exitcode, *said)


def _main(arguments, cwd, environment, files):
    from mulligan.experiments.cli import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    for descriptor, file in enumerate(files):
        os.dup2(os.open(file, os.O_RDWR), descriptor)
    sys.stdin, sys.argv = os.fdopen(0), ["mulligan", *arguments]
    main()
