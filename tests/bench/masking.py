"""What masking costs on one long line, at one and ten times its length."""

import resource

from common import Row
from timing import fresh_box

LINES = {
    "two words that name secrets": "password token ",
    "secrets": "token=hunter2x https://me:hunter2x@db ",
    "ordinary words": "could not reach db-1 at 10.0.0.7:5432 ",
}


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def cost(words: str, size: int) -> float:
    """Milliseconds of CPU for `once` to read and quote twenty lines of this size."""
    with fresh_box() as box:
        box.write("app.log", "")
        box.configure("[check.app]\nkind = 'log'\nfiles = ['app.log']",
                      "patterns = ['^(?P<instance>[0-9]+) boom']")
        box.run("once")
        for number in range(20):
            box.append("app.log", f"{number} boom {words * (size // len(words))}\n")
        before = children_cpu()
        box.run("once", status=None)
        spent = children_cpu() - before
        assert len(box.states()) == 20
        return spent


def measure() -> list[Row]:
    return [
        Row(f"Masking 20 lines of 220 kB of {what}", "ms CPU", cost(words, 220_000),
            "12 times that of 22 kB", 12 * cost(words, 22_000), 1)
        for what, words in LINES.items()
    ]
