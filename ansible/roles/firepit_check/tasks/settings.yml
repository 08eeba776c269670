---
# The program itself judges them, in a scratch folder: the one that is installed, or else the one about to be.
- name: Have Firepit read the settings
  check_mode: false
  vars:
    unpacks: "{{ not firepit_check_is_image and firepit_check_wanted != firepit_check_installed }}"
    scratch: "{{ firepit_check_scratch.path }}"
  block:
    - name: Make a scratch folder
      ansible.builtin.tempfile:
        state: directory
      register: firepit_check_scratch
      changed_when: false

    - name: Write the settings and credentials there
      ansible.builtin.copy:
        content: "{{ item.value }}"
        dest: "{{ scratch }}/{{ item.key }}"
        mode: "0600"
      loop: "{{ firepit_credentials | combine({'settings': firepit_settings_text}) | dict2items | selectattr('value') }}"
      no_log: true
      diff: false
      changed_when: false

    - name: Copy the package there
      ansible.builtin.copy:
        src: "{{ firepit_check_package }}"
        dest: "{{ scratch }}/firepit.deb"
        mode: "0600"
      when: unpacks
      changed_when: false

    - name: Unpack it
      ansible.builtin.command:
        argv: [dpkg-deb, --extract, "{{ scratch }}/firepit.deb", "{{ scratch }}/package"]
      when: unpacks
      changed_when: false

    - name: Check the settings
      ansible.builtin.command:
        argv: ["{{ scratch ~ '/package' if unpacks else '' }}/usr/bin/firepit", doctor, --settings]
      environment:
        FIREPIT_CONFIG: "{{ scratch }}/settings"
        CREDENTIALS_DIRECTORY: "{{ scratch }}"
      changed_when: false

  always:
    - name: Delete the scratch folder
      ansible.builtin.file:
        path: "{{ scratch }}"
        state: absent
      when: firepit_check_scratch.path is defined
      changed_when: false

- name: Find the master key in use
  ansible.builtin.slurp:
    src: "{{ item }}"
  loop: [/etc/credstore/firepit.master-key, /var/lib/firepit/master-key]
  register: firepit_check_keys
  failed_when: false
  no_log: true
  when: firepit_master_key | length > 0 and not firepit_check_starts_afresh

# A fleet's host may still have the key that it made for itself, unused, beside the credential.
- name: Require that it stays
  ansible.builtin.assert:
    that: >-
      (firepit_check_keys.results | selectattr('content', 'defined') | list)[:1 if firepit_check_is_member else 2]
      | map(attribute='content') | map('b64decode') | map('trim') | reject('eq', firepit_master_key | trim) | list | length == 0
    fail_msg: firepit_master_key isn't the key that this host's secrets are encrypted with.
    quiet: true
  when: firepit_master_key | length > 0 and not firepit_check_starts_afresh
