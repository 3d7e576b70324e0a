"""Runs each page's commands and examples in order, in an empty folder, on a scripted server."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import forked
import httpx2
import pytest
from endpoint import Endpoint

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}
DATA = Path(os.environ.get("MULLIGAN_DATA", ROOT.parent / "shared"))
# A block that has one of these words is passed over where the machine lacks what it needs.
HAS = {
    "textworld": importlib.util.find_spec("jericho"),
    "pandas": importlib.util.find_spec("pandas"),
    "pdflatex": shutil.which("pdflatex"),
    "run alfworld": DATA.is_dir(),
}
# Commands for a clone. A test cannot run the tests, so each has a file that runs it.
IN_A_CLONE = {
    "uv run mulligan run": ("tests/experiments/test_run.py", 'cli("run")'),
    "uv run pytest": (".ci/run", "uv run pytest"),
    "uv run pytest -m slow": (".ci/run", 'uv run pytest -m "slow or not slow"'),
}


def text_of(page):
    return page.read_text(encoding="utf-8")


def runnable(page):
    blocks = BLOCK.findall(text_of(page))
    return [block for block in blocks if block[1] or block[0] in RUNNERS]


def run_block(language, code, folder, is_installed):
    """Plain commands are forked, which saves the second that each takes to start."""
    lines = code.replace("\\\n", "").splitlines()
    if is_installed or not all(re.fullmatch(r"mulligan [^|<>$&;*`]*", line) for line in lines):
        command = [*RUNNERS[language], code]
        yield subprocess.run(command, cwd=folder, input="", capture_output=True, text=True)
        return
    for words in (shlex.split(line, comments=True) for line in lines):
        if words[1] == "view" and "--out" not in words:
            serve(words, folder)
        else:
            yield forked.run(words[1:], folder)


def serve(command, folder):
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert httpx2.get(server.stdout.readline().strip()).status_code == 200
        finally:
            server.terminate()


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_commands_and_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("ALFWORLD_DATA", str(DATA / "alfworld"))
    said = ""
    with Endpoint() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for number, (language, file, code) in enumerate(runnable(page)):
            if file:
                (tmp_path / file).write_text(code, encoding="utf-8")
            elif all(has for word, has in HAS.items() if word in code):
                for done in run_block(
                    language, code, tmp_path, (page.name, number) == ("guide.md", 0)
                ):
                    assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
                    said += done.stdout + done.stderr
    for language, _, shown in BLOCK.findall(text_of(page)):
        for part in shown.split("[...]") if language == "output" else ():
            assert squeezed(part) in squeezed(said)


def squeezed(text):
    return " ".join(text.replace("─", "").split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_command_goes_untried_and_each_named_flag_exists(page):
    for language, _, code in BLOCK.findall(text := text_of(page)):
        assert language not in ("bash", "shell", "pycon")
        for line in code.splitlines() if language == "console" else ():
            file, words = IN_A_CLONE[line.removeprefix("$ ").partition("#")[0].strip()]
            assert words in text_of(ROOT / file)
    known = set(text_of(ROOT / "tests/promised/surface.txt").split()) | {"--help", "--version"}
    spans = re.findall(r"`((?:mulligan |--)[^`]*)`", BLOCK.sub("", text))
    flags = {flag for span in spans for flag in re.findall(r"(?<!\S)--[a-z-]+", span)}
    assert flags - known - {"--enable-prompt-tokens-details"} == set()  # That one is vLLM's.
    assert "mulligan[" not in re.sub(r"mulligan\[\w+\] @ git", "", text)


def test_help_shows_the_flags_of_the_guide(cli):
    lines = text_of(ROOT / "docs/guide.md").replace("\\\n", "").splitlines()
    used = {w for line in lines if line.startswith("mulligan run") for w in line.split()}
    shown = set(cli("run", "--help").stdout.split())
    assert {word for word in used if word.startswith("--")} | {"--memory"} <= shown


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", text_of(page))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", text_of(file), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
