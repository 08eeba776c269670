---
# Before the host has the fleet's settings, so that after a failure it goes on alone. Its sandboxes keep running.
- name: Say what would be moved
  ansible.builtin.debug:
    msg: This host's catalog would be moved into the fleet's database.
  changed_when: true
  when: ansible_check_mode

- name: Move the catalog
  when: not ansible_check_mode
  block:
    - name: Make a folder that only root reads
      ansible.builtin.file:
        path: /run/firepit-join
        state: directory
        mode: "0700"

    - name: Put the database's URL there
      ansible.builtin.copy:
        content: "{{ firepit_database_url }}"
        dest: /run/firepit-join/database-url
        mode: "0600"
      no_log: true

    - name: Stop the server
      ansible.builtin.systemd:
        name: firepit.service
        state: stopped

    - name: Copy the catalog, and set it aside
      ansible.builtin.command: firepit host join
      environment:
        CREDENTIALS_DIRECTORY: /run/firepit-join
      changed_when: true

  rescue:
    - name: Note why it failed
      ansible.builtin.set_fact:
        firepit_configure_refusal: "{{ ansible_failed_result.stderr | default(ansible_failed_result.msg) }}"

    - name: Start the server again
      ansible.builtin.systemd:
        name: firepit.service
        state: started

    - name: Stop the play
      ansible.builtin.fail:
        msg: "This host still stands alone. {{ firepit_configure_refusal }}"

  always:
    - name: Delete the URL
      ansible.builtin.file:
        path: /run/firepit-join
        state: absent
