# shellcheck shell=bash
# Builds an older Firepit in target/upgrade, for the upgrade test. Source it after setup.sh.

readonly LATEST_RELEASE=e5f9118

extract_commit() {
    local commit=$1 folder=$2
    [[ ! -d $folder ]] || return 0
    rm -rf "$folder.draft"
    mkdir -p "$folder.draft"
    git -C "$CHECKOUT" archive "$commit" | tar --extract --directory "$folder.draft"
    mv "$folder.draft" "$folder"
}

# Builds the commit in FIREPIT_TEST_OLDER_COMMIT, or else the latest release, and names it in FIREPIT_TEST_OLDER_BINARY.
ensure_older_build() {
    local name=${FIREPIT_TEST_OLDER_COMMIT:-$LATEST_RELEASE} commit older
    commit=$(git -C "$CHECKOUT" rev-parse --verify --quiet "$name^{commit}") ||
        die "$name is no commit of this checkout; a shallow clone needs \`git fetch --unshallow\`"
    older=$CHECKOUT/target/upgrade/$commit
    locked extract_commit "$commit" "$older"
    [[ -x $older/scripts/run ]] || die "$name has no scripts/run; name a later commit"
    say "preparing $name, to upgrade from"
    # Its own scripts build it, and its guest image: the lab has no network.
    "$older/scripts/run" setup </dev/null
    export FIREPIT_TEST_OLDER_BINARY=$older/scripts/run
}
