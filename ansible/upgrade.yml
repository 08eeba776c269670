---
- name: Upgrade Firepit one host at a time, and stop at the first that has to go back
  hosts: firepit
  become: true
  serial: 1
  any_errors_fatal: true
  roles:
    - firepit_defaults
    - firepit_check
    - role: firepit_package
      when: not firepit_check_is_image
    - role: firepit_image
      when: firepit_check_is_image
    - firepit_verify
