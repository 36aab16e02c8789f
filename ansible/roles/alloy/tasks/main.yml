---
# As in the role grafana_alloy, `main` declares no variables, so Ansible adds no task to check them.
- name: Converge
  ansible.builtin.import_tasks: converge.yml
