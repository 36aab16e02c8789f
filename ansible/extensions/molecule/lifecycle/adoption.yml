---
- name: Hosts as the old role left them
  hosts: old:old-removed
  become: true
  tasks:
    - name: Lay the host out
      ansible.builtin.raw: >-
        /opt/test/hosts/old-role {{ 'off' if inventory_hostname == 'old-off' else 'on' }} {{ package.deb_on_host }}
      changed_when: true

    - name: Adopt it
      when: "'old' in group_names"
      block:
        - name: Leave a mark in the WAL
          ansible.builtin.raw: install -D -o alloy /dev/null /var/lib/alloy/data/segment
          when: inventory_hostname == 'old-on'
          changed_when: true

        - name: Run the role
          ansible.builtin.import_role:
            name: decdn.alloy_host.grafana_alloy

        - name: It is healthy, under the old marker
          ansible.builtin.raw: >-
            alloy-host status && head -n 1 /etc/systemd/system/alloy.service |
            grep -Fx '# MANAGED BY the grafana_alloy role — do not edit by hand.'
          changed_when: false

        - name: Its WAL was kept
          ansible.builtin.raw: test -e /var/lib/alloy/data/segment
          when: inventory_hostname == 'old-on'
          changed_when: false

    # On old-removed, this is the first run.
    - name: Turn it off
      ansible.builtin.import_role:
        name: decdn.alloy_host.grafana_alloy
      vars:
        decdn_grafana_cloud_enabled: false

    - name: Only the package and the secret are left
      ansible.builtin.raw: >-
        getent passwd alloy; pgrep -x alloy;
        ls -d /etc/alloy /etc/grafana-alloy.env /etc/systemd/system/alloy.service /usr/bin/alloy
        /usr/local/bin/* /var/lib/alloy* 2>/dev/null
      register: left
      changed_when: false
      failed_when: left.stdout_lines != ['/etc/grafana-alloy.env', '/usr/bin/alloy']
