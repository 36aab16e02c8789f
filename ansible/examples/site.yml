---
# Baseline, Alloy, node. The last two read the same flag and bear the same tags, so every choice
# of --tags or --skip-tags runs both or neither, and node.toml can't drift from Alloy.
- name: Set up deCDN nodes
  hosts: decdn_nodes
  gather_facts: false
  become: true
  roles:
    - role: baseline
      tags: [baseline]
    - role: decdn.alloy_host.grafana_alloy
      tags: &node_and_alloy [observability, decdn_node, node]
    - role: decdn_node
      tags: *node_and_alloy
