---
galaxy_info:
  author: The alloy-host maintainers
  description: Installs Grafana Alloy with your own config, from the variables of grafana.grafana.alloy
  license: MIT OR Apache-2.0
  min_ansible_version: "2.15"
  platforms:
    - name: Debian
      versions: [bookworm, trixie]
    - name: Ubuntu
      versions: [jammy, noble]
    - name: EL
      versions: ["8", "9"]
dependencies: []
