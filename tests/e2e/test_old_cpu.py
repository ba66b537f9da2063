"""A CPU without SSE4.2, as many cheap virtual machines have, must watch its logs all the same."""

import json
import platform
import subprocess
import time
import urllib.request

import pytest

import harness
from harness import BINARY, eventually, free_port
from loglines import systemd_turn
from scenes import told, with_hook

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or b"san.so" in subprocess.check_output(["ldd", BINARY]),
    reason="it takes x86-64, and qemu-user cannot run a sanitizer build")

CHECKS = """
    [check.loops]
    kind = "crashloop"
    files = ["app.log"]
    [check.hit]
    kind = "log"
    files = ["app.log"]
    patterns = ['(?i)insufficient CREDITS', 'dev (?P<instance>sd\\w)']
    """
TOKEN = "a-token-for-this-test"
FIRING = [("firing", "hit"), ("firing", "hit/sdb"), ("firing", "loops/bot.service")]


def faults():
    turns = "".join(systemd_turn("bot", time.time() - 3 + n, n) for n in range(3))
    return turns + "I/O error, dev sdb\n"


# The second has SSSE3, which is enough for Vectorscan to think that it can run.
@pytest.fixture(params=["kvm64", "core2duo"])
def old_cpu(request, box, monkeypatch):
    script = box.write("emulated", f'#!/bin/sh\nexec qemu-x86_64 -cpu {request.param} "{BINARY}" "$@"\n')
    script.chmod(0o755)
    monkeypatch.setattr(harness, "BINARY", str(script))


def test_doctor_once_and_replay(box, old_cpu):
    hook = with_hook(box, CHECKS)
    log = box.write("app.log", "nothing yet\n")
    assert "No problems" in box.run("doctor").stdout
    box.run("once")
    box.append("app.log", faults())
    box.run("once")
    assert sorted(told(hook, own=True)) == FIRING
    native = subprocess.check_output([BINARY, "replay", "-c", box.config, "--json", log], env=box.env)
    assert len(json.loads(native)["alerts"]) == 3
    assert json.loads(box.run("replay", "--json", log).stdout)["alerts"] == json.loads(native)["alerts"]


def test_the_daemon_and_its_json_parser(box, old_cpu):
    port = free_port()
    hook = with_hook(box, f'[listen]\naddress = "127.0.0.1:{port}"\ntoken = "{TOKEN}"', CHECKS)
    box.write("app.log", "")
    box.start()
    box.run("once")
    box.append("app.log", faults())
    post = urllib.request.Request(
        f"http://127.0.0.1:{port}/api/v2/alerts", b'[{"labels": {"alertname": "Posted"}}]',
        {"Content-Type": "application/json", "Authorization": f"Bearer {TOKEN}"})
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(post).close()
    eventually(lambda: len(hook.events) == 4)
    posted, *logged = sorted(told(hook, own=True))
    assert posted[1].startswith("Posted") and logged == FIRING
