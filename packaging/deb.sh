#!/usr/bin/env bash
# usage: deb.sh BUILD_FOLDER [OUTPUT_FOLDER]
# Makes a Debian package of a finished build, and prints its path. It needs no root.
set -euo pipefail
umask 022

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$(realpath "${1:?usage: deb.sh BUILD_FOLDER [OUTPUT_FOLDER]}")
output=$(realpath "${2:-$build}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# dpkg's tools look for debian/ in the current folder.
cp -r "$root/packaging/debian" "$work"
cd "$work"
tree=debian/barkonce
version=$("$build/barkonce" --version | cut -d ' ' -f 2)
: "${SOURCE_DATE_EPOCH:=$(stat -c %Y "$build/barkonce")}"
export SOURCE_DATE_EPOCH
cat >debian/changelog <<END
barkonce ($version) unstable; urgency=medium

  * See CHANGELOG.md.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -d "@$SOURCE_DATE_EPOCH")
END

DESTDIR=$work/$tree cmake --install "$build" --prefix /usr --strip >/dev/null

# Where Debian 12 keeps these.
mkdir -p $tree/lib/systemd
mv $tree/usr/lib/systemd/system $tree/lib/systemd/
mv $tree/usr/share/systemd/user $tree/usr/lib/systemd/
mv $tree/usr/share/zsh/{site-functions,vendor-completions}
rmdir $tree/usr/share/systemd
install -m 644 debian/{changelog,copyright} $tree/usr/share/doc/barkonce/
gzip -9n $tree/usr/share/{doc/barkonce/changelog,man/man1/barkonce.1}

install -D -m 755 -t $tree/DEBIAN debian/{postinst,prerm,postrm}
(cd $tree && find lib usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-shlibdeps $tree/usr/bin/barkonce >&2
dpkg-gencontrol -P$tree >&2

package=$output/barkonce_${version}_$(dpkg --print-architecture).deb
dpkg-deb --root-owner-group -Zgzip --build $tree "$package" >&2
echo "$package"
