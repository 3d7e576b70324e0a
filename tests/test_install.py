"""A clone works as people get it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
RUN = """\
import mulligan, mulligan.envs
run = mulligan.run(envs="oddhouse", tasks=1, trials=1, out="run")
print(len(list(run.episodes())), mulligan.envs.__file__)
"""


def test_a_clone_without_symlinks_runs(tmp_path):
    """Git then writes each link as a text file that holds its target."""
    (package := tmp_path / "src/mulligan").mkdir(parents=True)
    for file in (ROOT / "src/mulligan").glob("*.py"):
        shutil.copy(file, package)
    for name in ("envs", "agents", "memory", "experiments"):
        shutil.copytree(ROOT / name, tmp_path / name)
        (package / name).write_text(f"../../{name}")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    env = os.environ | {"PYTHONPATH": str(package.parent)}
    said = subprocess.check_output([sys.executable, "-c", RUN], cwd=elsewhere, env=env, text=True)
    assert said.splitlines()[-1] == f"1 {tmp_path / 'envs/__init__.py'}"
