---
- name: Mistakes in the inventory and on the host
  hosts: amd64
  become: true
  tasks:
    - name: An http URL
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: url-not-https
        names: prom_url
        grafana_alloy_prom_url: http://prometheus.test/api/prom/push

    - name: A bad ratio
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: invalid-value
        names: trace_sampling_ratio
        grafana_alloy_trace_sampling_ratio: 1.5

    - name: A port that is no number
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: invalid-value
        names: otlp_http_port
        grafana_alloy_otlp_http_port: 4318x

    - name: An open listener
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: not-loopback
        names: otlp_http_bind
        grafana_alloy_otlp_http_bind: 0.0.0.0

    - name: Both endpoints set
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: otlp-endpoint-conflict
        decdn_otlp_endpoint: http://otlp.test:4317

    - name: A misspelt variable
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: unknown-key
        names: grafana_alloy_region
        grafana_alloy_regoin: US

    - name: A variable that can't be evaluated
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: invalid-value
        names: defined_nowhere
        grafana_alloy_region: "{{ defined_nowhere }}"

    - name: A flag that is neither on nor off
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: invalid-value
        names: decdn_grafana_cloud_enabled
        decdn_grafana_cloud_enabled: perhaps

    - name: A missing key
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: secret-key-missing
        names: GC_LOKI_URL
        prepare: sed -i /GC_LOKI_URL/d /etc/grafana-alloy.env

    - name: A missing secret
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: secret-missing
        prepare: rm /etc/grafana-alloy.env

    - name: A symlinked secret
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: secret-symlink
        prepare: "{{ write_secret }}.real && ln -s grafana-alloy.env.real /etc/grafana-alloy.env"

- name: The wrong architecture
  hosts: i686
  become: true
  tasks:
    - name: A 32-bit host
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: unsupported-arch
        names: i686
