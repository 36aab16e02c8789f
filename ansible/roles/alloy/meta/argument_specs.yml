---
argument_specs:
  converge:
    short_description: Install Grafana Alloy with your own config, or remove it
    description: >-
      This is what the role runs by default. It takes the variables of C(grafana.grafana.alloy). Give one of
      O(alloy_config), O(alloy_config_src) and C(CONFIG_FILE) in O(alloy_env_file_vars).
    options:
      alloy_config:
        description: The text of the config.
        type: str
      alloy_config_src:
        description: >-
          A directory on the control machine, with configs and the text files that they read. One whose name
          ends in C(.j2) is a template, and loses that ending. Names that start with a dot are left out.
        type: path
      alloy_version:
        description: The exact version of Alloy. Empty is the one that this collection pins. C(latest) is refused.
        type: str
      alloy_sha256:
        description: The package's digest by C(amd64) and C(arm64), for a version that has no built-in pin.
        type: raw
      alloy_env_file_vars:
        description: >-
          Alloy's environment, which is kept in a file that only root can read. C(CUSTOM_ARGS) holds flags of
          C(alloy run), and C(CONFIG_FILE) names a config file or directory that is on the host already.
        type: dict
        no_log: true
      alloy_user_groups:
        description: Further groups of the service, which must exist.
        type: list
        elements: str
      alloy_allow_listeners:
        description: The only addresses that may be off loopback, such as C(0.0.0.0:514).
        type: list
        elements: str
      alloy_adopt:
        description: Take over an Alloy that is there already, and keep its WAL and positions.
        type: bool
      alloy_uninstall:
        description: Remove what this role made, and put back an Alloy that it took over.
        type: bool
      alloy_plan_data:
        description: In check mode, also show what the change does to the series and log streams.
        type: bool
      alloy_spec:
        description: Any further keys of alloy-host's spec, such as C(memory_max).
        type: dict
      alloy_download_url_deb:
        description: The package on a mirror that has the layout of Alloy's releases.
        type: str
      alloy_download_url_rpm:
        description: The same for RPM hosts. If both are set, they must name one mirror.
        type: str
      alloy_systemd_override:
        description: Refused unless empty. Use the keys of O(alloy_spec).
        type: raw
      alloy_expose_port:
        description: Refused if true. Use C(ansible.posix.firewalld).
        type: bool
      alloy_readiness_check_use_https:
        description: Refused if true. The admin server speaks plain HTTP.
        type: bool
      alloy_readiness_check_use_proxy:
        description: Has no effect. The check is on the host's loopback, and never uses a proxy.
        type: bool
      alloy_github_api_url:
        description: Has no effect, since C(latest) is refused.
        type: str

  preflight:
    short_description: Run every gate, and change nothing
    description: Reads the variables of C(converge).
    options: {}
