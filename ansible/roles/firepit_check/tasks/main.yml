---
# Changes nothing on the host.
- name: Read the CPU's flags
  ansible.builtin.command: grep --max-count=1 ^flags /proc/cpuinfo
  register: firepit_check_flags
  changed_when: false
  check_mode: false

- name: Look at the host
  ansible.builtin.stat:
    path: "{{ item }}"
    get_checksum: false
    get_mime: false
    get_attributes: false
  loop: [/dev/kvm, /sys/fs/cgroup/cgroup.controllers, /usr/sbin/firepit-update, /var/lib/firepit/catalog.db, /var/lib/firepit/fleet.json]
  register: firepit_check_paths

- name: Note what it is
  ansible.builtin.set_fact:
    firepit_check_has_kvm: "{{ firepit_check_paths.results[0].stat.exists and firepit_check_flags.stdout is search(' (vmx|svm)( |$)') }}"
    firepit_check_is_image: "{{ firepit_check_paths.results[2].stat.exists }}"
    firepit_check_has_catalog: "{{ firepit_check_paths.results[3].stat.exists }}"
    firepit_check_is_member: "{{ firepit_check_paths.results[4].stat.exists and not firepit_check_paths.results[3].stat.exists }}"

- name: Require a supported system
  ansible.builtin.assert:
    that:
      - ansible_facts.architecture == 'x86_64'
      - ansible_facts.distribution_major_version | int >= dict(Debian=12, Ubuntu=24).get(ansible_facts.distribution, 9999)
      - ansible_facts.service_mgr == 'systemd'
      - firepit_check_paths.results[1].stat.exists
    fail_msg: >-
      This is {{ ansible_facts.distribution }} {{ ansible_facts.distribution_version }} on {{ ansible_facts.architecture }}.
      Firepit needs Debian 12 or Ubuntu 24.04 or later, on x86-64, with systemd and cgroup v2.
    quiet: true

- name: Require KVM
  ansible.builtin.assert:
    that: firepit_check_has_kvm or firepit_allow_emulation | bool
    fail_msg: >-
      This host has no KVM. Turn virtualisation on in the firmware, or set firepit_allow_emulation, which gives up the
      security boundary.
    quiet: true

- name: Require settings that fit on a line
  ansible.builtin.assert:
    that: firepit_settings_text.splitlines() | length == firepit_all_settings | length + 1
    fail_msg: A key or value in firepit_settings has a line break.
    quiet: true

- name: Require the data folder that the units name
  ansible.builtin.assert:
    that: firepit_settings.keys() | intersect(['data-dir', 'cache-dir', 'api-key']) | length == 0
    fail_msg: firepit_settings can't hold data-dir, cache-dir or api-key; use firepit_device and firepit_api_key.
    quiet: true

- name: Require Firecracker's two programs
  ansible.builtin.assert:
    that: query('fileglob', firepit_firecracker ~ '/firecracker', firepit_firecracker ~ '/jailer') | length == 2
    fail_msg: "{{ firepit_firecracker }}, which firepit_firecracker names, lacks firecracker or jailer."
    quiet: true
  when: firepit_firecracker | length > 0

- name: Find the packages
  ansible.builtin.import_tasks: packages.yml
  when: not firepit_check_is_image

- name: Check its place in a fleet
  ansible.builtin.import_tasks: fleet.yml

- name: Try the settings
  ansible.builtin.import_tasks: settings.yml
