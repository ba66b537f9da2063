"""What the benchmarks share. They drive the binary through the tests' harness."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("BARKONCE", str(ROOT / "build" / "barkonce"))
sys.path.append(str(ROOT / "tests" / "e2e"))


@dataclass(frozen=True)
class Row:
    """One comparison. The ratio is above 1 where barkonce is ahead."""

    what: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    target: float | None = None
    more_is_better: bool = False

    @property
    def ratio(self) -> float | None:
        if self.theirs is None:
            return None
        better, worse = (self.ours, self.theirs) if self.more_is_better else (self.theirs, self.ours)
        return better / worse if worse else float("inf")
