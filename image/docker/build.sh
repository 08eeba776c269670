#!/bin/bash
# Builds the root image of the template docker into the folder OUT: a copy of the base disk, with Docker added.
#
#   build.sh OUT BASE_DISK [APT_SOURCES_FILE]
set -euo pipefail
umask 022

readonly ADDED_MIB=400
readonly PACKAGES=(docker.io docker-buildx docker-cli docker-compose iptables)

recipe=$(dirname "$(realpath "$0")")
root=$recipe/root
sources=${3:-}

# shellcheck source=image/guest/chroot.sh
source "$recipe/../guest/chroot.sh"
# shellcheck source=image/guest/extend.sh
source "$recipe/../guest/extend.sh"

# The lists and the downloads go to /tmp, which isn't on the disk.
install_packages() {
    local suffix=list options=(--quiet --yes -o Acquire::Retries=3 -o Dpkg::Options::=--force-unsafe-io)
    mkdir -p "$root"/tmp/{sources,lists/partial,cache/archives/partial}
    options+=(-o Dir::State::Lists=/tmp/lists -o Dir::Cache=/tmp/cache)
    # A prebuilt base disk doesn't know the operator's mirror.
    if [[ -n $sources ]]; then
        ! grep -qi '^Types:' "$sources" || suffix=sources
        install -m 644 "$sources" "$root/tmp/sources/mirror.$suffix"
        options+=(-o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=/tmp/sources)
    fi
    chroot "$root" apt-get "${options[@]}" --error-on=any update
    DEBIAN_FRONTEND=noninteractive chroot "$root" apt-get "${options[@]}" --no-install-recommends install "${PACKAGES[@]}"
}

add_docker() {
    echo "step: downloading and installing Docker"
    # No package may start its service on the host.
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
    online install_packages
    rm "$root/usr/sbin/policy-rc.d"
    chroot "$root" usermod --append --groups docker user
    # That plugin is for Kubernetes, and slows the start.
    printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >"$root/etc/containerd/config.toml"
    install "$recipe/start-docker" "$root/usr/sbin/"
}

until_input_closes extend "$2" "$(realpath "$1")" "$ADDED_MIB" add_docker
