"""The build's check that a part includes only what it may use."""

import subprocess

import pytest

from harness import ROOT


@pytest.mark.parametrize("header, complaint", [
    ('"barkonce/model/time.hpp"', None),
    ('"barkonce/engine/rules.hpp"', None),
    ('"own.hpp"', None),
    ("<vector>", None),
    ('"barkonce/store/state.hpp"', "engine may not use store"),
    ("<barkonce/store/state.hpp>", "engine may not use store"),
    ('"barkonce/model/../store/state.hpp"', "engine may not use store"),
    ('"../model/private.hpp"', "private to model"),
    ("<spdlog/spdlog.h>", "engine does not link spdlog"),
])
def test_an_include_that_crosses_a_layer_is_refused(box, header, complaint):
    box.write("src/model/private.hpp", "")
    box.write("src/engine/own.hpp", "")
    box.write("src/engine/rules.cpp", f"#include {header}\n")
    done = subprocess.run(
        ["cmake", f"-DROOT={box.path}", "-DPART=engine", "-DUSES=model;retry", "-DLIBRARIES=fmt::fmt",
         "-P", ROOT / "cmake" / "check_includes.cmake"], capture_output=True, text=True)
    assert (done.returncode == 0) == (complaint is None)
    assert (complaint or "") in " ".join(done.stderr.split())
