---
- name: Update the image
  ansible.builtin.include_tasks: update.yml
  vars:
    firepit_image_kernels: "{{ query('fileglob', firepit_image_update ~ '/firepit_*.efi') }}"
  when: firepit_image_update | length > 0
