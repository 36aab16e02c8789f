---
- name: Restart the node
  ansible.builtin.systemd_service:
    name: decdn-node
    state: restarted
    daemon_reload: true
