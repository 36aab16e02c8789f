---
- name: See that the host is as it was
  ansible.builtin.raw: "{{ fingerprint }} same"
  changed_when: false
