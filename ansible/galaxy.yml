---
namespace: decdn
name: alloy_host
version: 0.1.0
readme: README.md
description: Installs, checks and removes Grafana Alloy with one remote command
authors:
  - The alloy-host authors
license:
  - MIT
  - Apache-2.0
repository: ""
tags:
  - monitoring
  - linux
  - grafana
  - alloy
