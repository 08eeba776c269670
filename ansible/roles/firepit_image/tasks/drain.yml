---
- name: List the fleet's hosts
  ansible.builtin.command: firepit host ls --json
  register: firepit_image_hosts
  changed_when: false

- name: Drain this one, unless it is the only one that takes sandboxes
  vars:
    fleet: "{{ (firepit_image_hosts.stdout | from_json)['items'] }}"
    own: "{{ fleet | selectattr('self') | first }}"
  when: fleet | rejectattr('self') | rejectattr('draining') | selectattr('state', 'eq', 'ready') | list | length > 0
  block:
    - name: Note that the drain is this play's to end
      ansible.builtin.set_fact:
        firepit_image_drained: "{{ own.id }}"
      when: not own.draining

    - name: Wait until it is empty
      ansible.builtin.command:
        argv: [firepit, host, drain, --timeout, "{{ firepit_drain_seconds }}", "{{ own.id }}"]
      changed_when: true
