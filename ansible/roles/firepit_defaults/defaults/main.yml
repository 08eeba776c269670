---
# Settings, by their keys in docs/settings.md less "firepit.". They replace /etc/firepit/firepit.properties.
firepit_settings: {}

# Lets a host without KVM run sandboxes under QEMU, which is no security boundary.
firepit_allow_emulation: false

# A device for the data folder. Empty: the folder stays where it is, with a loop file unless that is on btrfs.
firepit_device: ""
# Formats that device even if it holds data, unless that is Firepit's.
firepit_wipe_device: false

# Folders on the machine that runs Ansible.
# What scripts/build-deb made. Without firepit-guest in it, each host builds the guest image from a Debian mirror.
firepit_packages: "{{ playbook_dir }}/../target/deb"
# firecracker and jailer. Empty: each host downloads the pinned release.
firepit_firecracker: ""
# The folder "update" of a newer host image, for upgrade.yml. Empty: hosts that run the image stay as they are.
firepit_image_update: ""

# These become systemd credentials; keep them in Ansible Vault. Empty: the host makes its own.
firepit_api_key: ""
# 32 bytes in base64. It can't be changed once the host has started.
firepit_master_key: ""
# In PEM. The certificate should cover *.DOMAIN too.
firepit_tls_certificate: ""
firepit_tls_key: ""
