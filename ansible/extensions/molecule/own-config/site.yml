---
- name: Run the role, and nothing else
  hosts: all
  become: true
  roles:
    - decdn.alloy_host.alloy
