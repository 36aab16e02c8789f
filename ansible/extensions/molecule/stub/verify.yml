---
- name: Verify
  hosts: all
  become: true
  tasks:
    - name: Alloy is enabled and stopped, and its config is there
      ansible.builtin.raw: >-
        systemctl is-enabled alloy && ! systemctl is-active alloy alloy-host-spool &&
        grep -q 'replacement  *= "US"' /etc/alloy/config.alloy
      changed_when: false

    - name: A mistake in the variables is still refused
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: invalid-value
        names: grafana_alloy_scrape_interval
        grafana_alloy_scrape_interval: often

    - name: Write a secret file, as a host that is to start needs one
      ansible.builtin.raw: install -m 600 /opt/test/hosts/secret.env /etc/grafana-alloy.env
      changed_when: true

    - name: A stub that is to be started is named as the cause, and is not waited for
      decdn.alloy_host.converge:
      vars:
        grafana_alloy_start: true
      register: started
      failed_when: "started.msg is not search('(?s)is a stub.*`grafana_alloy_start: false`')"
