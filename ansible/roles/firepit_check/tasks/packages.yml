---
- name: Require one package
  ansible.builtin.assert:
    that: query('fileglob', firepit_packages ~ '/firepit_*.deb') | length == 1
    fail_msg: "{{ firepit_packages }} must hold exactly one firepit_*.deb; run scripts/build-deb, or set firepit_packages."
    quiet: true

- name: Ask for the installed version
  ansible.builtin.command:
    argv: [dpkg-query, --show, "--showformat=${db:Status-Status} ${Version}", firepit]
  register: firepit_check_query
  changed_when: false
  failed_when: false
  check_mode: false

- name: Note the versions
  ansible.builtin.set_fact:
    firepit_check_package: "{{ lookup('fileglob', firepit_packages ~ '/firepit_*.deb') }}"
    firepit_check_wanted: "{{ (lookup('fileglob', firepit_packages ~ '/firepit_*.deb') | basename).split('_')[1] }}"
    firepit_check_installed: "{{ firepit_check_query.stdout.split()[1] if firepit_check_query.stdout is match('installed ') else '' }}"
