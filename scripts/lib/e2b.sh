# shellcheck shell=bash
# Installs the pinned E2B clients that the tests drive, into target/e2b. Source it after setup.sh.

readonly E2B_CLIENTS=$CHECKOUT/target/e2b
readonly E2B_SOURCES=$CHECKOUT/src/test/e2b

install_e2b_clients() {
    local stamp version
    stamp="$E2B_CLIENTS $(cat "$E2B_SOURCES"/{package-lock.json,python-*.txt} | sha256sum)"
    if ! grep -qsxF "$stamp" "$E2B_CLIENTS/stamp"; then
        say "installing E2B's clients"
        rm -rf "$E2B_CLIENTS"
        npm_install "$E2B_SOURCES" "$E2B_CLIENTS"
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
    export FIREPIT_TEST_E2B=$E2B_CLIENTS
    ensure_packages curl python3-venv
    locked install_e2b_clients
}
