# shellcheck shell=bash disable=SC2154 # The recipe that sources this sets $root.
# Functions that download and install software with the programs of the guest's tree in $root.

readonly CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt
readonly HOST_NETWORK_FILES=(/etc/resolv.conf /etc/hosts "$CA_BUNDLE")

# The account owns /usr/local, and no downloaded code runs as the host's root.
as_user() {
    HOME=/home/user chroot --userspec=user:user "$root" "$@"
}

# Runs a command while the tree has the host's resolver and CAs.
online() {
    local file mounted=()
    for file in "${HOST_NETWORK_FILES[@]}"; do
        if [[ -f $file ]]; then
            mount --bind -o ro "$file" "$root$file"
            mounted+=("$root$file")
        fi
    done
    "$@"
    umount "${mounted[@]}"
}

# Installs the wheels that a requirements file pins. The guest's own pip picks them.
pip_install() {
    local cause log=$root/tmp/pip.log
    install -m 644 "$1" "$root/tmp/requirements.txt"
    if ! as_user pip install --no-cache-dir --progress-bar off --retries 3 --cert "$CA_BUNDLE" --only-binary :all: \
        --require-hashes --requirement /tmp/requirements.txt 2>&1 | tee "$log"; then
        # Without a network, pip's own error is that no such version exists.
        cause=$(grep -oP -m 1 '\[Errno -?\d+\] \K[^\x27)]+|^ERROR: \K.*' "$log" || tail -n 1 "$log")
        echo "E: pip couldn't download the packages: $cause"
        return 1
    fi
    rm "$log" "$root/tmp/requirements.txt"
}
