#!/usr/bin/env bash
# usage: sudo packaging/prove.sh [COMMAND...]
# Runs the README's two commands on the last commit, in a fresh Debian 12 made by debootstrap, and then
# removes it. A COMMAND runs in that clone instead. The root uses this machine's package sources and
# compiler cache; with an empty cache, allow an hour on two cores.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck source=packaging/common.sh
source "$root/packaging/common.sh"
((EUID == 0)) || die "this needs root, for debootstrap and chroot"
install_packages prove

# shellcheck disable=SC2016  # apt fills in the field.
mirror=${MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Codename: bookworm' | head -n 1)}
[[ -n $mirror ]] || die "this machine has no source of Debian 12 packages: set MIRROR to one"
proxy=
eval "$(apt-config shell proxy Acquire::http::Proxy)"

fresh=$(mktemp -d -p /var/tmp barkonce-proof.XXXXXX)
trap 'rm -rf --one-file-system "$fresh"' EXIT
chmod 755 "$fresh"
http_proxy=${http_proxy:-$proxy} debootstrap --variant=minbase --include=ca-certificates bookworm "$fresh" "$mirror"

# How this machine reaches its packages, and nothing of what it has installed.
for setting in /etc/apt/apt.conf.d/*prox* /etc/apt/auth.conf{,.d/*} /etc/hosts /etc/resolv.conf \
  /usr/local/share/ca-certificates/*; do
  [[ ! -f $setting ]] || cp --parents "$setting" "$fresh"
done
chroot "$fresh" update-ca-certificates >/dev/null
mapfile -t passed < <(env | grep -iE '^((https?|no)_proxy|npm_config_\w+|BARKONCE_CMAKE_OPTIONS)=')
if command -v npm >/dev/null; then passed+=("npm_config_registry=$(npm config get registry)"); fi

git clone --quiet "file://$root" "$fresh/barkonce"
cache=$(ccache --get-config cache_dir 2>/dev/null || echo "$fresh/cache")
mkdir -p "$cache" "$fresh/cache"

inside() {
  echo "== $*"
  # The mounts are the namespace's own, so they end with it.
  # shellcheck disable=SC2016
  unshare --mount --propagation private sh -ec '
    mount -t proc proc "$1/proc"
    mount --rbind /dev "$1/dev"
    mount --rbind /sys "$1/sys"
    mount --bind "$2" "$1/cache"
    shift 2
    exec "$@"' sh "$fresh" "$cache" \
    chroot "$fresh" env -i -C /barkonce HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin CCACHE_DIR=/cache \
    "${passed[@]}" "$@"
}

if (($# > 0)); then
  inside "$@"
else
  inside packaging/bootstrap.sh run
  inside packaging/bootstrap.sh test
  echo "== both commands work on a fresh Debian 12"
fi
