---
- name: Verify
  hosts: all
  become: true
  tasks:
    - name: Ask the host
      ansible.builtin.raw: "{{ item }}"
      loop:
        - ss -Hltnp | awk '/"alloy"/ { print $4 }' | sort
        - cat /etc/alloy/config.alloy
        - python3 -c 'import json, sys, tomllib; print(json.dumps(tomllib.load(sys.stdin.buffer)))' </etc/decdn/node.toml
        - alloy-host status
      register: answers
      changed_when: false

    - name: Alloy listens on loopback, and nowhere else
      ansible.builtin.assert:
        that: answers.results[0].stdout_lines == ['127.0.0.1:12345', '127.0.0.1:4317', '127.0.0.1:4318']

    - name: The config has the inventory's labels, ports and sampling
      ansible.builtin.assert:
        that: answers.results[1].stdout is search(item)
        quiet: true
      loop:
        - 'target_label += "instance"\s+replacement += "node-1"'
        - 'target_label += "region"\s+replacement += "US"'
        - 'target_label += "deployment_environment"\s+replacement += "staging"'
        - 'service\.instance\.id\W+node-1'
        - '"127\.0\.0\.1:9099"'
        - '"127\.0\.0\.1:8099"'
        - 'sampling_percentage += 10\s'

    - name: The node exports to Alloy
      ansible.builtin.assert:
        that: (answers.results[2].stdout | from_json).observability.otlp_endpoint == 'http://127.0.0.1:4317'

    - name: List the tasks of site.yml under each choice of tags
      ansible.builtin.command: ansible-playbook --list-tasks {{ item }} ../../../examples/site.yml
      loop: "{{ ['--tags=', '--skip-tags='] | product(tags_to_try) | map('join') }}"
      vars:
        tags_to_try: [baseline, observability, decdn_node, node]
      register: listed
      changed_when: false
      connection: local
      become: false

    - name: Alloy and the node run together, or not at all
      ansible.builtin.assert:
        that: >-
          listed.results | selectattr('stdout', 'search', 'Converge Grafana Alloy') | map(attribute='item')
          == both_run
          == listed.results | selectattr('stdout', 'search', 'Render node.toml') | map(attribute='item')
      vars:
        both_run: [--tags=observability, --tags=decdn_node, --tags=node, --skip-tags=baseline]
