# shellcheck shell=bash
# Installs what a fleet needs beside Firepit: Debian's PostgreSQL and PgBouncer, and SeaweedFS for S3. Source it after
# setup.sh.

# shellcheck source=scripts/lib/conda.sh
source "$CHECKOUT/scripts/lib/conda.sh"

readonly SEAWEEDFS=(seaweedfs 4.18 weed)

# The package would make a cluster and start it. The tests make their own, in the lab.
install_postgresql() (
    local wish=/etc/postgresql-common/createcluster.d/firepit.conf
    install_packages postgresql-common
    mkdir -p "${wish%/*}"
    trap 'rm -f "$wish"' EXIT
    echo 'create_main_cluster = false' >"$wish"
    install_packages postgresql
)

# The package starts a service, which the tests don't use.
install_pgbouncer() {
    install_packages pgbouncer
    update-rc.d pgbouncer disable
    invoke-rc.d --quiet pgbouncer stop >&2
}

can_have_seaweedfs() {
    [[ -n ${FIREPIT_TEST_SEAWEEDFS:-} || -x $(conda_program "${SEAWEEDFS[@]}") ]] || type micromamba &>/dev/null
}

ensure_fleet_services() {
    if [[ -n $(missing_packages postgresql) ]]; then
        check_host
        locked alone_with_apt install_postgresql
    fi
    if [[ -n $(missing_packages pgbouncer) ]]; then
        check_host
        locked alone_with_apt install_pgbouncer
    fi
    if [[ -z ${FIREPIT_TEST_SEAWEEDFS:-} ]]; then
        FIREPIT_TEST_SEAWEEDFS=$(ensure_conda_program "${SEAWEEDFS[@]}") ||
            die "the tests need SeaweedFS; you can also set FIREPIT_TEST_SEAWEEDFS to its program weed"
        export FIREPIT_TEST_SEAWEEDFS
    fi
}
