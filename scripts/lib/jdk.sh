# shellcheck shell=bash
# Finds or installs a JDK 25. Part of setup.sh.

# Before this, a virtual thread can stay parked for ever (JDK-8369227).
readonly OLDEST_JDK=25.0.3
# For a host that can get nothing newer.
readonly FALLBACK_JDK=25.0.2
readonly OWN_JDK=/opt/firepit/jdk
readonly TEMURIN=25.0.3+9
readonly TEMURIN_SHA256=69264a7a211bf5029830d07bc3370f879769d62ebc5b5488e90c9343a2da0e1f

# Takes a folder and the oldest version that will do.
is_jdk_25() {
    local version
    [[ -x $1/bin/javac && -r $1/release ]] || return 1
    version=$(sed -n 's/^JAVA_VERSION="\(.*\)"$/\1/p' "$1/release")
    [[ $version == 25.* ]] && printf '%s\n' "$2" "$version" | sort --version-sort --check=quiet
}

first_jdk() {
    local oldest=$1 home
    for home in "${@:2}"; do
        if is_jdk_25 "$home" "$oldest"; then
            JAVA_HOME=$(realpath "$home")
            export JAVA_HOME
            return 0
        fi
    done
    return 1
}

# The fallback counts only once install_jdk has settled for it.
find_jdk() {
    first_jdk "$OLDEST_JDK" "${JAVA_HOME:-$OWN_JDK}" /usr/lib/jvm/* "$OWN_JDK" || first_jdk "$FALLBACK_JDK" "$OWN_JDK"
}

# OWN_JDK is a link, made last, so that a half-installed JDK is never found.
install_jdk() {
    if find_jdk; then return; fi
    local files=$OWN_JDK-files offered home
    offered=$(LC_ALL=C apt-cache policy openjdk-25-jdk-headless | awk '$1 == "Candidate:" { print $2 }')
    if [[ $offered == 25* ]] && dpkg --compare-versions "$offered" ge "$OLDEST_JDK"; then
        install_packages openjdk-25-jdk-headless
        return
    fi
    rm -rf "$OWN_JDK" "$files"
    mkdir -p "$files"
    if install_conda_jdk "$files" "$OLDEST_JDK"; then
        home=$files/env/lib/jvm
    elif install_temurin "$files"; then
        home=$files/jdk-$TEMURIN
    elif first_jdk "$FALLBACK_JDK" "${JAVA_HOME:-$OWN_JDK}" /usr/lib/jvm/*; then
        home=$JAVA_HOME
    elif install_conda_jdk "$files" "$FALLBACK_JDK"; then
        home=$files/env/lib/jvm
    else
        die "couldn't install a JDK; check the network, or set JAVA_HOME to a JDK 25, $OLDEST_JDK or later"
    fi
    is_jdk_25 "$home" "$OLDEST_JDK" ||
        say "using JDK $FALLBACK_JDK, on which a request can hang; set JAVA_HOME to $OLDEST_JDK or later when you can"
    # Like a packaged JDK, trust the authorities that the host does, so that Maven works behind a proxy or mirror.
    if [[ $home == "$files"/* && -s /etc/ssl/certs/java/cacerts ]]; then
        ln -sf /etc/ssl/certs/java/cacerts "$home/lib/security/cacerts"
    fi
    ln -s "$home" "$OWN_JDK"
}

install_conda_jdk() {
    type micromamba &>/dev/null || return
    say "looking for JDK $2 or later in conda-forge, to install into $1"
    rm -rf "$1/env"
    micromamba create --yes --quiet --root-prefix "$1/downloads" --prefix "$1/env" \
        --override-channels --channel conda-forge "openjdk>=$2,<26" >&2 || return
    rm -rf "$1/downloads"
}

install_temurin() (
    local archive=OpenJDK25U-jdk_x64_linux_hotspot_${TEMURIN/+/_}.tar.gz
    local url=https://github.com/adoptium/temurin25-binaries/releases/download/jdk-${TEMURIN/+/%2B}/$archive
    say "installing Temurin $TEMURIN into $1"
    cd "$1" || exit
    curl --fail --silent --show-error --location --connect-timeout 15 --retry 3 --output "$archive" "$url" ||
        die "couldn't download $url"
    sha256sum --check --status <<<"$TEMURIN_SHA256  $archive" ||
        die "$archive doesn't match its checksum"
    tar --extract --no-same-owner --file "$archive" || exit
    rm "$archive"
)
