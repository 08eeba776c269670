# shellcheck shell=bash
# Installs programs that Debian lacks from conda-forge, each in a folder of its own. Source it after setup.sh.

# conda_program PACKAGE VERSION PROGRAM prints where that program is once it has been installed.
conda_program() {
    echo "/opt/firepit/$1-$2/$3"
}

install_conda_program() {
    local program folder
    program=$(conda_program "$@")
    folder=${program%/*}
    [[ ! -x $program ]] || return 0
    say "installing $1 $2 from conda-forge into $folder"
    rm -rf "$folder"
    micromamba create --yes --quiet --root-prefix "$folder/downloads" --prefix "$folder/env" \
        --override-channels --channel conda-forge "$1=$2" >&2 || die "micromamba couldn't install $1; check the network"
    rm -rf "$folder/downloads"
    # Made last, so that half an installation is never found.
    ln -s "env/bin/$3" "$program"
}

# Takes the same arguments as conda_program, and prints the same path.
ensure_conda_program() {
    if [[ ! -x $(conda_program "$@") ]]; then
        require_root "installing $1"
        type micromamba &>/dev/null || die "this needs $1, from conda-forge; install micromamba, which then installs it"
        locked alone_with_apt install_conda_program "$@" || return
    fi
    conda_program "$@"
}
