# shellcheck shell=bash
# Installs what a fleet needs beside Firepit: Debian's PostgreSQL, and SeaweedFS for S3. Source it after setup.sh.

readonly SEAWEEDFS_VERSION=4.18
readonly SEAWEEDFS=/opt/firepit/seaweedfs-$SEAWEEDFS_VERSION

# The package would make a cluster and start it. The tests make their own, in the lab.
install_postgresql() (
    local wish=/etc/postgresql-common/createcluster.d/firepit.conf
    install_packages postgresql-common
    mkdir -p "${wish%/*}"
    trap 'rm -f "$wish"' EXIT
    echo 'create_main_cluster = false' >"$wish"
    install_packages postgresql
)

install_seaweedfs() {
    [[ ! -x $SEAWEEDFS/weed ]] || return 0
    type micromamba &>/dev/null ||
        die "the tests need SeaweedFS; install micromamba, or set FIREPIT_TEST_SEAWEEDFS to the program weed"
    say "installing SeaweedFS $SEAWEEDFS_VERSION from conda-forge into $SEAWEEDFS"
    rm -rf "$SEAWEEDFS"
    micromamba create --yes --quiet --root-prefix "$SEAWEEDFS/downloads" --prefix "$SEAWEEDFS/env" \
        --override-channels --channel conda-forge "seaweedfs=$SEAWEEDFS_VERSION" >&2 ||
        die "micromamba couldn't install SeaweedFS; check the network, or set FIREPIT_TEST_SEAWEEDFS to the program weed"
    rm -rf "$SEAWEEDFS/downloads"
    # Made last, so that half an installation is never found.
    ln -s env/bin/weed "$SEAWEEDFS/weed"
}

can_have_seaweedfs() {
    [[ -n ${FIREPIT_TEST_SEAWEEDFS:-} || -x $SEAWEEDFS/weed ]] || type micromamba &>/dev/null
}

ensure_fleet_services() {
    if [[ -n $(missing_packages postgresql) ]]; then
        check_host
        locked alone_with_apt install_postgresql
    fi
    if [[ -z ${FIREPIT_TEST_SEAWEEDFS:-} ]]; then
        locked alone_with_apt install_seaweedfs
        export FIREPIT_TEST_SEAWEEDFS=$SEAWEEDFS/weed
    fi
}
