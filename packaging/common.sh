# shellcheck shell=bash
# What the project's scripts share. The caller sets `root` to the checkout.
: "${root:?}"

pm2_version=7.0.4

# The tests start these themselves, on loopback; none of them should run as a service of the machine.
services=(monit nginx prometheus prometheus-alertmanager sec supervisor)

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || die "sudo is missing, so run this as root: $*"
    sudo "$@"
  fi
}

# usage: missing_packages LIST...   Each LIST is a file of packaging/packages.
missing_packages() {
  local installed list package program
  installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n')
  for list; do
    while read -r package program; do
      [[ -z $package || $package == '#'* || $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] && continue
      [[ -n $program ]] && command -v "$program" >/dev/null || echo "$package"
    done <"$root/packaging/packages/$list.txt"
  done
}

# usage: install_packages LIST...
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian: install what packaging/packages/ lists yourself." >&2
    return
  fi
  local missing service status=0
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0

  echo "Installing ${missing[*]}" >&2
  # One broken source of packages should not keep the others from being used.
  as_root apt-get -qq update || true
  # SYSTEMD_OFFLINE under systemd, and RUNLEVEL without it, keep a package from starting its service.
  as_root env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 RUNLEVEL=1 \
    apt-get -y -q -o DPkg::Lock::Timeout=300 --no-install-recommends --no-remove install "${missing[@]}" ||
    status=$?
  for service in "${services[@]}"; do
    if [[ " ${missing[*]} " == *" $service "* && -e /etc/init.d/$service ]]; then
      as_root /usr/sbin/update-rc.d "$service" disable
    fi
  done
  ((status == 0)) || die "cannot install them unasked. Try: sudo apt-get install ${missing[*]}"
}

# Puts PM2 on the PATH.
install_pm2() {
  local tools=$root/build/tools
  PATH=$PATH:$tools/node_modules/.bin
  command -v pm2 >/dev/null ||
    npm install --prefix "$tools" --ignore-scripts --no-audit --no-fund --loglevel=error "pm2@$pm2_version"
}

# A job for each core, if each can have the gigabyte that the largest sources take.
build_jobs() {
  awk -v cores="$(nproc)" '/^MemTotal:/ { fit = int($2 / 900000); print (fit < 1 ? 1 : fit < cores ? fit : cores) }' \
    /proc/meminfo
}

# usage: configure FOLDER [CMAKE_OPTION...]   A folder that is configured already keeps its generator.
configure() {
  local folder=$1 options=("${@:2}")
  if ! grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$folder/CMakeCache.txt" ||
    [[ ! -e $folder/build.ninja && ! -e $folder/Makefile ]]; then
    options+=(--fresh -G Ninja)
  fi
  ((${#options[@]} == 0)) || cmake -S "$root" -B "$folder" --log-level=WARNING "${options[@]}"
}

# usage: compile FOLDER TARGET   It prints nothing when there is nothing to do.
compile() {
  # With paths relative to the checkout, another clone finds this one's objects in the cache.
  CCACHE_BASEDIR=$root flock --close "$1" \
    cmake --build "$1" --target "$2" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(build_jobs)}" |
    sed -uE '/^ninja: no work to do|Re-checking globbed directories|\] Built target /d'
}

# usage: run_tests FOLDER [CTEST_OPTION...]   The tests mostly wait, so more run than there are cores.
run_tests() {
  ctest --test-dir "$1" --output-on-failure --no-tests=error --parallel $(($(nproc) + 1)) "${@:2}"
}
