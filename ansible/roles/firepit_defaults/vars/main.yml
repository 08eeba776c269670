---
firepit_credentials:
  api-key: "{{ firepit_api_key }}"
  master-key: "{{ firepit_master_key }}"
  tls-certificate: "{{ firepit_tls_certificate }}"
  tls-key: "{{ firepit_tls_key }}"
  database-url: "{{ firepit_database_url }}"
  s3-access-key-id: "{{ firepit_s3_access_key_id }}"
  s3-secret-access-key: "{{ firepit_s3_secret_access_key }}"

firepit_fleet_settings:
  s3-url: "{{ firepit_s3_url }}"
  fleet.name: "{{ firepit_fleet_name }}"
  fleet.address: "{{ firepit_fleet_address }}"

firepit_firecracker_folder: /usr/local/lib/firepit/firecracker

# A server that listens beyond loopback emulates only when its settings name QEMU.
firepit_available_vmm: "{{ 'auto' if firepit_check_has_kvm | default(true) else 'qemu' }}"

firepit_all_settings: >-
  {{ {'vmm': firepit_available_vmm if firepit_allow_emulation | bool else 'firecracker'}
     | combine({'firecracker.dir': firepit_firecracker_folder} if firepit_firecracker and not firepit_check_is_image else {})
     | combine(firepit_fleet_settings if firepit_database_url else {})
     | combine(firepit_settings) }}

firepit_settings_text: |
  # Written by Ansible, from firepit_settings.
  {% for key, value in firepit_all_settings | dictsort %}
  firepit.{{ key }}="{{ value | lower if value is boolean else value }}"
  {% endfor %}
