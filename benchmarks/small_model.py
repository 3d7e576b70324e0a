"""A small real model on the exam: `python small_model.py MODEL URL FOLDER`.

It is the run of `mulligan exam --level 1 --actor choose --arms told,history`, grown by resumes so
that one stream is played at a time. A server with one slot can then reuse each prompt's prefix.
"""

import sys
from pathlib import Path

import mulligan
from mulligan.experiments.reports.report import Report
from mulligan.experiments.reports.tables import blocks
from mulligan.experiments.reports.terminal import print_blocks

ABILITIES, REPEATS = ("capacity", "generalise"), 6
SETTINGS = {"protocol": "stream", "options": {"level": 1}, "actor": "choose", "seed": 7}

if __name__ == "__main__":
    model, url, folder = sys.argv[1:]
    for ability in ABILITIES:
        out, server = Path(folder, ability), {"model": model, "base_url": url, "workers": 1}
        mulligan.run(f"exam:{ability}", **SETTINGS, **server, arms="history,ideal", out=out)
        for repeats in range(2, REPEATS + 1):
            mulligan.resume(out, repeats=repeats)
        print_blocks(blocks(Report([mulligan.resume(out, arms="told,no-memory")])))
