---
- name: Create
  hosts: all
  tasks:
    - name: Boot the host, with the pinned release on its own release server
      ansible.builtin.command:
        argv: "{{ [testhost] + item }}"
      loop:
        - "{{ ['up', ansible_host, '--sink'] + testhost_options | default([]) }}"
        - [serve, "{{ ansible_host }}", "--format={{ package_format | default('deb') }}"]
      changed_when: true
      connection: local

    - name: Give it a secret file, and remember how it looks
      ansible.builtin.raw: "{{ write_secret }} && {{ fingerprint }} save"
      become: true
      changed_when: true
