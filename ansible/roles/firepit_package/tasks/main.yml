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

- name: Install QEMU
  ansible.builtin.apt:
    name: qemu-system-x86
    install_recommends: false
    cache_valid_time: 3600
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

- name: Make a folder for Firecracker
  ansible.builtin.file:
    path: "{{ firepit_firecracker_folder }}"
    state: directory
    mode: "0755"
  when: firepit_firecracker | length > 0

- name: Copy Firecracker and its jailer
  ansible.builtin.copy:
    src: "{{ firepit_firecracker }}/{{ item }}"
    dest: "{{ firepit_firecracker_folder }}/{{ item }}"
    mode: "0755"
  loop: [firecracker, jailer]
  register: firepit_package_firecracker
  when: firepit_firecracker | length > 0

- name: Download the pinned Firecracker
  ansible.builtin.command: firepit setup --print firecracker
  environment:
    FIREPIT_CONFIG: /dev/null
    FIREPIT_FIRECRACKER_VERSION: "{{ firepit_settings['firecracker.version'] | default('') }}"
    FIREPIT_FIRECRACKER_SHA256: "{{ firepit_settings['firecracker.sha256'] | default('') }}"
  register: firepit_package_download
  changed_when: "'downloading' in firepit_package_download.stderr"
  when: firepit_check_has_kvm and firepit_all_settings.vmm != 'qemu' and 'firecracker.dir' not in firepit_all_settings
