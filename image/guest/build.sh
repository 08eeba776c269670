#!/bin/bash
# Builds the guest kernel, its modules and the base root image into the folder OUT.
#
#   build.sh OUT [APT_SOURCES_FILE]
#
# It must be the first process of new mount and PID namespaces, so that every child and mount ends with it. It stops
# when its input closes, which is how it outlives no caller. Lines that start with "step: " are shown to the user.
set -euo pipefail
umask 022

readonly SUITE=trixie
readonly PACKAGES=(
    adduser apt ca-certificates curl gcc git iproute2 jq kmod less libc6-dev libnss-myhostname login make mawk mount
    netbase openssh-client p11-kit-modules procps python-is-python3 python3 python3-pip python3-venv ripgrep rsync sudo
    tzdata tzdata-legacy unzip wget xz-utils
)
# The last two are for images that have no modprobe to load them on demand.
readonly BOOT_MODULES=(virtio_mmio virtio_blk virtio_net virtio_balloon overlay fuse)

recipe=$(dirname "$(realpath "$0")")
out=$(realpath "$1")
sources=${2:-$recipe/debian.sources}
scratch=$recipe/scratch
root=$scratch/root

# shellcheck source=image/guest/chroot.sh
source "$recipe/chroot.sh"
# shellcheck source=image/guest/node.sh
source "$recipe/node.sh"

bootstrap() {
    echo "step: downloading Debian's core"
    # shellcheck disable=SC2016 # mmdebstrap gives each hook the root as $1.
    RECIPE=$recipe mmdebstrap --mode=root --variant=essential --architectures=amd64 \
        --include="${PACKAGES[*]}" \
        --aptopt='Acquire::Retries "3"' \
        --extract-hook='echo "step: installing the core"' \
        --essential-hook='echo "step: installing Python, gcc and git"' \
        --customize-hook='bash "$RECIPE/fetch-kernel.sh" "$1" && mv "$1/tmp/kernel" "$1/.."' \
        --customize-hook='env -u TMPDIR chroot "$1" bash -s <"$RECIPE/customize.sh"' \
        "$SUITE" "$root" "$sources"
}

add_node_and_uv() {
    echo "step: installing Node.js and uv"
    online download_node
    install_node
    online pip_install "$recipe/requirements.txt"
    # Node.js finds its libraries through /proc. A library that Debian lacks should fail the build, and not a sandbox.
    mount -t proc proc "$root/proc"
    as_user node --version
    umount "$root/proc"
}

# Firecracker boots only the ELF kernel, which is the payload of the bzImage less a trailing length.
extract_vmlinux() {
    local image=$1 sectors offset length
    read -r sectors < <(od -An -tu1 -j $((0x1f1)) -N1 "$image")
    read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 "$image")
    dd if="$image" iflag=skip_bytes,count_bytes skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4)) \
        bs=1M status=none | zstd --decompress --quiet >"$out/vmlinux"
}

# The guest's own kmod indexes the modules, so the host's version doesn't matter.
pack_modules() {
    local tools=$root/tmp/tools release module number=9
    mkdir -p "$tools/lib" "$out/modules"
    mv "$(find "$scratch/kernel" -maxdepth 3 -type d -path '*/lib/modules')" "$tools/lib/"
    release=$(ls "$tools/lib/modules")
    chroot "$root" depmod --basedir /tmp/tools "$release"
    chroot "$root" modprobe --dirname /tmp/tools --set-version "$release" --show-depends --all "${BOOT_MODULES[@]}" |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >"$scratch/boot-modules"
    while read -r module; do
        number=$((number + 1))
        xz --decompress --stdout "$root$module" >"$out/modules/$number-$(basename "$module" .xz)"
    done <"$scratch/boot-modules"
    make_ext4 "$tools" "$out/tools.ext4" 8 -L tools -O ^has_journal,^resize_inode
    rm -r "$tools"
}

# Inode tables and the journal are zeroed now, or every guest would do it after mounting.
make_ext4() {
    local tree=$1 image=$2 spare_mib=$3 used_mib
    read -r used_mib _ < <(du -sm "$tree")
    truncate --size "$((used_mib * 11 / 10 + spare_mib))M" "$image"
    mkfs.ext4 -q -T default -b 4096 -I 256 -i 16384 -m 0 -E lazy_itable_init=0,lazy_journal_init=0 \
        -d "$tree" "${@:4}" "$image"
    fallocate --dig-holes "$image"
}

build() {
    # In memory, dpkg's many syncs cost nothing, and an interrupted build leaves no tree to delete.
    mkdir "$scratch"
    mount -t tmpfs -o size=2g,mode=755 firepit-image "$scratch"
    bootstrap
    add_node_and_uv
    echo "step: packing the disks"
    extract_vmlinux "$scratch"/kernel/boot/vmlinuz-*
    pack_modules
    # With meta_bg, a mounted filesystem grows to any size without blocks set aside for that.
    make_ext4 "$root" "$out/base.img" 128 -L root -O 64bit,meta_bg,^resize_inode -J size=32
}

build </dev/null &
{ cat >/dev/null && false; } <&0 &
wait -n
