---
# A fleet. Copy this to inventory.yml, and keep the vault_ variables in Ansible Vault. See docs/reference/fleet.md.
firepit:
  vars:
    ansible_user: admin
    firepit_database_url: postgresql://firepit:{{ vault_database_password | urlencode | replace('/', '%2F') }}@db.example.com/firepit?sslmode=verify-full
    # If the hosts don't trust the database's CA, set this too, and add &sslrootcert=/etc/firepit/database-ca.pem above.
    # firepit_database_ca: "{{ lookup('file', 'database-ca.pem') }}"
    firepit_s3_url: https://s3.example.com/firepit
    # In AWS, leave these two out to use each instance's role.
    firepit_s3_access_key_id: "{{ vault_s3_access_key_id }}"
    firepit_s3_secret_access_key: "{{ vault_s3_secret_access_key }}"
    # head -c 32 /dev/urandom | base64
    firepit_master_key: "{{ vault_master_key }}"
    firepit_api_key: "{{ vault_api_key }}"
    firepit_device: /dev/nvme1n1
    firepit_settings:
      listen: 0.0.0.0:7480
      tls.required: true
      domain: sandboxes.example.com
      pool.min: 4
  hosts:
    # To keep what a host that stood alone has, list it first, give it `firepit_join: true`, and use its master key.
    metal1.example.com:
    metal2.example.com:
    # The other hosts reach this one on another network than Ansible does.
    metal3.example.com:
      firepit_fleet_address: 192.0.2.13
