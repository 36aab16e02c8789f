---
- name: Verify
  hosts: all
  become: true
  tasks:
    - name: Compare the host
      ansible.builtin.import_tasks: ../shared/tasks/unchanged.yml
