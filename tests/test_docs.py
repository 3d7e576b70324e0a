"""Runs each page's `sh` and `python` blocks in order, in an empty folder, on a scripted server."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import forked
import pytest
from endpoint import Endpoint

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}


def runnable(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [block for block in blocks if block[1] or block[0] in RUNNERS]


def run_block(language, code, folder, is_installed):
    """Plain commands are forked, which saves the second that each takes to start."""
    lines = code.replace("\\\n", "").splitlines()
    if is_installed or not all(re.fullmatch(r"mulligan [^|<>$&;*`]*", line) for line in lines):
        command = [*RUNNERS[language], code]
        return [subprocess.run(command, cwd=folder, input="", capture_output=True, text=True)]
    return [forked.run(shlex.split(line, comments=True)[1:], folder) for line in lines]


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_commands_and_examples_run(page, tmp_path, monkeypatch):
    if any("textworld" in code for *_, code in runnable(page)):
        pytest.importorskip("textworld")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    with Endpoint() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for number, (language, file, code) in enumerate(runnable(page)):
            if file:
                (tmp_path / file).write_text(code, encoding="utf-8")
                continue
            for done in run_block(language, code, tmp_path, (page.name, number) == ("guide.md", 0)):
                assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
