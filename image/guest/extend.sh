# shellcheck shell=bash disable=SC2154 # The recipe that sources this sets $root.
# For a recipe that adds software to a copy of the base disk. It runs as build.sh does: in namespaces of its own, until
# its input closes.

# extend BASE_DISK OUT ADDED_MIB FUNCTION writes OUT/root.ext4, and calls the function while that is mounted at $root.
extend() {
    local disk=$2/root.ext4
    echo "step: copying the base disk"
    cp --reflink=auto --sparse=always "$1" "$disk"
    truncate --size "+$3M" "$disk"
    resize2fs -f "$disk"
    mkdir "$root"
    mount -o loop "$disk" "$root"
    mount -t tmpfs -o size=1g firepit-image "$root/tmp"
    mount -t proc proc "$root/proc"
    "$4"
    umount --recursive "$root"
    fallocate --dig-holes "$disk"
}

until_input_closes() {
    "$@" </dev/null &
    { cat >/dev/null && false; } <&0 &
    wait -n
}
