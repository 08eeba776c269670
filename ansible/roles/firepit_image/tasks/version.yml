---
- name: Read the system's description
  ansible.builtin.slurp:
    src: /usr/lib/os-release
  register: firepit_image_release

- name: Note the image's version
  ansible.builtin.set_fact:
    firepit_image_running: "{{ firepit_image_release.content | b64decode | regex_findall('IMAGE_VERSION=.?([0-9][0-9A-Za-z.~-]*)') | first }}"
