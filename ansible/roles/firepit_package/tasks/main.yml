---
- name: Look for the installed version's packages
  ansible.builtin.stat:
    path: "{{ firepit_package_shelf }}/{{ firepit_check_installed }}"
  register: firepit_package_old
  when: firepit_package_is_upgrade

- name: Require a way back
  ansible.builtin.assert:
    that: firepit_package_old.stat.exists
    fail_msg: >-
      Firepit {{ firepit_check_installed }} wasn't installed by Ansible, so there is nothing to go back to. Run site.yml
      once with that version's packages in firepit_packages.
    quiet: true
  when: firepit_package_is_upgrade

- name: Make a folder for the packages
  ansible.builtin.file:
    path: "{{ firepit_package_shelf }}/{{ firepit_check_wanted }}"
    state: directory
    mode: "0755"

- name: Copy the packages
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: "{{ firepit_package_shelf }}/{{ firepit_check_wanted }}/{{ item | basename }}"
    mode: "0644"
  loop: "{{ [firepit_check_package] + query('fileglob', firepit_packages ~ '/firepit-guest_' ~ firepit_check_wanted ~ '_*.deb') }}"

- name: Update the package lists
  ansible.builtin.apt:
    update_cache: true
  when: not ansible_check_mode and firepit_check_installed != firepit_check_wanted

- name: Install QEMU
  ansible.builtin.apt:
    name: qemu-system-x86
    install_recommends: false
  when: (not firepit_check_has_kvm or firepit_all_settings.vmm == 'qemu') and not ansible_check_mode

- name: Say what would be installed
  ansible.builtin.debug:
    msg: "Firepit {{ firepit_check_wanted }} would be installed."
  changed_when: true
  when: ansible_check_mode and firepit_check_installed != firepit_check_wanted

- name: Install the packages, and leave the start until the host is configured
  ansible.builtin.include_tasks: install.yml
  vars:
    firepit_package_version: "{{ firepit_check_wanted }}"
  when: not ansible_check_mode and not firepit_check_installed

- name: Upgrade
  ansible.builtin.include_tasks: upgrade.yml
  when: not ansible_check_mode and firepit_package_is_upgrade

- name: Look for a server that an interrupted upgrade left on the old program
  ansible.builtin.command: find /proc -maxdepth 2 -name exe -lname '/usr/lib/firepit/firepit* (deleted)'
  register: firepit_package_stale
  changed_when: false
  failed_when: false
  check_mode: false

- name: Ask for the server's process
  ansible.builtin.systemd:
    name: firepit.service
  register: firepit_package_unit
  when: firepit_package_stale.stdout | length > 0

- name: Restart that server
  ansible.builtin.systemd:
    name: firepit.service
    state: restarted
    daemon_reload: true
  when: firepit_package_stale.stdout | length > 0 and '/proc/' ~ firepit_package_unit.status.MainPID ~ '/exe' in firepit_package_stale.stdout_lines
