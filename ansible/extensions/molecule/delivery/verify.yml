---
- name: Verify what ansible-playbook prints
  hosts: all
  become: true
  vars:
    token: glc_from0the0inventory
    playbook: ansible-playbook -i {{ lookup('env', 'MOLECULE_INVENTORY_FILE') | quote }}
    without_binaries: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/from-git"
  tasks:
    - name: Check the whole inventory while the flag is off
      ansible.builtin.command: "{{ playbook }} decdn.alloy_host.preflight -e decdn_grafana_cloud_enabled=false {{ item.extra }}"
      loop:
        - {extra: "", says: "changed=0 +unreachable=0 +failed=0"}
        - {extra: -e decdn_region=, says: "error\\[.*region"}
      register: preflight
      changed_when: false
      failed_when: (preflight.stdout ~ preflight.stderr) is not search(item.says)
      connection: local
      become: false

    - name: Compare the host
      ansible.builtin.import_tasks: ../shared/tasks/unchanged.yml

    - name: Install, and run again, at -vvvv
      ansible.builtin.command: "{{ playbook }} -vvvv --diff with-token.yml"
      environment:
        TEST_TOKEN: "{{ token }}"
      loop: [first, second]
      register: runs
      changed_when: true
      connection: local
      become: false

    - name: Neither token was shown, and the second run was one remote command
      ansible.builtin.assert:
        that:
          - token not in printed and 'planted0token' not in printed
          - "'changed=1' in runs.results[0].stdout and 'changed=0' in runs.results[1].stdout"
          - "(runs.results[1].stdout ~ runs.results[1].stderr).count('SSH: EXEC') == 1"
        quiet: true
      vars:
        printed: "{{ runs.results | map(attribute='stdout') | join }}{{ runs.results | map(attribute='stderr') | join }}"

    - name: The token is in the secret file, and in no other
      ansible.builtin.raw: grep -rlsF -D skip glc_from0the'0'inventory /etc /home /root /run /tmp /usr/local /var
      register: holders
      changed_when: false
      failed_when: holders.stdout_lines != ['/etc/grafana-alloy.env']

    - name: Install the collection as git has it
      ansible.builtin.command: ansible-galaxy collection install --force -p {{ without_binaries | quote }} ../../..
      changed_when: true
      connection: local
      become: false

    - name: It says that it has no binaries
      ansible.builtin.command: "{{ playbook }} decdn.alloy_host.preflight"
      environment:
        ANSIBLE_COLLECTIONS_PATH: "{{ without_binaries }}"
      register: from_git
      changed_when: false
      failed_when: "'error[collection-incomplete]' not in from_git.stdout ~ from_git.stderr"
      connection: local
      become: false
