# shellcheck shell=bash
# Collects the programs that long tests carry into sandboxes, since the lab has no network. Source it after setup.sh.

readonly GUEST_PROGRAMS=$CHECKOUT/target/guest-programs

# collect NAME fills the folder NAME with the function collect_NAME, unless that is done. It runs in a scratch folder.
collect() (
    local folder=$GUEST_PROGRAMS/$1 scratch=$GUEST_PROGRAMS/scratch
    [[ ! -d $folder ]] || return 0
    say "collecting $1, for tests to carry into a sandbox"
    rm -rf "$scratch"
    mkdir -p "$scratch/out"
    cd "$scratch" || return
    "collect_$1" "$scratch/out" >&2
    chmod -R a+rX out
    mv out "$folder"
    rm -rf "$scratch"
)

conda_create() {
    type micromamba &>/dev/null || die "these tests need micromamba, to get programs from conda-forge"
    micromamba create --yes --quiet --root-prefix "$PWD/downloads" --prefix "$PWD/env" --always-copy \
        --override-channels --channel conda-forge "$@"
}

# Takes the folder, a package of the program's makers, and the program's path in it.
from_npm() {
    tar --extract --file "$(npm pack --silent "$2")" --directory "$1" --transform 's|.*/||' "package/$3"
    chmod +x "$1/${3##*/}"
}

collect_deno() {
    from_npm "$1" @deno/linux-x64-glibc@2.9.10 deno
}

collect_bun() {
    from_npm "$1" @oven/bun-linux-x64-baseline@1.4.5 bin/bun
}

collect_cargo() {
    conda_create --no-deps rust
    cp env/bin/cargo "$1"
}

collect_conda() {
    conda_create conda
    rm -rf env/lib/{*.a,libicu*,libmamba*,python*/site-packages/*mamba*}
    mv env/{bin,lib} "$1"
}

# A JDK from an archive, which has a trust store of its own.
collect_java() {
    cp --recursive --dereference "$JAVA_HOME"/{bin,conf,lib} "$1"
    rm -f "$1"/lib/{src.zip,ct.sym} "$1"/lib/server/classes_*.jsa
}

# The host's browser and its headless shell, with a font and the libraries that aren't the C library's.
collect_chromium() {
    local libraries=/usr/lib/x86_64-linux-gnu
    unpack_packages "$PWD/shell" chromium-headless-shell
    cp --recursive --dereference /usr/lib/chromium/* shell/usr/lib/chromium/* "$1"
    cp /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf "$libraries"/lib{softokn3,freeblpriv3}.so "$1"
    ldd "$1"/{chromium,chromium-headless-shell,libsoftokn3.so} | awk '$3 ~ /^\// { print $3 }' | sort -u |
        grep -vE '/lib(c|m|dl|pthread|resolv|stdc\+\+|gcc_s|p11-kit|tasn1|ffi)\.so' |
        xargs cp --dereference --no-clobber --target-directory "$1"
}

ensure_trust_programs() {
    local name
    for name in bun cargo chromium conda deno java; do
        locked collect "$name"
    done
    export FIREPIT_TEST_GUEST_PROGRAMS=$GUEST_PROGRAMS
}

collect_vite() {
    npm install --loglevel error --ignore-scripts --no-audit --no-fund --no-package-lock --prefix "$1" vite@8.4.6
}

ensure_vite() {
    locked collect vite
    export FIREPIT_TEST_GUEST_PROGRAMS=$GUEST_PROGRAMS
}

# botocore's models of the other services would only slow the copy down.
collect_boto3() {
    /usr/bin/python3 -m pip install --quiet --target "$1" boto3==1.45.11 botocore==1.45.11
    find "$1/botocore/data" -mindepth 1 -maxdepth 1 -type d ! -name s3 ! -name sts ! -name dynamodb -exec rm -r {} +
    rm -rf "$1"/tzdata*
}

ensure_boto3() {
    ensure_packages python3-pip
    locked collect boto3
    export FIREPIT_TEST_GUEST_PROGRAMS=$GUEST_PROGRAMS
}

# An apt repository and a folder of wheels, with what the interpreter's recipe for R and Java installs.
collect_kernels() {
    local package apt=(-o "Dir::State=$PWD" -o "Dir::State::Status=$PWD/status" -o "Dir::Cache=$PWD")
    apt+=(-o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/sources" -o APT::Sandbox::User=root)
    mkdir -p sources {lists,archives}/partial
    cp "${FIREPIT_IMAGE_APT_SOURCES:-$CHECKOUT/image/guest/debian.sources}" sources/
    debugfs -R 'cat /var/lib/dpkg/status' "$("$LAUNCHER" setup --print guest)/base.img" >status
    apt_get "${apt[@]}" update
    apt_get "${apt[@]}" --download-only --no-install-recommends install r-cran-irkernel default-jdk-headless
    # An emulated guest would spend minutes on xz.
    for package in archives/*.deb; do
        ar x "$package" debian-binary
        dpkg-deb --ctrl-tarfile "$package" >control.tar
        dpkg-deb --fsys-tarfile "$package" | zstd -1 --quiet --force -o data.tar.zst
        ar rc "$1/$(basename "${package//%/}")" debian-binary control.tar data.tar.zst
    done
    (cd "$1" && dpkg-scanpackages . >Packages)
    pip download --quiet --no-deps --dest "$1" "$(grep -o 'jjava==.*' "$CHECKOUT/docs/guides/r-and-java/Dockerfile")"
}

ensure_kernel_packages() {
    ensure_packages dpkg-dev python3-pip
    ensure_built
    locked collect kernels
    export FIREPIT_TEST_GUEST_PROGRAMS=$GUEST_PROGRAMS
}
