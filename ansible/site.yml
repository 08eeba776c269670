---
- name: Set up Firepit, one host at a time
  hosts: firepit
  become: true
  serial: 1
  any_errors_fatal: true
  roles:
    - firepit_defaults
    - firepit_check
    - role: firepit_storage
      when: firepit_device | length > 0
    - role: firepit_package
      when: not firepit_check_is_image
    - firepit_configure
    - firepit_verify
