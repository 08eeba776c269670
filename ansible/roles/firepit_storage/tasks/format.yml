---
- name: Require a device that is free to use
  ansible.builtin.assert:
    that:
      - firepit_storage_mounts | length == 0
      - not firepit_storage_device.ro
      - firepit_storage_device.size | int >= 8 * 1024 ** 3
    fail_msg: >-
      {{ firepit_device }} must be writable, unmounted and of 8 GiB or more. It has
      {{ firepit_storage_device.size | human_readable }}, and is mounted at: {{ firepit_storage_mounts | join(', ') or 'nothing' }}.
    quiet: true

- name: Look for signatures
  ansible.builtin.command:
    argv: [wipefs, --no-act, --noheadings, --output, TYPE, "{{ firepit_storage_device.path }}"]
  register: firepit_storage_signatures
  changed_when: false
  check_mode: false

- name: Look for data that has no signature
  ansible.builtin.command:
    argv: [cmp, --silent, --bytes, 1M, "{{ firepit_storage_device.path }}", /dev/zero]
  register: firepit_storage_start
  changed_when: false
  failed_when: firepit_storage_start.rc > 1
  check_mode: false

- name: Require a blank device
  ansible.builtin.assert:
    that: firepit_wipe_device | bool or (firepit_storage_start.rc == 0 and firepit_storage_signatures.stdout == '')
    fail_msg: >-
      {{ firepit_device }} holds data ({{ firepit_storage_signatures.stdout_lines | unique | join(', ') or 'of no known kind' }}).
      Name another device, or set firepit_wipe_device to destroy it.
    quiet: true

- name: Install btrfs-progs
  ansible.builtin.apt:
    name: btrfs-progs
    update_cache: true
  when: not firepit_check_is_image and not ansible_check_mode

# Neither program touches a device that the kernel has in use, as RAID and LVM members are.
- name: Erase the signatures
  ansible.builtin.command:
    argv: [wipefs, --all, "{{ firepit_storage_device.path }}"]
  when: firepit_storage_signatures.stdout | length > 0
  changed_when: true

- name: Make the filesystem
  ansible.builtin.command:
    argv: [mkfs.btrfs, --quiet, --label, firepit, "{{ firepit_storage_device.path }}"]
  changed_when: true
