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
    "grafana_alloy_config_files",
    "grafana_alloy_api_token",
    "grafana_alloy_secret_env",
]
VERSION = "1.19.2"
PINS = {
    "alloy-1.18.1-1.amd64.deb": "7d7b8211ac97f5cda63f908325f64d52aa4bbaeb496897d8234f75bad87d9cb2",
    "alloy-1.19.2-1.amd64.deb": "9872732d43c6d14996e1ad5a075086a93381ea6375c8c756820da68b85422eea",
    "alloy-1.19.2-1.amd64.rpm": "daac715d840ce8c1074c00ce0b82ed9367d5647d4daef4d2a836f154328bfb30",
    "alloy-1.19.2-1.arm64.deb": "04dcc80ae4fe75832bfb9d3f376753210c635f1c0a9e851f3cded9ab20dc2b7d",
    "alloy-1.21.3-1.amd64.deb": "dbbd705de8ab37dec0cbd6361a3fc7e754d6b2854b57ce672a83e6366199ba73",
}
