---
- name: Check mode, on, rotation, upgrade, off
  ansible.builtin.import_playbook: cycle.yml

- name: A foreign Alloy
  ansible.builtin.import_playbook: foreign.yml

- name: Adoption
  ansible.builtin.import_playbook: adoption.yml
