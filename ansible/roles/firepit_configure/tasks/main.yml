---
- name: Install Firecracker
  ansible.builtin.import_tasks: firecracker.yml
  when: not firepit_check_is_image

- name: Make the folders for settings and credentials
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    mode: "{{ item.mode }}"
  loop:
    - { path: /etc/firepit, mode: "0755" }
    - { path: /etc/credstore, mode: "0700" }

# The driver reads it for each connection, so a change needs no restart.
- name: Write the database's CA
  ansible.builtin.copy:
    content: "{{ firepit_database_ca }}"
    dest: /etc/firepit/database-ca.pem
    mode: "0644"
  when: firepit_database_ca | length > 0

- name: Move the host's own catalog into the fleet's
  ansible.builtin.import_tasks: join.yml
  when: firepit_database_url | length > 0 and firepit_check_has_catalog and firepit_join | bool

- name: Write the credentials
  ansible.builtin.copy:
    content: "{{ item.value }}"
    dest: /etc/credstore/firepit.{{ item.key }}
    mode: "0600"
  loop: "{{ firepit_credentials | dict2items | selectattr('value') }}"
  no_log: true
  register: firepit_configure_written

- name: Delete the credentials that are no longer set, but never the master key
  ansible.builtin.file:
    path: /etc/credstore/firepit.{{ item }}
    state: absent
  loop: "{{ firepit_credentials | dict2items | rejectattr('value') | map(attribute='key') | reject('eq', 'master-key') }}"
  register: firepit_configure_deleted

# Only for root, since a proxy's URL can hold a password.
- name: Write the settings
  ansible.builtin.copy:
    content: "{{ firepit_settings_text }}"
    dest: /etc/firepit/firepit.properties
    mode: "0600"
  diff: false
  register: firepit_configure_settings

- name: Start the server, or restart it if anything changed
  vars:
    steps: "{{ [firepit_configure_written, firepit_configure_deleted, firepit_configure_settings, firepit_configure_firecracker] }}"
  ansible.builtin.systemd:
    name: firepit.service
    enabled: true
    state: "{{ 'restarted' if steps | select('changed') | list else 'started' }}"
  when: not ansible_check_mode or firepit_check_is_image or firepit_check_installed | length > 0
