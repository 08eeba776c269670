---
- name: Run the full check, in a scratch folder
  ansible.builtin.command: firepit doctor --full
  register: firepit_doctor_run
  changed_when: false
  # A host that fails the check prints a report too.
  failed_when: firepit_doctor_run.stdout | default('') | length == 0
  when: not ansible_check_mode

- name: Keep the report on the machine that runs Ansible
  delegate_to: localhost
  become: false
  when: not ansible_check_mode
  block:
    - name: Make the folder for the reports
      ansible.builtin.file:
        path: "{{ firepit_reports }}"
        state: directory
        mode: "0755"

    - name: Save the report
      ansible.builtin.copy:
        content: "{{ firepit_doctor_run.stdout }}\n"
        dest: "{{ firepit_reports }}/{{ inventory_hostname }}.txt"
        mode: "0644"

- name: Fail a host that didn't pass
  ansible.builtin.assert:
    that: firepit_doctor_run.rc == 0
    fail_msg: "{{ firepit_doctor_run.stdout_lines | select('match', 'fault') | list }}"
    quiet: true
  when: not ansible_check_mode
