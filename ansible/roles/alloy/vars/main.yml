---
# Download URLs written for grafana.grafana.alloy use this. The host fills it in.
__alloy_arch: ARCH
