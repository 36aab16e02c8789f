"""Generated from the spec by ansible/generate.py: do not edit."""

PASSED_ON = [
    "decdn_region",
    "inventory_hostname",
    "decdn_metrics_bind",
    "decdn_metrics_port",
    "decdn_otlp_endpoint",
    "sponsord_bind_address",
    "sponsord_port",
    "iroh_relay_metrics_bind",
    "iroh_relay_metrics_port",
    "iroh_dns_server_metrics_bind",
    "iroh_dns_server_metrics_port",
    "decdn_gateway_metrics_address",
    "decdn_gateway_metrics_port",
]
SECRET = [
    "grafana_alloy_api_token",
]
