# shellcheck shell=bash
# Installs the pinned schemathesis into target/schemathesis. Source it after setup.sh.

readonly SCHEMATHESIS=$CHECKOUT/target/schemathesis

install_schemathesis() {
    local requirements=$CHECKOUT/src/test/schemathesis/requirements.txt stamp
    stamp="$SCHEMATHESIS $(sha256sum <"$requirements")"
    grep -qsxF "$stamp" "$SCHEMATHESIS/stamp" && return
    say "installing schemathesis"
    rm -rf "$SCHEMATHESIS"
    /usr/bin/python3 -m venv "$SCHEMATHESIS"
    "$SCHEMATHESIS/bin/pip" install --quiet --requirement "$requirements"
    echo "$stamp" >"$SCHEMATHESIS/stamp"
}

ensure_schemathesis() {
    export FIREPIT_TEST_SCHEMATHESIS=$SCHEMATHESIS/bin/schemathesis
    ensure_packages python3-venv
    locked install_schemathesis
}
