"""packaging/bootstrap.sh and the demonstration."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from doubles import Telegram
from harness import BINARY, ROOT, eventually

# It compiles in a moment, where the real sources take minutes.
SMALL_PROJECT = """
    cmake_minimum_required(VERSION 3.25)
    project(barkonce CXX)
    add_executable(barkonce main.cpp)
    if(BARKONCE_TESTS)
      enable_testing()
      add_test(NAME one COMMAND true)
    endif()
"""
SHELL = """
    #include <unistd.h>
    int main(int, char** arguments) { return execv("/bin/sh", arguments); }
"""


class Checkout:
    """The real scripts around a `barkonce` that is a shell, with package tools that only take notes."""

    def __init__(self, box):
        self.box = box
        self.path = box.path / "my checkout"
        shutil.copytree(ROOT / "packaging", self.path / "packaging")
        box.write("my checkout/CMakeLists.txt", SMALL_PROJECT)
        box.write("my checkout/main.cpp", SHELL)
        self.notes = box.write("notes", "")
        self.tool("apt-get", f'echo "$SYSTEMD_OFFLINE apt-get $*" >>{self.notes}; cat; echo noise')
        self.tool("sudo", 'exec "$@"')
        self.tool("pm2", "")
        self.lacking()

    def tool(self, name, script):
        self.box.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def lacking(self, *absent):
        lists = (ROOT / "packaging/packages").iterdir()
        names = {line.split()[0] for path in lists for line in path.read_text().splitlines()}
        states = "".join(f"{'config-files' if name in absent else 'installed'} {name}\n" for name in names)
        self.tool("dpkg-query", f"cat {self.box.write('states', states)}")

    def bootstrap(self, *arguments, status=0, **options):
        done = subprocess.run([self.path / "packaging/bootstrap.sh", *arguments], cwd=self.box.path,
                              env=self.box.env | {"PATH": f"{self.box.path}/bin:{os.environ['PATH']}"},
                              capture_output=True, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done


@pytest.fixture
def checkout(box):
    return Checkout(box)


def test_run_installs_what_is_missing_and_leaves_the_caller_alone(checkout):
    checkout.lacking("libre2-dev", "catch2")
    done = checkout.bootstrap("run", "-c", "pwd; cat; exit 78", input="typed", status=78)
    assert done.stdout == f"{checkout.box.path}\ntyped"
    install = checkout.notes.read_text().splitlines()[-1]
    assert install.startswith("1 apt-get") and install.endswith(" install libre2-dev")

    checkout.lacking()
    checkout.notes.write_text("")
    assert checkout.bootstrap("run", "-c", "true").stderr == ""
    assert checkout.notes.read_text() == ""


def test_a_plain_cmake_folder_is_kept_and_nothing_compiles_twice(checkout):
    for command in (["cmake", "-B", "build"], ["cmake", "--build", "build"]):
        subprocess.run(command, cwd=checkout.path, env=checkout.box.env, check=True, capture_output=True)
    built = (checkout.path / "build/barkonce").stat().st_mtime_ns
    assert checkout.bootstrap("run", "-c", "echo ran").stdout == "ran\n"
    assert "0 tests failed out of 1" in checkout.bootstrap("test").stdout
    assert (checkout.path / "build/barkonce").stat().st_mtime_ns == built


def test_a_failed_build_runs_nothing(checkout):
    checkout.bootstrap("run", "-c", "true")
    checkout.box.write("my checkout/main.cpp", "not C++")
    done = checkout.bootstrap("run", "-c", "echo stale", status=1)
    assert done.stdout == "" and "main.cpp" in done.stderr


def processes_in(folder):
    def is_inside(link):
        try:
            return os.readlink(link).startswith(str(folder))
        except OSError:
            return False
    return list(filter(is_inside, Path("/proc").glob("[0-9]*/cwd")))


@pytest.fixture
def scratch(box):
    """Where the demonstration keeps its files. It must leave nothing there, and nothing running."""
    folder = box.path / "scratch"
    folder.mkdir()
    box.env["TMPDIR"] = str(folder)
    yield folder
    assert not list(folder.iterdir()) and not processes_in(folder)


def test_the_demonstration_pages_once(box, scratch):
    phone = box.keep(Telegram())
    telegram = {"TELEGRAM_BOT_TOKEN": phone.token, "TELEGRAM_CHAT_ID": str(phone.chat_id),
                "TELEGRAM_API_URL": phone.url}
    done = subprocess.run([ROOT / "packaging/demo.sh", BINARY], env=box.env | telegram, capture_output=True,
                          text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("gateway is crash-looping") == 1 and "loops/gateway" in done.stdout
    assert ["402 Insufficient credits" in message.text for message in phone.messages] == [True]


def test_an_interrupted_demonstration_cleans_up(box, scratch):
    demo = box.spawn(ROOT / "packaging/demo.sh", BINARY)
    eventually(lambda: list(scratch.glob("*/gateway-stderr*")))
    demo.terminate()
    assert demo.wait(20) == 130
