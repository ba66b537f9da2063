"""What `cmake --install` and the Debian package put in place, used away from the checkout."""

import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from doubles import Telegram
from harness import BINARY, ROOT, eventually

BUILD = Path(BINARY).parent


def output(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, stderr=subprocess.STDOUT, **options)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def options():
    """Each command's long options, as --help has them."""
    commands = re.findall(r"(?m)^  (\w+) ", output(BINARY, "--help").partition("Commands:")[2])
    assert {"run", "init", "history"} <= set(commands)
    return {name: set(re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)", output(BINARY, name, "--help")))
            for name in commands}


def pages_once_about_a_loop(box, program):
    """From nothing: init, a test message, and the main job."""
    phone = box.keep(Telegram())
    phone.say("/start")
    box.write(".pm2/pm2.log", "")
    box.write(".pm2/logs/bot-error.log", "Error: 402 Insufficient credits\n")
    place = {"env": box.env | {"XDG_CONFIG_HOME": f"{box.path}/config", "TELEGRAM_BOT_TOKEN": phone.token},
             "cwd": "/"}
    output(program, "init", "--api-url", phone.url, **place)
    del place["env"]["TELEGRAM_BOT_TOKEN"]

    # What init found outside the box is not the test's to look at.
    file = box.path / "config/barkonce/barkonce.toml"
    channel = file.read_text().partition("[check.")[0]
    assert f"{box.path}/.pm2/pm2.log" in file.read_text()
    file.write_text(channel + '[check.loops]\nkind = "crashloop"\nfiles = ["~/.pm2/pm2.log"]\n')

    output(program, "test", **place)
    for _ in range(6):
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())
        box.append(".pm2/pm2.log", f"{stamp}: PM2 log: App [bot:0] exited with code [1] via signal [SIGINT]\n"
                                   f"{stamp}: PM2 log: App [bot:0] starting in -fork mode-\n")
        box.append(".pm2/logs/bot-error.log", "Error: 402 Insufficient credits\n")
        output(program, "once", **place)
    test, alert = (message.text for message in phone.messages)
    assert "test" in test and "bot is crash-looping" in alert and "402 Insufficient credits" in alert


def test_installed_it_does_its_main_job(box, prefix):
    pages_once_about_a_loop(box, prefix / "bin/barkonce")


def test_from_the_package_it_does_its_main_job(box):
    package = subprocess.check_output([ROOT / "packaging/deb.sh", BUILD, box.path], text=True).strip()
    assert "libsqlite3" in output("dpkg-deb", "--field", package, "Depends")
    output("dpkg-deb", "--extract", package, box.path / "root")
    for units in ("lib/systemd/system", "usr/lib/systemd/user"):
        unit = box.path / "root" / units / "barkonce.service"
        assert 'ExecStart="/usr/bin/barkonce" run' in unit.read_text()
    pages_once_about_a_loop(box, box.path / "root/usr/bin/barkonce")


@pytest.mark.parametrize("scope, folder",
                         [("--system", "lib/systemd/system"), ("--user", "share/systemd/user")])
def test_systemd_accepts_the_units(box, prefix, scope, folder):
    units = sorted((prefix / folder).iterdir())
    env = box.env | {"XDG_RUNTIME_DIR": str(box.path), "MANPATH": str(prefix / "share/man")}
    assert len(units) == 3 and "barkonce" not in output("systemd-analyze", scope, "verify", *units, env=env)


def test_the_man_page_has_every_option(box, prefix, options):
    page = output("man", "--warnings", "-l", prefix / "share/man/man1/barkonce.1", env=box.env)
    assert "warning:" not in page
    for command, names in options.items():
        entry = re.search(rf"(?ms)^   {command}\b.*?(?=^ {{0,3}}\w)", page.partition("COMMANDS")[2])[0]
        assert all(name in entry for name in names - {"--help", "--config"})


def in_bash(box, prefix, line):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _barkonce "$1" "${@: -1}" "${@: -2:1}"; printf '%s\\n' "${COMPREPLY[@]}" """
    return output("bash", "-c", script, "-", prefix / "share/bash-completion/completions/barkonce",
                  *line.split(" ")).split()


def in_fish(box, prefix, line):
    script = f"source {prefix}/share/fish/vendor_completions.d/barkonce.fish; complete -C '{line}'"
    offers = output("fish", "--no-config", "-c", script, env=box.env)
    return [offer.split("\t")[0] for offer in offers.splitlines()]


def in_zsh(box, prefix, line):
    """Presses Tab in a real zsh, and notes what its completion system is offered."""
    box.write(".zshrc", f"""
        fpath=({prefix}/share/zsh/site-functions $fpath); autoload compinit; compinit -u
        compadd() {{
          local -a found
          (( ${{@[(I)-[ODA]]}} )) || {{ builtin compadd -O found "$@"; print -l -- $found >>offers }}
          builtin compadd "$@"
        }}
        comppostfuncs=(exit)
    """)
    offers = box.write("offers", "")
    script = f"zmodload zsh/zpty; zpty z zsh -d -i; zpty -wn z $'{line}\\t'; while zpty -r z line; do :; done"
    output("zsh", "-fc", script, env=box.env, cwd=box.path, timeout=60)
    return offers.read_text().split()


@pytest.mark.parametrize("complete", [in_bash, in_fish, in_zsh])
def test_shells_complete_commands_options_and_choices(box, prefix, options, complete):
    assert set(options) <= set(complete(box, prefix, "barkonce "))
    assert set(complete(box, prefix, "barkonce history --")) == options["history"]
    assert set(complete(box, prefix, "barkonce run --log-format ")) == {"text", "json"}
    assert set(complete(box, prefix, "barkonce generate z")) == {"zsh"}


def test_the_daemon_keeps_systemd_informed(box):
    manager = box.keep(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    manager.bind(str(box.path / "notify"))
    manager.settimeout(20)

    def news():
        return eventually(lambda: manager.recv(1000).decode().replace("WATCHDOG=1", ""))

    box.configure()
    daemon = box.start(env={"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "600000"})
    assert news() == "READY=1"
    assert [manager.recv(1000) for _ in range(3)] == [b"WATCHDOG=1"] * 3
    for text in ("", "not TOML"):
        box.configure(text)
        daemon.process.send_signal(signal.SIGHUP)
        assert [news(), news()] == ["RELOADING=1", "READY=1"]
    daemon.process.terminate()
    assert news() == "STOPPING=1" and daemon.process.wait(20) == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="it is about root")
@pytest.mark.parametrize("command", [["test"], ["report", "backup", "--fail"], ["once"]], ids=" ".join)
def test_what_root_leaves_belongs_to_the_service(box, command):
    state = box.path / "state"
    state.mkdir(mode=0o700)
    os.chown(state, 4242, 4243)
    box.write("barkonce.toml", 'database = "state/state.db"')
    box.run(*command)
    box.run("status")
    facts = [file.stat() for file in state.iterdir()]
    assert {(file.st_uid, file.st_gid, file.st_mode & 0o777) for file in facts} == {(4242, 4243, 0o600)}
