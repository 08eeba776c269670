#!/bin/bash
# Runs inside the new root, last: adds the account, replaces what came from the build host, and trims.
set -euo pipefail

echo sandbox >/etc/hostname
echo 'nameserver 198.18.0.1' >/etc/resolv.conf
printf '127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n' >/etc/hosts
chmod 644 /etc/hostname /etc/resolv.conf /etc/hosts
echo 'LANG=C.UTF-8' >/etc/default/locale
: >/etc/machine-id
: >/etc/motd
: >/etc/fstab
mkdir -p /usr/lib/modules
rm -f /etc/apt/apt.conf.d/99mmdebstrap
echo 'Acquire::Languages "none";' >/etc/apt/apt.conf.d/50firepit

# Every shell command is a login shell, so these start no process.
cat >/etc/profile <<'END'
export LANG="${LANG:-C.UTF-8}"
case ":$PATH:" in
    *":$HOME/.local/bin:"*) ;;
    *) export PATH="$HOME/.local/bin:$PATH" ;;
esac
for script in /etc/profile.d/*.sh; do
    if [ -r "$script" ]; then . "$script"; fi
done
unset script
END
cat >/etc/skel/.profile <<'END'
if [ -n "${BASH-}" ] && [ -n "${PS1-}" ] && [ -r ~/.bashrc ]; then . ~/.bashrc; fi
END
cat >/etc/skel/.bashrc <<'END'
case $- in
    *i*)
        PS1='\u@\h:\w\$ '
        alias ls='ls --color=auto'
        ;;
esac
END
rm -f /etc/skel/.bash_logout
cp /etc/skel/.profile /etc/skel/.bashrc /root/

useradd --uid 1000 --user-group --groups sudo --create-home --shell /bin/bash user
cat >/etc/sudoers.d/user <<'END'
Defaults !fqdn, !admin_flag
Defaults env_keep += "SSL_CERT_FILE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS"
user ALL=(ALL:ALL) NOPASSWD: ALL
END
chmod 440 /etc/sudoers.d/user
visudo --check --quiet

# pip and npm install under /usr/local, whose bin is on every PATH, with or without a shell.
mkdir -p /usr/local/lib/node_modules
chown -R user:user /usr/local
cat >/etc/pip.conf <<'END'
[global]
break-system-packages = true
disable-pip-version-check = true
root-user-action = ignore
END

# The folders stay, because packages installed later expect them; so do the licences.
find /usr/share/doc -type f ! -name copyright -delete
find /usr/share/man /usr/share/info /usr/share/locale /usr/share/lintian ! -type d ! -name locale.alias -delete
find /var/log -type f -delete
rm -f /var/cache/debconf/*-old /var/lib/dpkg/*-old
