# shellcheck shell=bash
# Installs the pinned E2B clients that the tests drive, into target/e2b. Source it after setup.sh.

readonly E2B_CLIENTS=$CHECKOUT/target/e2b
readonly E2B_SOURCES=$CHECKOUT/src/test/e2b
readonly OLDEST_NODE=20.18.1

has_node() {
    local version
    command -v npm >/dev/null && version=$(node --version 2>/dev/null) &&
        dpkg --compare-versions "${version#v}" ge "$OLDEST_NODE"
}

# Debian 12's is too old for the clients.
install_node() {
    local home=$CHECKOUT/target/node release=node-v22.12.0-linux-x64.tar.gz site=https://nodejs.org/dist/v22.12.0
    say "installing Node.js for E2B's clients"
    rm -rf "$home"
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$home" --channel conda-forge 'nodejs>=22.9'
        return
    fi
    mkdir "$home"
    (
        cd "$home" &&
            curl -fsSL -O "$site/$release" -O "$site/SHASUMS256.txt" &&
            sha256sum --check --quiet --ignore-missing SHASUMS256.txt &&
            tar --extract --strip-components 1 --file "$release"
    ) || die "couldn't download Node.js; install $OLDEST_NODE or later, with npm"
}

install_e2b_clients() {
    local stamp version
    stamp="$E2B_CLIENTS $(cat "$E2B_SOURCES"/{package-lock.json,python-*.txt} | sha256sum)"
    if ! grep -qsxF "$stamp" "$E2B_CLIENTS/stamp"; then
        has_node || install_node
        say "installing E2B's clients"
        rm -rf "$E2B_CLIENTS"
        mkdir -p "$E2B_CLIENTS"
        cp "$E2B_SOURCES"/package*.json "$E2B_CLIENTS/"
        npm ci --silent --ignore-scripts --no-audit --prefix "$E2B_CLIENTS"
        for version in current old; do
            /usr/bin/python3 -m venv "$E2B_CLIENTS/$version"
            "$E2B_CLIENTS/$version/bin/pip" install --quiet --requirement "$E2B_SOURCES/python-$version.txt"
        done
        echo "$stamp" >"$E2B_CLIENTS/stamp"
    fi
    # Beside node_modules, where Node.js looks.
    cp "$E2B_SOURCES"/*.{js,py} "$E2B_CLIENTS/"
}

ensure_e2b_clients() {
    export PATH=$CHECKOUT/target/node/bin:$PATH FIREPIT_TEST_E2B=$E2B_CLIENTS
    ensure_packages curl python3-venv
    locked install_e2b_clients
}
