"""The systemd check, against a real user manager that is confined to a cgroup and mounts of its own."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from doubles import toml_section
from harness import eventually

INSIDE = ("mount -t cgroup2 none /sys/fs/cgroup && mount -t tmpfs none /run && mkdir -p /run/systemd/system"
          " && exec /lib/systemd/systemd --user --unit=default.target --log-target=null")
UNITS = {
    "default.target": "",
    "dbus.socket": "[Socket]\nListenStream=%t/bus",
    "dbus.service": "Requires=dbus.socket\n[Service]\nType=notify\nExecStart=/usr/bin/dbus-daemon --session"
                    " --address=systemd: --nofork --nopidfile --systemd-activation",
    "app-web.service": "[Service]\nExecStart=/bin/sleep 600",
    "app-config.service": "[Service]\nExecStart=/bin/sh -c 'exit 78'",
    "app-slow.service": "[Service]\nExecStart=/bin/false\nRestart=always\nRestartSec=600",
}


@contextlib.contextmanager
def own_cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [fields[1] for fields in mounts if fields[2] == "cgroup2" and os.access(fields[1], os.W_OK)]
    if not roots or subprocess.run(["unshare", "-mC", "true"], capture_output=True).returncode:
        pytest.skip("a private systemd needs root and a writable cgroup2 tree")
    group = Path(roots[0]) / f"barkonce-test-{os.getpid()}"
    group.mkdir()
    try:
        yield group
    finally:
        (group / "cgroup.kill").write_text("1")
        eventually(lambda: "populated 0" in (group / "cgroup.events").read_text())
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)


@pytest.fixture
def systemctl(box):
    group = box.keep(own_cgroup())
    for name, text in UNITS.items():
        box.write(f"units/{name}", f"[Unit]\nDefaultDependencies=no\n{text}\n")
    (box.path / "run").mkdir(mode=0o700)
    box.env["XDG_RUNTIME_DIR"] = str(box.path / "run")
    box.spawn("sh", "-c", f'echo $$ > {group}/cgroup.procs && exec unshare -mC sh -c "{INSIDE}"',
              env={"SYSTEMD_UNIT_PATH": str(box.path / "units"), "SYSTEMD_GENERATOR_PATH": "/none",
                   "SYSTEMD_ENVIRONMENT_GENERATOR_PATH": "/none"})

    def call(*arguments):
        return subprocess.run(["systemctl", "--user", *arguments], env=box.env, capture_output=True,
                              text=True)
    eventually(lambda: call("is-active", "default.target").returncode == 0)
    return call


def states(box, hook, **settings):
    box.configure(hook.config(), toml_section("check.units", kind="systemd", recover_after="0s", **settings))
    box.run("once")
    return {alert.removeprefix("units/"): state for alert, state in box.states().items()}


@pytest.mark.parametrize("way", ["direct", "user bus", "system bus"])
def test_a_failed_unit_fires_with_its_exit_status(box, hook, systemctl, way):
    if way != "direct":
        assert systemctl("start", "dbus.service").returncode == 0
        eventually(lambda: b"systemd1" in subprocess.check_output(["busctl", "--user"], env=box.env))
        bus = "DBUS_SESSION_BUS_ADDRESS" if way == "user bus" else "DBUS_SYSTEM_BUS_ADDRESS"
        box.env[bus] = f"unix:path={box.path}/run/bus"
    systemctl("start", "app-web", "app-config")
    eventually(lambda: systemctl("is-failed", "app-config").returncode == 0)
    assert states(box, hook, user=way != "system bus") == {"app-config.service": "firing"}
    [event] = hook.events
    assert event["cause"] == {"class": "permanent", "line": "exit 78, result exit-code"}
    systemctl("reset-failed")
    assert states(box, hook, user=way != "system bus") == {"app-config.service": "ok"}


def test_a_cause_rule_overrules_the_exit_status(box, hook, systemctl):
    systemctl("start", "app-config")
    eventually(lambda: systemctl("is-failed", "app-config").returncode == 0)
    box.configure(hook.config(), "[check.units]\nkind = 'systemd'\nuser = true",
                  "[[cause]]\npattern = 'app-config.*exit 78'\nclass = 'transient'")
    box.run("once")
    [event] = hook.events
    assert event["cause"] == {"class": "transient", "line": "exit 78, result exit-code"}


def test_a_named_unit_must_run_and_a_restart_in_waiting_is_no_recovery(box, hook, systemctl):
    settings = {"user": True, "units": ["app-web", "app-slow.service", "app-typo"]}
    assert set(states(box, hook, **settings).values()) == {"firing"}
    assert "app-typo.service does not exist" in [event["summary"] for event in hook.events]
    systemctl("start", "app-web", "app-slow")
    eventually(lambda: "auto-restart" in systemctl("show", "-p", "SubState", "app-slow").stdout)
    assert states(box, hook, **settings) == {
        "app-web.service": "ok", "app-slow.service": "firing", "app-typo.service": "firing"}


def test_a_stopped_unit_that_systemd_has_unloaded_is_still_missed(box, hook, systemctl):
    settings = {"user": True, "units": ["app-*"], "ignore": ["app-config", "*slow*"], "must_run": True}
    systemctl("start", "app-web", "app-config")
    assert "firing" not in states(box, hook, **settings).values()
    systemctl("stop", "app-web")
    assert states(box, hook, **settings) == {"app-web.service": "firing"}


def test_no_manager_is_no_good_news(box, hook):
    box.env["XDG_RUNTIME_DIR"] = str(box.path)
    states(box, hook, user=True, unknown_after="0s")
    [event] = hook.events
    assert event["alert"] == "barkonce/check:units" and "cannot ask systemd" in event["summary"]
