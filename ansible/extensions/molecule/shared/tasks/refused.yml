---
# The role must be stopped by the gate `gate`, and by no others but `also`, with the host unchanged.
- name: Prepare for the gate {{ gate }}
  ansible.builtin.raw: "{{ prepare | default('true') }} && {{ fingerprint }} save"
  changed_when: true

- name: Run into the gate {{ gate }}
  block:
    - name: Run the role
      decdn.alloy_host.converge:
        role: "{{ role | default('grafana_alloy') }}"

    - name: Fail, since the role went through
      ansible.builtin.fail:
  rescue:
    - name: See which gate stopped it
      ansible.builtin.assert:
        that:
          - errors | map(attribute='code') | unique == [gate] + also | default([])
          - ('error[' ~ gate ~ ']') in ansible_failed_result.msg
          - names | default('') in ansible_failed_result.msg
          - not ansible_failed_result.changed
        quiet: true
      vars:
        errors: "{{ ansible_failed_result.diagnostics | selectattr('level', 'eq', 'error') }}"

- name: Compare the host
  ansible.builtin.import_tasks: unchanged.yml
