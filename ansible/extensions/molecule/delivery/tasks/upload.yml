---
- name: Plan the install by {{ item }}
  decdn.alloy_host.converge:
  check_mode: true
  register: planned

- name: Install by {{ item }}
  decdn.alloy_host.converge:
  register: installed
  failed_when: installed is failed or installed is not changed or installed.changes != planned.changes

- name: Install again by {{ item }}
  decdn.alloy_host.converge:
  register: again
  failed_when: again is failed or again is changed

- name: What runs is what was uploaded
  ansible.builtin.raw: sha256sum /proc/$(systemctl show -P MainPID alloy)/exe | grep {{ uploaded.binary_sha256 }}
  changed_when: false
  vars:
    uploaded: "{{ stand_in if item == 'manual' else package }}"
