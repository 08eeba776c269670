---
# The old server itself undoes a migration that the new one never served with.
- name: Try the old version
  block:
    - name: Switch to the old version
      ansible.builtin.include_tasks: switch.yml
      vars:
        firepit_package_version: "{{ firepit_check_installed }}"

  rescue:
    # The new one has served, so only it can open the catalog without losing what it acknowledged.
    - name: Return to the new version
      ansible.builtin.include_tasks: switch.yml
      vars:
        firepit_package_version: "{{ firepit_check_wanted }}"

    - name: Say that there is no way back
      ansible.builtin.fail:
        msg: >-
          Firepit {{ firepit_check_wanted }} couldn't run a command, and stays, since {{ firepit_check_installed }} no
          longer starts here. See `journalctl -t firepit`.
