"""Where third-party games and recorded episodes are looked for."""

import os
from pathlib import Path

DATA = Path(os.environ.get("MULLIGAN_DATA", Path(__file__).parents[2] / "shared")).absolute()
