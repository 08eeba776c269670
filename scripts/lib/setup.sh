# shellcheck shell=bash
# Shared by the scripts: installs what the host lacks and builds what is stale. Nothing here reads the standard input
# or writes to the standard output, which belong to the command that the user is running.

CHECKOUT=$(realpath "${BASH_SOURCE[0]%/*}/../..")
readonly CHECKOUT
readonly HOST_PACKAGES=(
    btrfs-progs bubblewrap ca-certificates curl debian-archive-keyring e2fsprogs gcc gpg iproute2 kmod libc6-dev make maven
    mmdebstrap mount nftables qemu-system-x86 skopeo umoci xz-utils zstd
)
PATH=$PATH:/usr/sbin:/sbin

# shellcheck source=scripts/lib/jdk.sh
source "$CHECKOUT/scripts/lib/jdk.sh"
# shellcheck source=scripts/lib/node.sh
source "$CHECKOUT/scripts/lib/node.sh"

say() {
    echo "firepit: $*" >&2
}

die() {
    say "$@"
    exit 1
}

require_root() {
    ((EUID == 0)) || die "$1 needs root; run this again with sudo"
}

# Runs a command while no other script installs or builds in this checkout.
locked() (
    umask 022
    if ! mkdir -p "$CHECKOUT/target" 2>/dev/null || [[ ! -w $CHECKOUT/target ]]; then
        die "building needs to write in $CHECKOUT/target; run this again with sudo"
    fi
    exec 9>>"$CHECKOUT/target/lock"
    if ! flock --nonblock 9; then
        say "waiting for another build in this checkout"
        flock 9
    fi
    "$@" </dev/null 9>&-
)

check_host() {
    require_root "installing what Firepit needs"
    [[ $(uname -sm) == "Linux x86_64" ]] || die "this machine is $(uname -sm); use one with Linux on x86-64"
    type apt-get &>/dev/null || die "this script installs with apt; use Debian 12 or later"
    local memory_kib
    read -r _ memory_kib _ </proc/meminfo
    # The kernel keeps some of a 2 GiB machine for itself.
    ((memory_kib >= 1800 * 1024)) || die "this machine has $((memory_kib / 1024)) MiB of memory; give it 2 GiB or more"
    check_disk 2 /usr 1 "$CHECKOUT" 1 "${FIREPIT_CACHE_DIR:-/var/cache/firepit}" \
        4 "${FIREPIT_DATA_DIR:-/var/lib/firepit}"
}

