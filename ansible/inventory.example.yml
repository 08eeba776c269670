---
# Copy this to inventory.yml. Every variable is described in roles/firepit_defaults/defaults/main.yml.
firepit:
  vars:
    ansible_user: admin
    firepit_settings:
      listen: 0.0.0.0:7480
      tls.required: true
      domain: sandboxes.example.com
      pool.min: 4
      pool.max: 16
  hosts:
    # Debian or Ubuntu, with a disk for the sandboxes.
    metal1.example.com:
      firepit_device: /dev/disk/by-id/nvme-EXAMPLE_SERIAL
      firepit_tls_certificate: "{{ lookup('file', 'wildcard.pem') }}"
      firepit_tls_key: "{{ lookup('file', 'wildcard.key') }}"
    # Booted from the host image, which has the package, Firecracker and its state already.
    metal2.example.com:
