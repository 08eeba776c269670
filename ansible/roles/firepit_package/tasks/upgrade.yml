---
- name: Try the new version
  block:
    - name: Switch to the new version
      ansible.builtin.include_tasks: switch.yml
      vars:
        firepit_package_version: "{{ firepit_check_wanted }}"

    - name: Run a command in a sandbox of the new version
      ansible.builtin.command: firepit doctor --sandbox
      changed_when: false

  rescue:
    - name: Stop it from trying again
      ansible.builtin.systemd:
        name: firepit.service
        state: stopped

    - name: Read why it failed
      ansible.builtin.command: journalctl --identifier firepit --lines 8 --output cat
      register: firepit_package_log
      changed_when: false

    - name: Go back
      ansible.builtin.include_tasks: back.yml

    - name: Stop the upgrade
      ansible.builtin.fail:
        msg: >-
          Firepit {{ firepit_check_wanted }} wasn't healthy, so this host is back on {{ firepit_check_installed }}.
          Its log ends: {{ firepit_package_log.stdout_lines | join(' | ') }}

  always:
    - name: Leave a server running, whichever is installed
      ansible.builtin.systemd:
        name: firepit.service
        state: started

- name: Delete the old packages
  ansible.builtin.file:
    path: "{{ firepit_package_shelf }}/{{ firepit_check_installed }}"
    state: absent
