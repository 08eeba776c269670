# shellcheck shell=bash
# Builds what the appliance's tests boot and install, into FIREPIT_TEST_APPLIANCE. Each part is a folder there.

export FIREPIT_TEST_APPLIANCE=$CHECKOUT/target/appliance

# Takes the part's name, the packages' folder and the image's version.
build_test_image() {
    local vmm=(--emulation-only) key=$FIREPIT_TEST_APPLIANCE/signing-key
    [[ -e $key ]] || ssh-keygen -q -t ed25519 -N '' -f "$key"
    [[ -z ${FIREPIT_FIRECRACKER_DIR:-} ]] || vmm=(--firecracker "$FIREPIT_FIRECRACKER_DIR")
    rm -rf "${FIREPIT_TEST_APPLIANCE:?}/$1"
    "$CHECKOUT/image/build" "${vmm[@]}" --reuse --packages "$2" --version "$3" --signing-key "$key" \
        --output "$FIREPIT_TEST_APPLIANCE/$1"
}

prepare_appliance() {
    ensure_packages erofs-utils mtools openssh-client ovmf qemu-utils xorriso
    "$CHECKOUT/scripts/build-deb" --quick
    mkdir -p "$FIREPIT_TEST_APPLIANCE"
    ln -sfn ../deb "$FIREPIT_TEST_APPLIANCE/deb"
    build_test_image image "$CHECKOUT/target/deb" 1
}

# A later release that migrates the catalog, twice: as it should be, and with a unit under which no VM can start.
build_next_packages() {
    local next=$FIREPIT_TEST_APPLIANCE/source
    mkdir -p "$next"
    rm -rf "$next"/{src,scripts,image,systemd,docs} "$FIREPIT_TEST_APPLIANCE"/{next,broken}-deb
    (cd "$CHECKOUT" && cp --recursive .mvn pom.xml src scripts image systemd docs README.md LICENSE "$next/")
    sed -i '0,/<version>.*</s//<version>999.0.0</' "$next/pom.xml"
    echo 'ALTER TABLE sandboxes ADD COLUMN next_release TEXT;' >"$next/src/main/resources/catalog/V999__next_release.sql"
    "$next/scripts/build-deb" --quick
    mv "$next/target/deb" "$FIREPIT_TEST_APPLIANCE/next-deb"
    sed -i '/^\[Service]/a SystemCallFilter=~link linkat' "$next/systemd/firepit.service"
    "$next/scripts/build-deb" --quick
    mv "$next/target/deb" "$FIREPIT_TEST_APPLIANCE/broken-deb"
}

# Debian 12 with SSH and nothing of Firepit's. Its only apt source is a folder of the packages that it may ask for.
build_plain_debian() {
    local folder=$FIREPIT_TEST_APPLIANCE/debian
    [[ ! $folder/root.ext4 -nt ${BASH_SOURCE[0]} ]] || return 0
    say "making a plain Debian host"
    rm -rf "$folder"
    mkdir "$folder"
    ssh-keygen -q -t ed25519 -N '' -f "$folder/key"
    unshare --mount --pid --fork --kill-child --mount-proc bash -eus "$folder" "$(debian_12_sources)" <<'END'
mount -t tmpfs -o mode=755 tmpfs /run/lock
root=/run/lock/root
packages=linux-image-6.12-cloud-amd64,systemd-sysv,dbus,udev,openssh-server,sudo,python3,python3-apt,procps
offered="btrfs-progs bubblewrap ca-certificates e2fsprogs gpg iproute2 mmdebstrap nftables qemu-system-x86 skopeo umoci xz-utils zstd"
mmdebstrap --quiet --mode=root --variant=apt --include="$packages" --dpkgopt=force-unsafe-io \
    --customize-hook='mkdir -p "$1/srv/debs/partial"' \
    --customize-hook="APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get -qq -o Dir::Cache::Archives=\$1/srv/debs install -d $offered" \
    bookworm "$root" - <<<"$2"
(cd "$root/srv/debs" && dpkg-scanpackages . >Packages)
rm -f "$root"/etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/srv/debs ./' >"$root/etc/apt/sources.list"
echo plain >"$root/etc/hostname"
echo '127.0.0.1 localhost plain' >"$root/etc/hosts"
: >"$root/etc/resolv.conf"
printf '[Match]\nName=en*\n[Network]\nDHCP=ipv4\n' >"$root/etc/systemd/network/dhcp.network"
chroot "$root" systemctl --quiet enable systemd-networkd
chroot "$root" useradd --create-home admin
install -D "$1/key.pub" "$root/home/admin/.ssh/authorized_keys"
echo 'admin ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/admin"
cp "$root"/boot/vmlinuz-* "$1/kernel"
mkfs.ext4 -q -d "$root" "$1/draft" 16G
mv "$1/draft" "$1/root.ext4"
END
}

prepare_long_appliance() {
    ensure_packages ansible-core dpkg-dev
    build_next_packages
    build_test_image broken-image "$FIREPIT_TEST_APPLIANCE/broken-deb" 2
    build_test_image next-image "$FIREPIT_TEST_APPLIANCE/next-deb" 3
    build_plain_debian
}
