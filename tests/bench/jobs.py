"""What `report` and `wrap` cost a script, beside one curl to loopback."""

from common import BINARY, Row
from timing import fresh_box, median_times

from doubles import Webhook


def measure() -> list[Row]:
    rows = []
    for daemon in (False, True):
        with fresh_box() as box:
            hook = box.keep(Webhook())
            box.configure(hook.config())
            if daemon:
                box.start()
            ours = {
                "`report --fail`": ["report", "-c", box.config, "backup", "--fail", "-m", "tar: write error"],
                "A failure in new words": ["report", "-c", box.config, "dump", "--fail", "-m", "row {run}"],
                "`report --ok`": ["report", "-c", box.config, "sync", "--ok"],
                "`wrap -- true`": ["wrap", "-c", box.config, "job", "--", "true"],
            }
            curl = ["curl", "-sS", "--json", "{}", hook.url]
            theirs, *times = median_times([curl, *([BINARY, *words] for words in ours.values())], 200)
            rows += [
                Row(f"{what}, {'with' if daemon else 'without'} a daemon", "ms", time, "curl", theirs, 0.5)
                for what, time in zip(ours, times)
            ]
    return rows
