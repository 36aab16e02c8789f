---
- name: Destroy
  hosts: all
  tasks:
    - name: Throw the host away
      ansible.builtin.command:
        argv: ["{{ testhost }}", down, "{{ ansible_host }}"]
      changed_when: true
      connection: local
