# shellcheck shell=bash
# Installs buildah, with which a long test compares Firepit's builds. Debian 12's is too old for today's Dockerfiles.

readonly BUILDAH_VERSION=1.43.0
readonly BUILDAH=/opt/firepit/buildah-$BUILDAH_VERSION

install_buildah() {
    [[ ! -x $BUILDAH/buildah ]] || return 0
    type micromamba &>/dev/null ||
        die "the test needs buildah $BUILDAH_VERSION; install micromamba, or set FIREPIT_TEST_BUILDAH to the program"
    say "installing buildah $BUILDAH_VERSION from conda-forge into $BUILDAH"
    rm -rf "$BUILDAH"
    micromamba create --yes --quiet --root-prefix "$BUILDAH/downloads" --prefix "$BUILDAH/env" \
        --override-channels --channel conda-forge "buildah=$BUILDAH_VERSION" >&2 ||
        die "micromamba couldn't install buildah; check the network, or set FIREPIT_TEST_BUILDAH to the program"
    rm -rf "$BUILDAH/downloads"
    # Made last, so that half an installation is never found.
    ln -s env/bin/buildah "$BUILDAH/buildah"
}

ensure_buildah() {
    if [[ -z ${FIREPIT_TEST_BUILDAH:-} ]]; then
        locked alone_with_apt install_buildah
        # buildah insists on finding this program, although the test has it set up no network.
        locked unpack_packages "$BUILDAH/helpers" netavark
        export FIREPIT_TEST_BUILDAH=$BUILDAH/buildah CONTAINERS_HELPER_BINARY_DIR=$BUILDAH/helpers/usr/lib/podman
    fi
}
