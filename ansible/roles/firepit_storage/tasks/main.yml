---
- name: Look at the device
  ansible.builtin.command:
    argv: [lsblk, --json, --output, "PATH,FSTYPE,LABEL,MOUNTPOINTS,SIZE,RO", --bytes, --list, --, "{{ firepit_device }}"]
  register: firepit_storage_listing
  changed_when: false
  failed_when: false
  check_mode: false

- name: Require a block device
  ansible.builtin.assert:
    that: firepit_storage_listing.rc == 0
    fail_msg: "{{ firepit_device }}, which firepit_device names, isn't a block device."
    quiet: true

- name: Note what it holds
  vars:
    devices: "{{ (firepit_storage_listing.stdout | from_json).blockdevices }}"
  ansible.builtin.set_fact:
    firepit_storage_device: "{{ devices[0] }}"
    firepit_storage_is_ours: "{{ devices[0].fstype == 'btrfs' and devices[0].label == 'firepit' }}"
    firepit_storage_mounts: "{{ devices | map(attribute='mountpoints') | flatten | select | list }}"

- name: Require that nothing is hidden
  ansible.builtin.assert:
    that: "'/var/lib/firepit' in firepit_storage_mounts or not (firepit_check_has_catalog or firepit_check_is_member)"
    fail_msg: >-
      /var/lib/firepit holds data that isn't on {{ firepit_device }}. Move it there, delete it with
      `firepit down --purge`, or leave firepit_device empty.
    quiet: true

- name: Format the device
  ansible.builtin.import_tasks: format.yml
  when: not firepit_storage_is_ours

- name: Mount it
  when: firepit_storage_is_ours or not ansible_check_mode
  block:
    - name: Read its UUID
      ansible.builtin.command:
        argv: [blkid, --probe, --match-tag, UUID, --output, value, "{{ firepit_storage_device.path }}"]
      register: firepit_storage_uuid
      changed_when: false
      check_mode: false

    - name: Write the mount unit
      ansible.builtin.template:
        src: data.mount.j2
        dest: /etc/systemd/system/var-lib-firepit.mount
        mode: "0644"
      register: firepit_storage_unit

    - name: Start the mount unit
      ansible.builtin.systemd:
        name: var-lib-firepit.mount
        state: started
        daemon_reload: "{{ firepit_storage_unit.changed }}"
      when: not (ansible_check_mode and firepit_storage_unit.changed)

    - name: Keep it for root
      ansible.builtin.file:
        path: /var/lib/firepit
        state: directory
        mode: "0700"
