PASSED_ON = ["inventory_hostname"]
SECRET = ["grafana_alloy_api_token"]
