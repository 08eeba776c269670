#!/bin/bash
# Runs inside the new root once Debian is installed: adds the account, replaces what came from the build host, and trims.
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
# mmdebstrap numbers the file. This is its name in Debian's container images, where build scripts look for it.
find /etc/apt/sources.list.d -name 0000debian.sources -execdir mv {} debian.sources \;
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
chmod 755 /home/user
cat >/etc/sudoers.d/user <<'END'
Defaults !fqdn, !admin_flag
user ALL=(ALL:ALL) NOPASSWD: ALL
END
chmod 440 /etc/sudoers.d/user
visudo --check --quiet

# pip, uv and npm install under /usr/local, whose bin is on every PATH, with or without a shell.
mkdir -p /usr/local/lib/node_modules
chown -R user:user /usr/local
cat >/etc/pip.conf <<'END'
[global]
break-system-packages = true
disable-pip-version-check = true
root-user-action = ignore
END
# pip refuses to upgrade a package whose files it doesn't know, which includes Debian's pip itself. With an empty list,
# it removes nothing, and installs the new version under /usr/local.
for package in /usr/lib/python3/dist-packages/*.dist-info; do
    touch "$package/RECORD"
done
mkdir /etc/uv
printf '[pip]\nbreak-system-packages = true\n' >/etc/uv/uv.toml

# The folders stay, because packages installed later expect them; so do the licences.
find /usr/share/doc -type f ! -name copyright -delete
find /usr/share/man /usr/share/info /usr/share/locale /usr/share/lintian ! -type d ! -name locale.alias -delete
find /var/log -type f -delete
rm -f /var/cache/debconf/*-old /var/lib/dpkg/*-old
