#!/bin/bash
# An mmdebstrap hook: unpacks Debian's cloud kernel into the folder $1, verified by apt but installed nowhere.
set -euo pipefail
export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG

readonly KERNEL=linux-image-6.12-cloud-amd64

echo "step: downloading the kernel"
mkdir "$1"
cd "$1"
package=$(apt-cache depends "$KERNEL" | awk '$1 == "Depends:" && !found++ { print $2 }')
if [[ -z $package ]]; then
    echo "E: the apt sources lack $KERNEL, which is in bookworm-security"
    exit 1
fi
chown _apt .
apt-get --quiet download "$package"
dpkg-deb --extract ./*.deb .
rm ./*.deb
