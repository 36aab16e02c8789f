title: Edge One
http_port: 3100
quoted_port: "3100"
ratio: 0.25
mode: 0640
enabled: yes
disabled: "no"
nothing: ~
blank: ""
host: logs.example.com
url: "https://{{ host }}:{{ http_port }}/push"
same_units: "{{ units }}"
short_host: '{{ host | regex_replace("^(\w+)\..*$", "\1") }}'
go_template: !unsafe "{{ .Value }}"
units: [sshd, Cron, nginx, sshd]
labels: &labels {zone: b, Env: prod, tier: 2}
more: {<<: *labels, zone: c}
nested: {a: {x: 1, y: [1, 2]}, b: "it's <é>"}
jobs:
  - {name: api, port: 80, tls: true, tags: [a, b]}
  - {name: db, port: 5432, tls: false}
two_lines: |
  first

  second
