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
  ansible.builtin.import_tasks: version.yml

- name: Say what would be installed
  ansible.builtin.debug:
    msg: "The image {{ firepit_image_wanted }} would be installed, and the host rebooted."
  changed_when: true
  when: ansible_check_mode and firepit_image_running != firepit_image_wanted

- name: Note whether it is due
  ansible.builtin.set_fact:
    firepit_image_is_due: "{{ firepit_image_running != firepit_image_wanted }}"

- name: Install it, and boot it
  when: not ansible_check_mode and firepit_image_is_due
  block:
    - name: Copy the update
      ansible.builtin.copy:
        src: "{{ firepit_image_update }}/"
        dest: /var/tmp/firepit-update/
        mode: "0600"
        directory_mode: "0700"

    - name: Move its sandboxes to the other hosts
      ansible.builtin.include_tasks: drain.yml
      when: firepit_check_is_member and firepit_drain_seconds | int > 0

    - name: Install the update
      ansible.builtin.command: firepit-update /var/tmp/firepit-update
      changed_when: true

    # A boot of the new image that isn't healthy ends by itself, and never reaches these states.
    - name: Reboot, and wait for the verdict
      ansible.builtin.reboot:
        reboot_timeout: 3600
        test_command: sh -c 'systemctl is-active multi-user.target && /usr/lib/systemd/systemd-bless-boot | grep -E "good|clean"'

    - name: Read the booted version
      ansible.builtin.import_tasks: version.yml

    - name: Require the new version
      ansible.builtin.assert:
        that: firepit_image_running == firepit_image_wanted
        fail_msg: >-
          The image {{ firepit_image_wanted }} wasn't healthy, so this host is back on {{ firepit_image_running }}.
          See `journalctl -t firepit -b -1`.
        quiet: true

  always:
    - name: Delete the copy
      ansible.builtin.file:
        path: /var/tmp/firepit-update
        state: absent

    - name: Let it take sandboxes again
      ansible.builtin.command:
        argv: [firepit, host, undrain, "{{ firepit_image_drained }}"]
      when: firepit_image_drained is defined
      changed_when: true
