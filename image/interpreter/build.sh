#!/bin/bash
# Builds the code interpreter's root image into the folder OUT: a copy of the base disk, with Jupyter added.
#
#   build.sh OUT BASE_DISK
set -euo pipefail
umask 022

readonly ADDED_MIB=400

recipe=$(dirname "$(realpath "$0")")
root=$recipe/root

# shellcheck source=image/guest/chroot.sh
source "$recipe/../guest/chroot.sh"
# shellcheck source=image/guest/extend.sh
source "$recipe/../guest/extend.sh"

# The JavaScript kernel's parser, at the versions and hashes of the lock file.
npm_install() {
    if ! as_user npm ci --prefix "$1" --cache /tmp/npm --cafile "$CA_BUNDLE" --ignore-scripts --no-audit --no-fund \
        --no-update-notifier 2>&1 | tee "$root/tmp/npm.log"; then
        echo "E: npm couldn't download the packages: $(grep -oP -m 1 '^npm error \K.*' "$root/tmp/npm.log")"
        return 1
    fi
}

add_packages() {
    local site
    echo "step: downloading and installing Jupyter, numpy, pandas and matplotlib"
    online pip_install "$recipe/requirements.txt"
    site=$(as_user python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    tar --create --mode=a+rX --directory "$recipe" firepit_interpreter | as_user tar --extract --directory "$site"
    online npm_install "$site/firepit_interpreter"
    as_user python3 -m compileall -q "$site/firepit_interpreter"
    as_user gcc -shared -fPIC -O2 -x c -o "$site/firepit_interpreter/reseed.node" - <"$recipe/reseed.c"
    # The first import indexes the fonts, which would be slow in every guest.
    as_user python3 -c 'import matplotlib.font_manager'
}

until_input_closes extend "$2" "$(realpath "$1")" "$ADDED_MIB" add_packages
