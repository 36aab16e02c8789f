---
# A small stand-in for deCDN's own role. It renders node.toml whole, from the flag.
- name: Create the node's config directory
  ansible.builtin.file:
    path: /etc/decdn
    state: directory
    owner: decdn
    group: decdn
    mode: "0750"

- name: Render node.toml
  ansible.builtin.template:
    src: node.toml.j2
    dest: /etc/decdn/node.toml
    owner: decdn
    group: decdn
    mode: "0640"
  notify: Restart the node

- name: Install the node's unit
  ansible.builtin.copy:
    dest: /etc/systemd/system/decdn-node.service
    mode: "0644"
    content: |
      [Service]
      User=decdn
      ExecStart=/usr/bin/sleep infinity
  notify: Restart the node
