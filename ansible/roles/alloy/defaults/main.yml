---
# meta/argument_specs.yml describes each variable, and those of grafana.grafana.alloy that are refused.
alloy_config: ""
alloy_config_src: ""
alloy_version: ""
alloy_sha256: {}
alloy_env_file_vars: {}
alloy_user_groups: []
alloy_allow_listeners: []
alloy_adopt: false
alloy_uninstall: false
alloy_plan_data: false
alloy_spec: {}
