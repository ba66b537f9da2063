"""Runs the benchmarks, or those named, beside their peers, and prints a Markdown table of the ratios."""

import importlib
import sys
from pathlib import Path

from common import Row


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def line(row: Row) -> str:
    cells = [row.what, f"{figure(row.ours)} {row.unit}", "", "", ""]
    if row.theirs is not None and row.ratio is not None:
        cells[2:4] = [f"{row.peer}: {figure(row.theirs)} {row.unit}", f"{row.ratio:.2f}"]
        if row.target is not None:
            cells[4] = f"{row.target:.2g}" + ("" if row.ratio >= row.target else ", **missed**")
    return "| " + " | ".join(cells) + " |"


def main(wanted: list[str]) -> int:
    names = sorted(
        file.stem for file in Path(__file__).parent.glob("*.py") if "\ndef measure(" in file.read_text()
    )
    if unknown := set(wanted) - set(names):
        print(f"no benchmark {', '.join(unknown)}; there are: {', '.join(names)}", file=sys.stderr)
        return 2
    print("| What | barkonce | Beside | Ratio | Target |\n|---|---|---|---|---|", flush=True)
    for name in wanted or names:
        for row in importlib.import_module(name).measure():
            print(line(row), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
