---
- name: Damage it by {{ item }}
  ansible.builtin.raw: "{{ item }}"
  changed_when: true

- name: Only it is written
  decdn.alloy_host.converge:
  register: result
  failed_when: "result is failed or result.changes != [{'action': 'write', 'target': ours}]"

- name: It is root's own file again
  ansible.builtin.raw: test "$(stat -c '%A %U' {{ ours }})" = '-rwxr-xr-x root'
  changed_when: false
