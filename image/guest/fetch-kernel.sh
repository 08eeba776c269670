#!/bin/bash
# An mmdebstrap hook: unpacks Debian's cloud kernel into the root $1's /tmp/kernel, verified by apt but installed
# nowhere.
#
# The kernel is Debian 12's build of Linux 6.12. It comes from the mirror that has trixie-security, through a copy of
# the sources, so that the guest's own name Debian 13 alone.
set -euo pipefail
shopt -s nullglob
export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG

readonly KERNEL=linux-image-6.12-cloud-amd64

echo "step: downloading the kernel"
mkdir -p "$1/tmp/kernel/sources"
cd "$1/tmp/kernel"
for file in "$1"/etc/apt/sources.list* "$1"/etc/apt/sources.list.d/*; do
    [[ ! -f $file ]] || sed 's/trixie-security/bookworm-security/' "$file" >"sources/${file##*/}"
done
options=(-o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/sources")
apt-get "${options[@]}" --quiet --error-on=any --no-list-cleanup update
package=$(apt-cache "${options[@]}" depends "$KERNEL" | awk '$1 == "Depends:" && !found++ { print $2 }') || true
if [[ -z $package ]]; then
    echo "E: the apt sources lack $KERNEL; they must name trixie-security, on a mirror that also has bookworm-security"
    exit 1
fi
chown _apt .
apt-get "${options[@]}" --quiet download "$package"
dpkg-deb --extract ./*.deb .
rm -r ./*.deb sources
