---
- name: Check the host, and run a command in a sandbox
  ansible.builtin.command: firepit doctor --sandbox
  register: firepit_verify_doctor
  changed_when: false

- name: Show the result, and the warnings
  ansible.builtin.debug:
    msg: "{{ firepit_verify_doctor.stdout_lines | select('search', '^warning|ran a command') | list }}"
  when: not ansible_check_mode
