#!/usr/bin/env bash
# Fuzzes each parser under ASan and UBSan.
# Usage: tests/fuzz/run.sh [SECONDS [TARGET...]]
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck source=packaging/common.sh
source "$root/packaging/common.sh"
cd "$root"
install_packages build fuzz
seconds=${1:-60}
if [ $# -gt 1 ]; then shift; else set -- lines times durations secrets api_body; fi

cmake -B build-fuzz -G Ninja -DBARKONCE_FUZZ=ON -DBARKONCE_SANITIZE=address,undefined -DCMAKE_BUILD_TYPE=Fuzz \
  -DCMAKE_CXX_COMPILER="${CXX:-clang++-16}" -DCMAKE_CXX_FLAGS="-fsanitize=fuzzer-no-link -gline-tables-only" >/dev/null

for target; do
  compile build-fuzz "fuzz_$target"
  found=build-fuzz/found/$target
  mkdir -p "$found"
  echo 1h30m >"$found/duration"
  echo '[{"labels":{"alertname":"A","a":"1,b"},"annotations":{"summary":"s"},"endsAt":"2027-01-02T03:04:05Z"}]' >"$found/alert"
  # The forms of log that the corpus lacks.
  echo '2027-01-01T03:04:05.1Z stderr F error: exit' >"$found/cri"
  printf '%s\n' '{"log":"error: exit\n","stream":"stderr","time":"2027-01-01T03:04:05Z"}' >"$found/json-file"
  printf 'Fri [s=1;i=2;t=657c0c0ffee00]\n    MESSAGE=error: a\n            exit\n' >"$found/verbose"
  if [ "$target" = secrets ]; then cat tests/data/secrets/*.txt | sed 's/«»/hunter2/; s/[«»]//g' | split -l 2 - "$found/shape-"; fi
  case $target in lines | api_body) longest=3000 ;; secrets) longest=600 ;; *) longest=80 ;; esac
  # Leaks are still looked for at the end. After each input, a growing cache would set off a slow search.
  "build-fuzz/tests/fuzz/fuzz_$target" -max_total_time="$seconds" -max_len=$longest -timeout=20 \
    -detect_leaks=0 -entropic=0 -print_funcs=0 \
    -artifact_prefix="build-fuzz/$target-" -verbosity=0 -print_final_stats=1 "$found" tests/data/corpus
done
