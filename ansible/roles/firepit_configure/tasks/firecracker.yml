---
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
  register: firepit_configure_firecracker
  when: firepit_firecracker | length > 0

- name: Download the pinned Firecracker
  ansible.builtin.command: firepit setup --print firecracker
  environment:
    FIREPIT_CONFIG: /dev/null
    FIREPIT_FIRECRACKER_VERSION: "{{ firepit_settings['firecracker.version'] | default('') }}"
    FIREPIT_FIRECRACKER_SHA256: "{{ firepit_settings['firecracker.sha256'] | default('') }}"
  register: firepit_configure_download
  changed_when: "'downloading' in firepit_configure_download.stderr"
  when:
    - firepit_check_has_kvm and firepit_all_settings.vmm != 'qemu'
    - "'firecracker.dir' not in firepit_all_settings"