# Takes pairs of GiB and folder, and adds up those on one filesystem.
check_disk() {
    local -A wanted=() free=()
    local folder available mount
    while (($#)); do
        folder=$2
        until [[ -e $folder ]]; do folder=$(dirname "$folder"); done
        read -r available mount < <(df --block-size=1M --output=avail,target "$folder" | tail -n 1)
        wanted[$mount]=$((${wanted[$mount]:-0} + $1))
        free[$mount]=$available
        shift 2
    done
    for mount in "${!wanted[@]}"; do
        ((free[$mount] >= wanted[$mount] * 1024)) ||
            die "the disk at $mount has ${free[$mount]} MiB free and Firepit needs ${wanted[$mount]} GiB; make room"
    done
}

# Asks dpkg, not the PATH: an interrupted installation leaves programs that don't work yet.
missing_packages() {
    local installed package
    installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package; do
        [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || echo "$package"
    done
}

apt_get() {
    DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -qq --yes \
        -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3 -o Dpkg::Use-Pty=false "$@"
}

apt_update() {
    # One dead third-party source fails the update, though Debian's own lists arrived.
    apt_get update >&2 || say "apt-get update had errors; going on with the lists it has"
}

install_packages() {
    local missing log=$CHECKOUT/target/apt.log
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    apt_update
    : >"$log"
    if [[ -n $(dpkg --audit 2>&1) || -n $(ls /var/lib/dpkg/updates) ]]; then
        say "finishing an interrupted installation"
        DEBIAN_FRONTEND=noninteractive dpkg --configure --pending &>>"$log" || true
        apt_get --fix-broken --no-remove --no-install-recommends install &>>"$log" || true
    fi
    apt_get --no-remove --no-install-recommends install "${missing[@]}" &>>"$log" ||
        die "apt couldn't install them ($(grep -m 1 '^E: ' "$log")); fix that and run this again (see $log)"
}

# Another checkout's installation, half done, would look interrupted.
alone_with_apt() (
    exec 8>>/run/lock/firepit-apt
    flock 8
    "$@" 8>&-
)

ensure_packages() {
    if [[ -n $(missing_packages "$@") ]]; then
        check_host
        locked alone_with_apt install_packages "$@"
    fi
}

# unpack_packages FOLDER PACKAGE... gets their files without installing them, which could start their services.
unpack_packages() (
    local folder=$1 package
    shift
    grep -qsxF "$*" "$folder/stamp" && return
    say "unpacking $*"
    rm -rf "$folder"
    mkdir -p "$folder"
    cd "$folder" || return
    apt-get download -qq "$@" &>/dev/null || { apt_update && apt-get download -qq "$@"; } || die "apt couldn't download $*"
    for package in *.deb; do
        dpkg-deb --extract "$package" .
    done
    echo "$*" >stamp
)

# Prints the apt sources for a test host on Debian 12. They are the guest's, so that one mirror serves both.
debian_12_sources() {
    sed s/trixie/bookworm/g "${FIREPIT_IMAGE_APT_SOURCES:-$CHECKOUT/image/guest/debian.sources}"
}

# Leaves JAVA_HOME on a JDK 25.
ensure_tools() {
    ensure_packages "${HOST_PACKAGES[@]}"
    has_node || locked install_node
    if ! find_jdk; then
        check_host
        locked install_jdk
        find_jdk || die "the installed JDK is not usable; set JAVA_HOME to a JDK 25, $OLDEST_JDK or later"
    fi
}

maven() {
    (cd "$CHECKOUT" && mvn --batch-mode --no-transfer-progress -Dmaven.artifact.threads=16 "$@")
}

# Names everything that goes into a build. By content, so that switching branches back finds the old build.
source_digest() (
    cd "$CHECKOUT" || exit
    find pom.xml .mvn image/{docker,guest,interpreter,trust} src/main scripts/lib/launcher -type f -print0 | LC_ALL=C sort -z |
        xargs -0 sha256sum | sha256sum | cut -c 1-16
)

# Maven keeps the output of deleted sources, and make trusts what an interrupted compiler left.
maven_package() {
    rm -rf "$CHECKOUT"/target/{classes,quarkus-app}
    maven -Dmaven.test.skip=true package "$@"
}

# Each build runs from a folder of its own, so that a rebuild never changes the jars under a running server.
build_into() {
    local build=$1
    [[ ! -x $build/firepit || ! -x $build/jdk/bin/java ]] || return 0
    say "building with Maven (about a minute the first time)"
    maven_package --quiet >&2 || die "the build failed; Maven's messages above say why"
    rm -rf "$build"
    mkdir -p "$build"
    cp -r "$CHECKOUT/target/quarkus-app" "$build/app"
    ln -s "$JAVA_HOME" "$build/jdk"
    install "$CHECKOUT/scripts/lib/launcher" "$build/draft"
    # Listing a data folder that has no server fails, but only after loading what most commands load.
    FIREPIT_ARCHIVE_CLASSES=1 FIREPIT_CONFIG=/dev/null FIREPIT_URL='' FIREPIT_DATA_DIR=$build/none \
        "$build/draft" ls &>/dev/null || true
    chmod -R a+rX "$build"
    sync --file-system "$build"
    mv "$build/draft" "$build/firepit"
    prune_builds
}

prune_builds() {
    local old
    find "$CHECKOUT/target/builds" -mindepth 1 -maxdepth 1 -printf '%T@ %p\0' | sort -zrn | tail -zn +4 |
        while read -rd '' _ old; do
            grep -qsFf <(echo "$old/") /proc/[0-9]*/cmdline || rm -rf "$old"
        done
}

# Sets LAUNCHER to an executable that runs the current sources on the JVM.
ensure_built() {
    local build
    build=$CHECKOUT/target/builds/$(source_digest)
    LAUNCHER=$build/firepit
    if [[ -x $LAUNCHER && -x $build/jdk/bin/java ]]; then
        ensure_packages "${HOST_PACKAGES[@]}"
    else
        ensure_tools
        locked build_into "$build"
    fi
}
