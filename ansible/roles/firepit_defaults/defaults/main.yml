---
# Settings, by their keys in docs/reference/settings.md less "firepit.". They replace /etc/firepit/firepit.properties.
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
# Where doctor.yml saves each host's report.
firepit_reports: "{{ playbook_dir }}/../target/reports"

# These become systemd credentials; keep them in Ansible Vault. Empty: the host makes its own.
firepit_api_key: ""
# 32 bytes in base64. It can't be changed once the host has started.
firepit_master_key: ""
# In PEM. The certificate should cover *.DOMAIN too.
firepit_tls_certificate: ""
firepit_tls_key: ""

# A fleet: see docs/reference/fleet.md. All its hosts have the same of these, and the same firepit_master_key.
# postgresql://USER:PASSWORD@HOST:PORT/DATABASE, as a systemd credential. Empty: each host stands alone.
firepit_database_url: ""
# The database's CA in PEM, if the hosts don't trust it yet. The URL names it by sslrootcert=/etc/firepit/database-ca.pem.
firepit_database_ca: ""
# https://ENDPOINT/BUCKET[/PREFIX]
firepit_s3_url: ""
# The bucket's keys, as systemd credentials. Empty: the instance's role in AWS, or the source in firepit_settings.
firepit_s3_access_key_id: ""
firepit_s3_secret_access_key: ""

# What `firepit host ls` calls the host, and where the others reach it.
firepit_fleet_name: "{{ inventory_hostname }}"
firepit_fleet_address: "{{ ansible_host | default(inventory_hostname) }}"
# Moves this host's own catalog into the empty database. Only the inventory's first host may set it.
firepit_join: false
# How long a drain may take before a host that runs the image reboots for an update. 0: reboot without one.
firepit_drain_seconds: 1800
