---
- name: List the packages of {{ firepit_package_version }}
  ansible.builtin.find:
    paths: "{{ firepit_package_shelf }}/{{ firepit_package_version }}"
    patterns: "*.deb"
  register: firepit_package_files

# The guest's first, which spares the other the tools that would build it.
- name: Install {{ firepit_package_version }}
  ansible.builtin.apt:
    deb: "{{ item }}"
    allow_downgrade: true
    install_recommends: false
    lock_timeout: 600
    dpkg_options: force-confdef,force-confold,force-downgrade
    policy_rc_d: 101
  loop: "{{ firepit_package_files.files | map(attribute='path') | sort }}"
