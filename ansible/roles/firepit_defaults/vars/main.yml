---
firepit_credentials:
  api-key: "{{ firepit_api_key }}"
  master-key: "{{ firepit_master_key }}"
  tls-certificate: "{{ firepit_tls_certificate }}"
  tls-key: "{{ firepit_tls_key }}"

firepit_firecracker_folder: /usr/local/lib/firepit/firecracker

firepit_all_settings: >-
  {{ {'vmm': 'auto' if firepit_allow_emulation | bool else 'firecracker'}
     | combine({'firecracker.dir': firepit_firecracker_folder} if firepit_firecracker and not firepit_check_is_image else {})
     | combine(firepit_settings) }}

firepit_settings_text: |
  # Written by Ansible, from firepit_settings.
  {% for key, value in firepit_all_settings | dictsort %}
  firepit.{{ key }}="{{ value | lower if value is boolean else value }}"
  {% endfor %}
