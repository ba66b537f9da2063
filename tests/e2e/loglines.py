"""Writes logs as supervisors do."""

import subprocess
import time


def iso(at):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at)) + f".{int(at % 1 * 1000):03}+00:00"


def syslog(at, speaker, message):
    return f"{iso(at)} box {speaker}: {message}\n"


def systemd_turn(name, at, number, said="Error: 402 Insufficient credits", status=1, started=True):
    """One crash of NAME.service and its restart."""
    manager = [
        f"{name}.service: Main process exited, code=exited, status={status}/FAILURE",
        f"{name}.service: Failed with result 'exit-code'.",
        f"{name}.service: Scheduled restart job, restart counter is at {number}.",
        f"Stopped {name}.service - Sample.",
    ] + [f"Started {name}.service - Sample."] * started
    return syslog(at, f"{name}[{1000 + number}]", said) + "".join(
        syslog(at, "systemd[1]", m) for m in manager
    )


def exported(at, **fields):
    """One entry in the journal's export format."""
    micros = int(at * 1e6)
    head = {
        "__REALTIME_TIMESTAMP": micros,
        "__MONOTONIC_TIMESTAMP": micros % 10**14,
        "_BOOT_ID": "ab" * 16,
        "_HOSTNAME": "box",
    }
    return ("".join(f"{name}={value}\n" for name, value in (head | fields).items()) + "\n").encode()


def journal_file(path, entries):
    """Makes a real journal file, or appends to it."""
    subprocess.run(
        ["/lib/systemd/systemd-journal-remote", "--split-mode=none", "-o", path, "-"],
        input=entries,
        check=True,
        capture_output=True,
    )
