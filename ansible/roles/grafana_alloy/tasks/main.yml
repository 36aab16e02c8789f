---
# The variables are declared for `converge` and not for `main`, or Ansible would check them in a
# task of its own. That stops at variables which a rollback does not need, hides the other errors
# that alloy-host would list, and may quote a secret.
- name: Converge
  ansible.builtin.import_tasks: converge.yml
