#!/usr/bin/env bash
# From a fresh Debian 12 to a running barkonce.
set -euo pipefail

root=$(realpath "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..")
# shellcheck source=packaging/common.sh
source "$root/packaging/common.sh"
build=$root/build

usage() {
  cat <<END
usage: packaging/bootstrap.sh COMMAND

  run              Watch a real crash loop under supervisord, for under half a minute
  run ARGUMENT...  Run barkonce with these arguments
  test [OPTION...] Run the tests; the options are ctest's
  bench [NAME...]  Run the benchmarks beside their peers
  deb              Make a Debian package in build/

Each first installs the packages that are missing, and builds build/barkonce.
BARKONCE_CMAKE_OPTIONS holds further options for CMake.
END
}

# usage: build TARGET [CMAKE_OPTION...]
build() {
  local options
  read -ra options <<<"${BARKONCE_CMAKE_OPTIONS:-}"
  configure "$build" "${@:2}" "${options[@]}"
  compile "$build" "$1"
}

command=${1:-}
shift || true

# Standard input and output belong to what runs last.
case $command in
  run)
    { install_packages build; build barkonce; } </dev/null >&2
    (($# > 0)) || exec "$root/packaging/demo.sh" "$build/barkonce"
    exec "$build/barkonce" "$@"
    ;;
  test)
    { install_packages build deb test; install_pm2; build all -DBARKONCE_TESTS=ON; } </dev/null >&2
    run_tests "$build" "$@"
    ;;
  bench)
    { install_packages build test bench; install_pm2; build barkonce; } </dev/null >&2
    exec /usr/bin/python3 -B "$root/tests/bench/run.py" "$@"
    ;;
  deb)
    { install_packages build deb; build barkonce; } </dev/null >&2
    exec "$root/packaging/deb.sh" "$build"
    ;;
  -h | --help | help)
    usage
    ;;
  *)
    usage >&2
    exit 2
    ;;
esac
