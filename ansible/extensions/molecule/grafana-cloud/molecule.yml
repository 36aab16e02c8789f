---
# The example site.yml, with the flag on.
platforms:
  - name: node-1
    groups: [decdn_nodes]
provisioner:
  inventory:
    group_vars:
      decdn_nodes:
        decdn_grafana_cloud_enabled: true
        decdn_metrics_port: "9099"
        grafana_alloy_deployment_environment: staging
        grafana_alloy_trace_sampling_ratio: 0.1
        grafana_alloy_sponsord_enabled: "{{ 'decdn_nodes' in group_names }}"
        sponsord_port: 8099
ansible:
  playbooks:
    converge: ../../../examples/site.yml
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, side_effect, destroy]
