---
# The old server goes on serving while its files are replaced, and the new one adopts its VMs.
- name: Install the packages
  ansible.builtin.include_tasks: install.yml

- name: Restart the server
  ansible.builtin.systemd:
    name: firepit.service
    state: restarted
    daemon_reload: true
