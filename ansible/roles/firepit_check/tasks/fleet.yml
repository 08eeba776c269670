---
- name: Require that a fleet's host stays one
  ansible.builtin.assert:
    that: firepit_database_url | length > 0 or not firepit_check_is_member
    fail_msg: This host is in a fleet, and has no catalog of its own; set firepit_database_url.
    quiet: true

- name: Require that the fleet's secrets stay out of the settings
  ansible.builtin.assert:
    that: firepit_settings.keys() | intersect(['database-url', 's3.access-key-id', 's3.secret-access-key']) | length == 0
    fail_msg: firepit_settings can't hold these; use firepit_database_url, firepit_s3_access_key_id and firepit_s3_secret_access_key.
    quiet: true

- name: Check what a fleet needs
  when: firepit_database_url | length > 0
  block:
    - name: Require a bucket and a master key
      ansible.builtin.assert:
        that: firepit_s3_url | length > 0 and firepit_master_key | length > 0
        fail_msg: With firepit_database_url, set firepit_s3_url and firepit_master_key too, the same for every host.
        quiet: true

    - name: Require that a host which brings its catalog comes first
      ansible.builtin.assert:
        that: ansible_play_hosts_all[1:] | map('extract', hostvars) | map(attribute='firepit_join', default=false) | map('bool') | select | list | length == 0
        fail_msg: Only the first host may set firepit_join, since its catalog needs a database that no host has used.
        quiet: true

    - name: Ask whether the host's own catalog holds anything
      ansible.builtin.command: firepit host join --dry-run
      register: firepit_check_join
      changed_when: false
      check_mode: false
      when: firepit_check_has_catalog and not firepit_join | bool

    - name: Require that nothing is left behind
      ansible.builtin.assert:
        that: firepit_check_join.stdout is match('Nothing')
        fail_msg: >-
          This host has a catalog of its own. Set firepit_join to make that the fleet's, or delete it with
          `firepit down --purge`.
        quiet: true
      when: firepit_check_join is not skipped

- name: Note whether the master key that the host made for itself can be given up
  ansible.builtin.set_fact:
    firepit_check_starts_afresh: "{{ firepit_database_url | length > 0 and firepit_check_join is not skipped }}"
