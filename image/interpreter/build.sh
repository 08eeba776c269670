#!/bin/bash
# Builds the code interpreter's root image into the folder OUT: a copy of the base disk, with Jupyter added.
#
#   build.sh OUT BASE_DISK
#
# It runs as ../build.sh does: in namespaces of its own, until its input closes.
set -euo pipefail
umask 022

readonly ADDED_MIB=400

recipe=$(dirname "$(realpath "$0")")
disk=$(realpath "$1")/interpreter.ext4
base=$2
root=$recipe/root

mount_copy() {
    echo "step: copying the base disk"
    cp --reflink=auto --sparse=always "$base" "$disk"
    truncate --size "+${ADDED_MIB}M" "$disk"
    resize2fs -f "$disk"
    mkdir "$root"
    mount -o loop "$disk" "$root"
    mount -t tmpfs -o size=1g firepit-image "$root/tmp"
}

# The account owns /usr/local, and no downloaded code runs as the host's root.
as_user() {
    HOME=/home/user chroot --userspec=user:user "$root" "$@"
}

# The guest's own pip picks the wheels, with the host's resolver and CAs.
download() {
    local file cause log=$root/tmp/pip.log
    echo "step: downloading Jupyter, numpy, pandas and matplotlib"
    for file in /etc/resolv.conf /etc/hosts /etc/ssl/certs/ca-certificates.crt; do
        [[ ! -f $file ]] || mount --bind -o ro "$file" "$root$file"
    done
    install -m 644 "$recipe/requirements.txt" "$root/tmp/"
    if ! as_user pip download --no-cache-dir --progress-bar off --retries 3 --cert /etc/ssl/certs/ca-certificates.crt \
        --only-binary :all: --require-hashes --requirement /tmp/requirements.txt --dest /tmp/wheels 2>&1 | tee "$log"; then
        # Without a network, pip's own error is that no such version exists.
        cause=$(grep -oP -m 1 '\[Errno -?\d+\] \K[^\x27)]+|^ERROR: \K.*' "$log" || tail -n 1 "$log")
        echo "E: pip couldn't download the packages: $cause"
        return 1
    fi
}

add_packages() {
    local site
    echo "step: installing them"
    as_user pip install --quiet --no-cache-dir --no-index --find-links /tmp/wheels --requirement /tmp/requirements.txt
    site=$(as_user python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    tar --create --mode=a+rX --directory "$recipe" firepit_interpreter | as_user tar --extract --directory "$site"
    as_user python3 -m compileall -q "$site/firepit_interpreter"
    as_user gcc -shared -fPIC -O2 -x c -o "$site/firepit_interpreter/reseed.node" - <"$recipe/reseed.c"
    # The first import indexes the fonts, which would be slow in every guest.
    as_user python3 -c 'import matplotlib.font_manager'
}

build() {
    mount_copy
    download
    add_packages
    umount --recursive "$root"
    fallocate --dig-holes "$disk"
}

build </dev/null &
{ cat >/dev/null && false; } <&0 &
wait -n
