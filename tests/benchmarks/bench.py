"""What the benchmarks share: where the peers and the data are, and how a figure is printed."""

import os
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
PEERS = Path(os.environ.get("EVOSMITH_PEERS", ROOT / ".peers")) / "bin"
DATA = Path(os.environ.get("EVOSMITH_DATA", ROOT.parent / "shared" / "data"))


class Given:
    """A loader of tasks, or a source of assets, that are already at hand."""

    def __init__(self, held):
        self._held = held

    def load(self):
        return self._held

    def assets(self, ctx):
        return self._held


def row(*cells):
    """A line of a Markdown table."""
    print("|", " | ".join(f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
