#!/usr/bin/env bash
# usage: demo.sh BARKONCE
# supervisord restarts a service that is out of credit, and barkonce says so once. Its files are in conf/demo/.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck source=packaging/common.sh
source "$root/packaging/common.sh"
barkonce=$(realpath "${1:?usage: demo.sh BARKONCE}")
restarts_to_sit_through=4

stop_all() {
  local running
  mapfile -t running < <(jobs -p)
  ((${#running[@]} == 0)) || kill "${running[@]}" 2>/dev/null || true
  wait
}

# usage: await WHAT COMMAND...   Everything must have happened 22 seconds after the start.
await() {
  until "${@:2}"; do
    if ((SECONDS >= 22)); then
      tail -n 20 ./*.log >&2
      die "waited in vain for $1"
    fi
    sleep 0.1
  done
}

restarts() { echo $(($(grep -c "spawned: 'gateway'" supervisord.log) - 1)); }
restarted() { (($(restarts) >= $1)); }

folder=$(mktemp -d)
trap 'stop_all; rm -rf "$folder"' EXIT
trap 'exit 130' INT TERM
cd "$folder"
cp "$root"/conf/demo/{barkonce.toml,supervisord.conf,gateway.sh} .
touch supervisord.log barkonce.log alerts.txt
if [[ -n ${TELEGRAM_BOT_TOKEN:-} && -n ${TELEGRAM_CHAT_ID:-} ]]; then
  export TELEGRAM_API_URL=${TELEGRAM_API_URL:-https://api.telegram.org}
  install -D -m 600 -t conf.d "$root/conf/demo/telegram.toml"
fi
export BARKONCE_CONFIG=$folder/barkonce.toml

echo "supervisord is running a service that dies on a 402, and barkonce is watching its log."
"$barkonce" run >alerts.txt 2>barkonce.log &
await "barkonce to start" grep -q watching barkonce.log
supervisord -c supervisord.conf >supervisord-console.log 2>&1 &

await "an alert" test -s alerts.txt
echo
cat alerts.txt
told_at=$(restarts)

await "more restarts" restarted $((told_at + restarts_to_sit_through))
seen=$(restarts)
stop_all
alerts=$(grep -c 'is crash-looping' alerts.txt || true)
((alerts == 1)) || die "expected one alert, and got $alerts: $(cat alerts.txt)"

printf '\nThe service has now been restarted %s times, and that was the only message.\n\n' "$seen"
echo '$ barkonce history'
"$barkonce" history
grep -iE 'warning|error' barkonce.log >&2 || true
