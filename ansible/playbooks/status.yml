---
- name: Show the status of Grafana Alloy on every host
  hosts: "{{ target | default('all') }}"
  gather_facts: false
  become: true
  # The table needs every host's answer, whatever strategy is configured.
  strategy: linear
  tasks:
    # A host that can't be asked gets a red row.
    - name: Ask each host
      decdn.alloy_host.status:
      register: _alloy_host_asked
      ignore_errors: true
      ignore_unreachable: true

    - name: Print the table  # noqa: run-once[task]
      decdn.alloy_host.status_table:
        registered: _alloy_host_asked
        file: "{{ status_file | default(omit) }}"
      register: _alloy_host_table
      run_once: true

    - name: Fail each red host
      ansible.builtin.fail:
        msg: This host is red. The table says why.
      when: inventory_hostname in _alloy_host_table.red
