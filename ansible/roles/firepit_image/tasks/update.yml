---
- name: Require one update
  ansible.builtin.assert:
    that: firepit_image_kernels | length == 1
    fail_msg: "{{ firepit_image_update }}, which firepit_image_update names, must hold the files of exactly one update."
    quiet: true

- name: Note its version
  ansible.builtin.set_fact:
    firepit_image_wanted: "{{ firepit_image_kernels[0] | basename | regex_replace('^firepit_|[.]efi$', '') }}"

- name: Read the running version
  ansible.builtin.command: sed --quiet --regexp-extended 's/^IMAGE_VERSION="?([^"]*)"?$/\1/p' /usr/lib/os-release
  register: firepit_image_running
  changed_when: false
  check_mode: false

- name: Say what would be installed
  ansible.builtin.debug:
    msg: "The image {{ firepit_image_wanted }} would be installed, and the host rebooted."
  changed_when: true
  when: ansible_check_mode and firepit_image_running.stdout != firepit_image_wanted

- name: Install it, and boot it
  when: not ansible_check_mode and firepit_image_running.stdout != firepit_image_wanted
  block:
    - name: Copy the update
      ansible.builtin.copy:
        src: "{{ firepit_image_update }}/"
        dest: /var/tmp/firepit-update/
        mode: "0600"
        directory_mode: "0700"

    - name: Install the update
      ansible.builtin.command: firepit-update /var/tmp/firepit-update
      changed_when: true

    # A boot of the new image that isn't healthy ends by itself, and never reaches these states.
    - name: Reboot, and wait for the verdict
      ansible.builtin.reboot:
        reboot_timeout: 3600
        test_command: sh -c 'systemctl is-active multi-user.target && /usr/lib/systemd/systemd-bless-boot | grep -E "good|clean"'

    - name: Read the booted version
      ansible.builtin.command: grep --fixed-strings --line-regexp 'IMAGE_VERSION="{{ firepit_image_wanted }}"' /usr/lib/os-release
      register: firepit_image_booted
      changed_when: false
      failed_when: false

    - name: Require the new version
      ansible.builtin.assert:
        that: firepit_image_booted.rc == 0
        fail_msg: >-
          The image {{ firepit_image_wanted }} wasn't healthy, so this host is back on {{ firepit_image_running.stdout }}.
          See `journalctl -t firepit -b -1`.
        quiet: true

  always:
    - name: Delete the copy
      ansible.builtin.file:
        path: /var/tmp/firepit-update
        state: absent
