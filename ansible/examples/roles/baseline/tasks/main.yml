---
# Stands for whatever you do to every host first.
- name: Create the node's account
  ansible.builtin.user:
    name: decdn
    system: true
    create_home: false
    shell: /usr/sbin/nologin
