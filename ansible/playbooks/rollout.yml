---
- name: Roll Grafana Alloy out in growing batches
  hosts: "{{ target | default('all') }}"
  gather_facts: false
  become: true
  # The last size repeats.
  serial: "{{ rollout_batches | default([1, 2, 4, 8, 16, 32, 64]) }}"
  # A host that is refused, undone or out of reach ends the rollout with its batch.
  any_errors_fatal: true
  tasks:
    - name: Choose the role by the host's variables
      decdn.alloy_host.choose_role:
      register: _alloy_host_chosen

    # An import would give every host the defaults of both roles.
    - name: Run the role
      ansible.builtin.include_role:
        name: decdn.alloy_host.{{ _alloy_host_chosen.role }}
