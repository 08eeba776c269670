# shellcheck shell=bash disable=SC2154 # build.sh, which sources this, sets $root, $recipe and $scratch.
# Installs Node.js into /opt/node. A conda package is a zip file of two tar archives, so this needs no conda.

readonly CHANNEL=${CONDA_CHANNEL_ALIAS:-https://conda.anaconda.org}

download_node() {
    local package cause urls=()
    while read -r _ package; do
        urls+=("${CHANNEL%/}/conda-forge/linux-64/$package")
    done < <(grep -v '^#' "$recipe/node.sha256")
    as_user mkdir /tmp/node
    if ! cause=$(as_user curl --fail --silent --show-error --location --retry 3 --connect-timeout 30 --speed-time 60 \
        --cacert "$CA_BUNDLE" --parallel --fail-early --output-dir /tmp/node --remote-name-all "${urls[@]}" 2>&1); then
        echo "E: couldn't download Node.js: ${cause%%$'\n'*}"
        return 1
    fi
    if ! (cd "$root/tmp/node" && sha256sum --check --strict --quiet "$recipe/node.sha256"); then
        echo "E: couldn't download Node.js: a package has the wrong SHA-256"
        return 1
    fi
}

# Takes a package's file name and the archive in it, pkg or info, and then options for tar.
unpack_conda() {
    as_user unzip -p "/tmp/node/$1" "$2-*.tar.zst" | tar --extract --zstd --no-same-owner --no-same-permissions "${@:3}"
}

install_node() {
    local home=$root/opt/node unpacked=$scratch/node package name program
    mkdir -p "$unpacked" "$home"/{bin,include,lib,licenses}
    for package in "$root"/tmp/node/*.conda; do
        name=$(basename "$package" .conda)
        mkdir "$unpacked/$name"
        unpack_conda "$name.conda" pkg --directory "$unpacked"
        unpack_conda "$name.conda" info --directory "$unpacked/$name"
        [[ ! -d $unpacked/$name/info/licenses ]] || mv "$unpacked/$name/info/licenses" "$home/licenses/$name"
    done
    mv "$unpacked"/lib/{*.so.*,node_modules} "$home/lib/"
    mv "$unpacked/include/node" "$home/include/"
    # The links are in /usr/bin so that a Node.js which the user installs, with apt or under /usr/local, takes over.
    for program in node npm npx corepack; do
        mv "$unpacked/bin/$program" "$home/bin/"
        ln -s "/opt/node/bin/$program" "$root/usr/bin/"
    done
    ln -s node "$root/usr/bin/nodejs"
    printf 'prefix=/usr/local\nglobalconfig=/etc/npmrc\n' >"$home/lib/node_modules/npm/npmrc"
    rm -r "$unpacked" "$root/tmp/node"
}
