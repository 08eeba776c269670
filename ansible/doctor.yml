---
- name: Take each host through Firepit's features, and collect the reports
  hosts: firepit
  become: true
  gather_facts: false
  roles:
    - firepit_defaults
    - firepit_doctor
