# shellcheck shell=bash
# Installs the outside clients that the black-box tests drive, into target. Source it after setup.sh.

# shellcheck source=scripts/lib/e2b.sh
source "$CHECKOUT/scripts/lib/e2b.sh"
# shellcheck source=scripts/lib/schemathesis.sh
source "$CHECKOUT/scripts/lib/schemathesis.sh"

# shellcheck disable=SC2034 # The scripts that source this file install them.
readonly BROWSER_PACKAGES=(chromium fonts-dejavu-core)

ensure_clients() {
    ensure_e2b_clients
    # The MCP clients, and Playwright for the console.
    export FIREPIT_TEST_NODE=$CHECKOUT/target/node-tests
    locked npm_install "$CHECKOUT/src/test/node" "$FIREPIT_TEST_NODE"
    cp "$CHECKOUT"/src/test/node/*.js "$FIREPIT_TEST_NODE/"
    ensure_schemathesis
}
