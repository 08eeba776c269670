# shellcheck shell=bash
# Finds or installs the Node.js that bundles the console and runs the tests' clients. setup.sh sources it.

export PATH=$CHECKOUT/target/node/bin:$PATH
readonly OLDEST_NODE=20.18.1

has_node() {
    local version
    command -v npm >/dev/null && version=$(node --version 2>/dev/null) &&
        dpkg --compare-versions "${version#v}" ge "$OLDEST_NODE"
}

# Debian 12's is too old.
install_node() {
    local home=$CHECKOUT/target/node release=node-v22.12.0-linux-x64.tar.gz site=https://nodejs.org/dist/v22.12.0
    say "installing Node.js"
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

# npm_install SOURCE FOLDER [OPTION...] puts the packages of SOURCE's lock file in FOLDER, unless they are there.
npm_install() {
    local stamp
    stamp=$(sha256sum <"$1/package-lock.json")
    grep -qsxF "$stamp" "$2/node_modules/.stamp" && return
    mkdir -p "$2"
    cp "$1"/package{,-lock}.json "$2/"
    npm ci --loglevel error --ignore-scripts --no-audit --no-fund --prefix "$2" "${@:3}" >&2
    echo "$stamp" >"$2/node_modules/.stamp"
}
