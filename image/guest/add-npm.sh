#!/bin/bash
# An mmdebstrap hook: installs npm into the root $1.
#
# Debian splits npm into hundreds of packages, which dpkg would take one at a time. Those that are plain files, with no
# script to run, are unpacked in parallel and entered in dpkg's database here; dpkg then installs the others.
set -euo pipefail
export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG
export root=$1

unpack_if_plain() {
    set -euo pipefail
    local deb name control info=$root/var/lib/dpkg/info
    for deb; do
        name=${deb##*/}
        name=${name%%_*}
        control=$root/tmp/control/$name
        dpkg-deb --control "$deb" "$control"
        if [[ $(echo "$control"/*) != "$control/control $control/md5sums" ]]; then
            continue
        fi
        dpkg-deb --fsys-tarfile "$deb" |
            tar --extract --verbose --quoting-style=literal --keep-directory-symlink --directory "$root" |
            sed 's|^\./$|./.|; s|^\.||; s|/$||' >"$info/$name.list"
        mv "$control/md5sums" "$info/$name.md5sums"
        printf '%s\nStatus: install ok installed\n\n' "$(<"$control/control")" >"$control.status"
        rm "$deb"
    done
}
export -f unpack_if_plain

echo "step: installing npm"
apt-get clean
apt-get --quiet --yes --download-only install npm
mkdir "$root/tmp/control"
printf '%s\0' "$root"/var/cache/apt/archives/node-*_all.deb |
    xargs --null --max-args=20 --max-procs="$(nproc)" bash -c 'unpack_if_plain "$@"' -
cat "$root"/tmp/control/*.status >>"$root/var/lib/dpkg/status"
rm -r "$root/tmp/control"
env -u TMPDIR -u APT_CONFIG chroot "$root" dpkg --install --recursive /var/cache/apt/archives
apt-get clean
apt-get --quiet check
