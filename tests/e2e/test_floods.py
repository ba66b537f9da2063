"""A peer or a command that never stops talking must cost bounded memory and time."""

import itertools
from pathlib import Path

from doubles import Double, Webhook, toml_section
from doubles.server import Answer
from harness import eventually


def endless(_request):
    return Answer(200, itertools.repeat(b"x" * 65536))


def test_endless_replies_and_output(box):
    site, hook = box.keep(Double()), box.keep(Webhook())
    site.serve = hook.serve = endless
    box.configure(
        hook.config(),
        toml_section("defaults", every="200ms", timeout="1s"),
        toml_section("check.site", kind="http", url=site.url, expect={"body": "ready"}),
        toml_section("check.flood", kind="command", command="yes & yes >&2"),
    )
    pid = box.start().process.pid

    def delivered():
        return {row["alert"] for row in box.rows("history") if row["deliveries"][0]["state"] == "delivered"}

    eventually(lambda: delivered() == {"site", "flood"} and len(site.requests) > 5, timeout=60)
    peak = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
    assert "san.so" in Path(f"/proc/{pid}/maps").read_text() or peak < 64 * 1024


def test_a_long_queue_writes_little_and_a_kill_repeats_only_the_request_in_flight(box, hook):
    box.configure(
        hook.config(), "[check.hit]\nkind = 'log'\nfiles = ['app.log']\npatterns = ['(?P<instance>w.+)']")
    box.write("app.log", "")
    box.run("once")
    box.append("app.log", "".join(f"w{n}\n" for n in range(900)))
    for sent in (150, 300, 450):
        daemon = box.start()
        eventually(lambda: len(hook.events) >= sent, timeout=120)
        daemon.kill()
    box.append("state.db.sent", '\n{"delivery": {"ev')  # What a power cut can leave.
    daemon = box.start()
    eventually(lambda: len({event["alert"] for event in list(hook.events)}) == 900, timeout=120)
    eventually(lambda: not box.rows("outbox") and not (box.path / "state.db.sent").exists())
    assert len(hook.requests) <= 903
    assert int(Path(f"/proc/{daemon.process.pid}/io").read_text().split()[3]) < 5_000_000
