---
- name: Use the host
  when: not ansible_check_mode
  block:
    - name: Ask the doctor
      ansible.builtin.command: firepit doctor
      register: firepit_verify_doctor
      changed_when: false

    - name: Show its warnings
      ansible.builtin.debug:
        msg: "{{ firepit_verify_doctor.stdout_lines | select('match', 'warning') | list }}"

    - name: Run a command in a sandbox
      ansible.builtin.command:
        argv: [firepit, run, --, python3, -c, print(6*7)]
      register: firepit_verify_answer
      changed_when: false
      failed_when: firepit_verify_answer.stdout != '42'
