---
# Generated from the spec by ansible/generate.py: do not edit.
argument_specs:
  converge:
    short_description: Install, check or remove Grafana Alloy
    description: This is what the role runs by default.
    options:
      decdn_grafana_cloud_enabled:
        description: "Install Alloy and keep it right; false takes it off again."
        type: "bool"
        default: false
      grafana_alloy_adopt:
        description: "Take over an Alloy that is not ours, in the run that turns this on. Its files are saved, and teardown puts them back."
        type: "bool"
        default: false
      grafana_alloy_replaces:
        description: "The services of older agents, such as `promtail.service`. They are stopped and disabled as Alloy starts, and teardown brings them back."
        type: "list"
        elements: "str"
        default: []
      grafana_alloy_positions_from:
        description: "Positions files of Promtail or Grafana Agent, or another Alloy's storage. A source with no position of its own starts from these."
        type: "list"
        elements: "str"
        default: []
      grafana_alloy_postgres_ports:
        description: "The ports of PostgreSQL servers on this host. In each, `user` gets a role with only `pg_monitor`, which teardown drops."
        type: "list"
        elements: "int"
        default: []
      grafana_alloy_start:
        description: "False installs and enables Alloy, and never starts it: for baking an image."
        type: "bool"
        default: true
      grafana_alloy_preset:
        description: "Our pipelines: those of a deCDN node, those of any Linux `host`, or `none`."
        type: "str"
        choices:
          - "decdn"
          - "host"
          - "none"
        default: "decdn"
      grafana_alloy_config_source:
        description: "Your own config: a file or a directory on the host. It is copied into `config_dir` as it is."
        type: "str"
        default: ""
      grafana_alloy_config_files:
        description: "The same inline: texts by their paths below `config_dir`."
        type: "dict"
        default: {}
        no_log: true
      grafana_alloy_config_tests:
        description: "Files of `alloy-host test` on the host, or directories of them. A new config or a new Alloy must pass them before it goes live."
        type: "list"
        elements: "str"
        default: []
      grafana_alloy_allow_listeners:
        description: "The only addresses that may be off loopback, such as `0.0.0.0:514`. Port 0 is one that the kernel picks."
        type: "list"
        elements: "str"
        default: []
      grafana_alloy_environment:
        description: "Variables for Alloy. One that looks like a secret goes into a file that only root reads, and not into the unit."
        type: "dict"
        default: {}
      grafana_alloy_read_paths:
        description: "Paths that Alloy may read though its sandbox hides them, as it does /home and /tmp."
        type: "list"
        elements: "str"
        default: []
      grafana_alloy_write_paths:
        description: "Paths besides `state_dir` that Alloy may write to."
        type: "list"
        elements: "str"
        default: []
      grafana_alloy_sandbox_allow:
        description: "What the sandbox lets through: `all-files`, other users' `processes`, `ebpf`. Each comes close to root."
        type: "list"
        elements: "str"
        default: []
      grafana_alloy_extra_args:
        description: "Further flags of `alloy run`, each as `--name` or `--name=value`."
        type: "list"
        elements: "str"
        default: []
      grafana_alloy_custom_args:
        description: "Flags as one text, as `CUSTOM_ARGS` has them in the package's env file. Each sets its own key, or else goes into `extra_args`."
        type: "str"
        default: ""
      grafana_alloy_install_method:
        description: "`release` downloads the pinned package, `deb` installs `deb_path`, `rpm` installs `rpm_path`, `manual` copies `manual_bin_src` to `bin`."
        type: "str"
        choices:
          - "release"
          - "deb"
          - "rpm"
          - "manual"
        default: "release"
      grafana_alloy_version:
        description: "The version of Alloy. `manual` does not check it."
        type: "str"
        default: "1.19.2"
      grafana_alloy_sha256:
        description: "The package's digest, by `amd64` and `arm64`, or by `amd64.rpm` and the like. Those of some versions are built in."
        type: "dict"
        default:
          amd64: "9872732d43c6d14996e1ad5a075086a93381ea6375c8c756820da68b85422eea"
          arm64: "04dcc80ae4fe75832bfb9d3f376753210c635f1c0a9e851f3cded9ab20dc2b7d"
      grafana_alloy_release_base:
        description: "Where releases are: `/v<version>/alloy-<version>-1.<arch>.deb` or `.rpm` is added to it."
        type: "str"
        default: "https://github.com/grafana/alloy/releases/download"
      grafana_alloy_download_timeout:
        description: "The longest that a download may take, retries included."
        type: "str"
        default: "15m"
      grafana_alloy_deb_path:
        description: "The package that `deb` installs: a path on the host, or for the role on the control machine."
        type: "str"
        default: ""
      grafana_alloy_rpm_path:
        description: "The same for `rpm`."
        type: "str"
        default: ""
      grafana_alloy_manual_bin_src:
        description: "The binary that `manual` installs: a path on the host, or for the role on the control machine."
        type: "str"
        default: ""
      grafana_alloy_manual_bin_sha256:
        description: "If set, the digest that `manual_bin_src` must have. The source may then go once it is installed."
        type: "str"
        default: ""
      grafana_alloy_bin:
        description: "Where `manual` puts the binary. A package's is /usr/bin/alloy."
        type: "str"
        default: "/usr/local/bin/alloy"
      grafana_alloy_user:
        description: "The account that Alloy runs as. It is created if it is absent."
        type: "str"
        default: "alloy"
      grafana_alloy_group:
        description: "That account's group."
        type: "str"
        default: "alloy"
      grafana_alloy_extra_groups:
        description: "Further groups of the service, which must exist: `docker`, say."
        type: "list"
        elements: "str"
        default: []
      grafana_alloy_config_dir:
        description: "The config's directory, below /etc."
        type: "str"
        default: "/etc/alloy"
      grafana_alloy_config_file:
        description: "The config, directly in `config_dir`."
        type: "str"
        default: "/etc/alloy/config.alloy"
      grafana_alloy_state_dir:
        description: "Alloy's home and its position in the journal, below /var/lib."
        type: "str"
        default: "/var/lib/alloy"
      grafana_alloy_memory_max:
        description: "systemd's `MemoryMax`, such as `512M`. Empty sets no limit."
        type: "str"
        default: ""
      grafana_alloy_stop_timeout_sec:
        description: "Seconds that systemd gives Alloy to stop. Our runs give it 10 if it can't deliver, and at teardown."
        type: "int"
        default: 90
      grafana_alloy_start_timeout:
        description: "The longest wait for a started Alloy to be ready and healthy. It starts anew while Alloy reads its WAL."
        type: "str"
        default: "60s"
      grafana_alloy_settle_time:
        description: "How long a new Alloy must stay healthy before the run succeeds. If you set it, every change waits so long."
        type: "str"
      grafana_alloy_allow_data_stop:
        description: "Let this one run stop data that was arriving, as when a service is about to move. It is never stored."
        type: "bool"
        default: false
      grafana_alloy_require_delivery:
        description: "Succeed only once every source works and the backend has acknowledged each signal that has data."
        type: "bool"
        default: false
      grafana_alloy_delivery_timeout:
        description: "The longest wait for that. It must allow for one scrape."
        type: "str"
        default: "2m"
      grafana_alloy_lock_timeout:
        description: "The longest wait for another run to end, and for the package manager's lock."
        type: "str"
        default: "120s"
      grafana_alloy_secret_file:
        description: "The unit's `EnvironmentFile`, directly in /etc, root:root 0600."
        type: "str"
        default: "/etc/grafana-alloy.env"
      grafana_alloy_api_token:
        description: "If set, the secret file is written with this token alone, so every URL and user must be a key."
        type: "str"
        default: ""
        no_log: true
      grafana_alloy_secret_env:
        description: "If set, the secret file is written with these variables, as it is with `api_token`."
        type: "dict"
        default: {}
        no_log: true
      grafana_alloy_secret_files:
        description: "Files by name, root:root 0600. Alloy finds each as /run/credentials/alloy.service/NAME."
        type: "dict"
        default: {}
      grafana_alloy_env_checksum_file:
        description: "The record of who wrote the secret file. It is always `secret_file` plus `.sha256`."
        type: "str"
        default: "/etc/grafana-alloy.env.sha256"
      grafana_alloy_overwrite_host_file:
        description: "Let `api_token` or `secret_env` replace a secret file that it did not write. A copy is saved."
        type: "bool"
        default: false
      grafana_alloy_credentials_file:
        description: "This host's enrolment from `cloud enroll`, root:root 0600. The secret file is then filled from the store."
        type: "str"
        default: ""
      grafana_alloy_credentials_pull_interval:
        description: "If set, a timer runs `credentials pull` this often."
        type: "str"
        default: ""
      grafana_alloy_prom_url:
        description: "The remote-write URL. Empty reads `GC_PROM_REMOTE_WRITE_URL` from the secret file."
        type: "str"
        default: ""
      grafana_alloy_prom_username:
        description: "The Prometheus instance id. Empty reads `GC_PROM_USERNAME`."
        type: "str"
        default: ""
      grafana_alloy_otlp_endpoint:
        description: "The OTLP gateway's URL. Empty reads `GC_OTLP_ENDPOINT`."
        type: "str"
        default: ""
      grafana_alloy_otlp_username:
        description: "The stack's id. Empty reads `GC_OTLP_USERNAME`, else uses the Prometheus user."
        type: "str"
        default: ""
      grafana_alloy_loki_url:
        description: "The Loki push URL. Empty reads `GC_LOKI_URL`."
        type: "str"
        default: ""
      grafana_alloy_loki_username:
        description: "The Loki instance id. Empty reads `GC_LOKI_USERNAME`."
        type: "str"
        default: ""
      grafana_alloy_proxy_url:
        description: "An HTTP proxy for all that Alloy sends. Scrapes and our loopback checks never use it."
        type: "str"
        default: ""
      grafana_alloy_otlp_enabled:
        description: "Send OTLP data: what the receiver takes, and what your own components give."
        type: "bool"
        default: true
      grafana_alloy_otlp_receiver_enabled:
        description: "Run the OTLP receiver. False leaves the sink to your own components."
        type: "bool"
        default: true
      grafana_alloy_otlp_grpc_bind:
        description: "The address of the OTLP gRPC receiver. A deCDN node exports to 127.0.0.1."
        type: "str"
        default: "127.0.0.1"
      grafana_alloy_otlp_grpc_port:
        description: "The port of the OTLP gRPC receiver. A deCDN node exports to 4317."
        type: "int"
        default: 4317
      grafana_alloy_otlp_http_bind:
        description: "The address of the OTLP HTTP receiver: on loopback, or in `allow_listeners`."
        type: "str"
        default: "127.0.0.1"
      grafana_alloy_otlp_http_port:
        description: "The port of the OTLP HTTP receiver."
        type: "int"
        default: 4318
      grafana_alloy_server_http_addr:
        description: "The address and port of Alloy's admin server: on loopback, or in `allow_listeners`."
        type: "str"
        default: "127.0.0.1:12345"
      grafana_alloy_region:
        description: "The `region` label. The `decdn` preset needs it, and falls back to `decdn_region`."
        type: "str"
        default: ""
      decdn_region:
        description: "The node's region."
        type: "str"
      grafana_alloy_deployment_environment:
        description: "The `deployment_environment` label."
        type: "str"
        default: "production"
      grafana_alloy_instance_id:
        description: "The `instance` label. Empty means `inventory_hostname`, else the host's own name."
        type: "str"
        default: ""
      grafana_alloy_service_name:
        description: "The node's `service_name` label. Empty leaves it out."
        type: "str"
        default: "decdn-node"
      grafana_alloy_service_namespace:
        description: "The `service_namespace` label. Empty leaves it out."
        type: "str"
        default: "decdn"
      grafana_alloy_metrics_enabled:
        description: "Scrape and send metrics. False turns every scrape of the preset off."
        type: "bool"
        default: true
      grafana_alloy_node_enabled:
        description: "Scrape decdn-node."
        type: "bool"
        default: true
      grafana_alloy_node_job:
        description: "The node's `job` label. Empty gives `prometheus.scrape.decdn_node`."
        type: "str"
        default: "decdn-node"
      decdn_metrics_bind:
        description: "The address that the node's metrics are bound to."
        type: "str"
      decdn_metrics_port:
        description: "The port of the node's metrics."
        type: "int"
      decdn_otlp_endpoint:
        description: "Where the node sends traces. It must be empty, or our receiver."
        type: "str"
      grafana_alloy_node_config:
        description: "If set, the node.toml whose `otlp_endpoint` we set and take out again. For hosts without the node's role."
        type: "str"
        default: ""
      grafana_alloy_scrape_interval:
        description: "How often the node and the other daemons are scraped."
        type: "str"
        default: "30s"
      grafana_alloy_node_metrics_keep:
        description: "If set, only the node's metrics whose whole name matches are sent, and `up`."
        type: "str"
        default: ""
      grafana_alloy_node_metrics_drop:
        description: "Those whose whole name matches are not sent, whatever keeps them."
        type: "str"
        default: ""
      grafana_alloy_host_metrics_enabled:
        description: "Send the machine's metrics."
        type: "bool"
        default: true
      grafana_alloy_host_scrape_interval:
        description: "How often the machine's metrics, and Alloy's own, are scraped."
        type: "str"
        default: "60s"
      grafana_alloy_host_job:
        description: "The machine's `job` label. Grafana Cloud's Linux dashboards filter on the default."
        type: "str"
        default: "integrations/node_exporter"
      grafana_alloy_host_metrics_keep:
        description: "If set, only the machine's metrics whose whole name matches are sent, and `up`."
        type: "str"
        default: ""
      grafana_alloy_host_metrics_drop:
        description: "Those whose whole name matches are not sent, whatever keeps them."
        type: "str"
        default: ""
      grafana_alloy_host_collectors:
        description: "The node_exporter collectors that run. With `preset = \"host\"`, the default stands for those of Grafana's Linux integration."
        type: "list"
        elements: "str"
        default:
          - "cpu"
          - "diskstats"
          - "filefd"
          - "filesystem"
          - "loadavg"
          - "meminfo"
          - "netdev"
          - "os"
          - "pressure"
          - "stat"
          - "time"
          - "uname"
          - "vmstat"
      grafana_alloy_host_extra_collectors:
        description: "Collectors that run as well."
        type: "list"
        elements: "str"
        default:
          - "systemd"
      grafana_alloy_host_disable_collectors:
        description: "Collectors that are taken out of both lists."
        type: "list"
        elements: "str"
        default: []
      grafana_alloy_host_textfile_directory:
        description: "A directory whose `*.prom` files are sent too. Alloy's account must be able to read them."
        type: "str"
        default: ""
      grafana_alloy_host_include_exporter_metrics:
        description: "Also send the exporter's own Go and process metrics."
        type: "bool"
        default: false
      grafana_alloy_host_mount_timeout:
        description: "How long a mount may take to answer."
        type: "str"
        default: "5s"
      grafana_alloy_host_fs_types_exclude:
        description: "File system types to leave out."
        type: "str"
        default: "^(autofs|binfmt_misc|bpf|cgroup2?|configfs|debugfs|devpts|devtmpfs|fusectl|hugetlbfs\
          |iso9660|mqueue|nsfs|overlay|proc|procfs|pstore|rpc_pipefs|securityfs|selinuxfs|squashfs\
          |sysfs|tmpfs|tracefs)$"
      grafana_alloy_host_mount_points_exclude:
        description: "Mount points to leave out."
        type: "str"
        default: "^/(dev|proc|run/credentials/.+|sys|var/lib/docker/.+)($|/)"
      grafana_alloy_host_netdev_device_exclude:
        description: "Network devices to leave out."
        type: "str"
        default: "^(veth.*|cali.*|docker.*|br-.*|lo|[a-f0-9]{15})$"
      grafana_alloy_host_disk_device_exclude:
        description: "Disks to leave out."
        type: "str"
        default: "^(ram|loop|fd|(h|s|v|xv)d[a-z]|nvme\\d+n\\d+p)\\d+$"
      grafana_alloy_host_systemd_unit_include:
        description: "The units that the `systemd` collector reports."
        type: "str"
        default: "(decdn-node|sponsord|sponsord-onramp|iroh-relay|iroh-dns-server|nginx|alloy|ssh\
          |sshd)\\.service"
      grafana_alloy_host_systemd_unit_exclude:
        description: "The units that it leaves out."
        type: "str"
        default: ".+\\.(automount|device|mount|scope|slice)"
      grafana_alloy_self_metrics_enabled:
        description: "Send Alloy's own metrics."
        type: "bool"
        default: true
      grafana_alloy_self_job:
        description: "Their `job` label."
        type: "str"
        default: "integrations/alloy"
      grafana_alloy_self_metrics_set:
        description: "`minimal` sends only those that tell of health and delivery, and what `self_metrics_keep` adds."
        type: "str"
        choices:
          - "all"
          - "minimal"
        default: "all"
      grafana_alloy_self_metrics_keep:
        description: "If set, only Alloy's metrics whose whole name matches are sent, and `up`."
        type: "str"
        default: ""
      grafana_alloy_self_metrics_drop:
        description: "Those whose whole name matches are not sent, whatever keeps them."
        type: "str"
        default: ""
      grafana_alloy_logs_enabled:
        description: "Send logs to Loki: the journal, and what your own components give."
        type: "bool"
        default: true
      grafana_alloy_journal_enabled:
        description: "Read the journal. False leaves the sink to your own components."
        type: "bool"
        default: true
      grafana_alloy_logs_job:
        description: "The journal's `job` label."
        type: "str"
        default: "integrations/node_exporter"
      grafana_alloy_logs_max_age:
        description: "How far back Alloy reads when it catches up."
        type: "str"
        default: "12h"
      grafana_alloy_logs_journal_path:
        description: "The journal's directory. Empty reads /var/log/journal and /run/log/journal."
        type: "str"
        default: ""
      grafana_alloy_logs_drop_priority_regex:
        description: "Lines whose whole level matches are dropped. Empty drops none."
        type: "str"
        default: "debug|trace"
      grafana_alloy_logs_drop_unit_regex:
        description: "Lines whose whole unit matches are dropped. Empty drops none, and so does the default with `preset = \"host\"`."
        type: "str"
        default: "(session-\\d+\\.scope|user@\\d+\\.service|systemd-timesyncd\\.service|cron\\.service\
          |systemd-logind\\.service)"
      grafana_alloy_redact:
        description: "What data loses on the host: `secrets`, `urls` for their paths too, or `none`. `preset` is `urls` for `decdn`, and else `secrets`."
        type: "str"
        choices:
          - "urls"
          - "secrets"
          - "none"
          - "preset"
        default: "preset"
      grafana_alloy_buffer:
        description: "Where unsent data waits: on `disk` in the spool, where it outlasts restarts, or in Alloy's `memory`."
        type: "str"
        choices:
          - "memory"
          - "disk"
        default: "disk"
      grafana_alloy_buffer_size_mb:
        description: "The most that the spool's files take, in MiB."
        type: "int"
        default: 1024
      grafana_alloy_spool_port:
        description: "The port on 127.0.0.1 where the spool takes Alloy's requests."
        type: "int"
        default: 12399
      grafana_alloy_spool_metrics_enabled:
        description: "Send the spool's statistics as metrics."
        type: "bool"
        default: true
      grafana_alloy_trace_sampling_ratio:
        description: "The share of traces that is kept, chosen by trace id. `preset` is 0.25 for `decdn`, and else 1."
        type: "raw"
        default: "preset"
      grafana_alloy_batch_timeout:
        description: "The longest wait before an OTLP batch is sent. With the spool, only your own components are batched, for 200ms at most."
        type: "str"
        default: "3s"
      grafana_alloy_batch_send_size:
        description: "The number of items that sends a batch at once."
        type: "int"
        default: 1024
      grafana_alloy_batch_max_size:
        description: "The most items in a batch. At least `batch_send_size`."
        type: "int"
        default: 2048
      grafana_alloy_queue_size:
        description: "The number of batches that the OTLP exporter holds with `buffer = \"memory\"`."
        type: "int"
        default: 5000
      grafana_alloy_retry_initial_interval:
        description: "The OTLP exporter's first wait before a retry."
        type: "str"
        default: "5s"
      grafana_alloy_retry_max_elapsed_time:
        description: "How long it retries one batch with `buffer = \"memory\"`. `0s` never gives up."
        type: "str"
        default: "0s"
      grafana_alloy_extra_config:
        description: "Components of your own, in Alloy's language. They are linted with ours, and may refer to them."
        type: "str"
        default: ""
      grafana_alloy_stability_level:
        description: "The least stable components that your own config may use."
        type: "str"
        choices:
          - "generally-available"
          - "public-preview"
          - "experimental"
        default: "generally-available"
      grafana_alloy_team:
        description: "The `team` label of all data. With `cost_centre`, it also sets `environment` from `deployment_environment`."
        type: "str"
        default: ""
      grafana_alloy_cost_centre:
        description: "The `cost_centre` label of all data."
        type: "str"
        default: ""
      grafana_alloy_profile:
        description: "A fleet profile's drop rules, limits and relabelling, as `cloud render` prints them."
        type: "dict"
        default: {}
      grafana_alloy_fleet_url:
        description: "Fleet Management's URL. If set, Alloy registers there and runs the pipelines that match it."
        type: "str"
        default: ""
      grafana_alloy_fleet_username:
        description: "Fleet Management's instance id. The password is `GC_FLEET_TOKEN`, else `GC_API_TOKEN`."
        type: "str"
        default: ""
      grafana_alloy_fleet_poll_frequency:
        description: "How often Alloy asks Fleet Management for pipelines. At least `10s`."
        type: "str"
        default: "60s"
      grafana_alloy_fleet_attributes:
        description: "Attributes for Fleet's matchers, besides the host's labels."
        type: "dict"
        default: {}
      grafana_alloy_prom_auth:
        description: "How Alloy logs in at `prom_url`."
        type: "str"
        choices:
          - "none"
          - "basic"
          - "bearer"
        default: "basic"
      grafana_alloy_prom_secret:
        description: "The password or token for `prom_url`: a name in `secret_files`, else a key of the secret file."
        type: "str"
        default: "GC_API_TOKEN"
      grafana_alloy_prom_tenant:
        description: "If set, the `X-Scope-OrgID` for `prom_url`."
        type: "str"
        default: ""
      grafana_alloy_prom_ca_file:
        description: "If set, the only certificate authorities that are trusted for `prom_url`."
        type: "str"
        default: ""
      grafana_alloy_prom_cert_file:
        description: "If set, the client certificate for `prom_url`."
        type: "str"
        default: ""
      grafana_alloy_prom_key_file:
        description: "The key of `prom_cert_file`, root:root 0600."
        type: "str"
        default: ""
      grafana_alloy_prom_allow_http:
        description: "Let `prom_url` be plain http."
        type: "bool"
        default: false
      grafana_alloy_loki_auth:
        description: "How Alloy logs in at `loki_url`."
        type: "str"
        choices:
          - "none"
          - "basic"
          - "bearer"
        default: "basic"
      grafana_alloy_loki_secret:
        description: "The password or token for `loki_url`: a name in `secret_files`, else a key of the secret file."
        type: "str"
        default: "GC_API_TOKEN"
      grafana_alloy_loki_tenant:
        description: "If set, the `X-Scope-OrgID` for `loki_url`."
        type: "str"
        default: ""
      grafana_alloy_loki_ca_file:
        description: "If set, the only certificate authorities that are trusted for `loki_url`."
        type: "str"
        default: ""
      grafana_alloy_loki_cert_file:
        description: "If set, the client certificate for `loki_url`."
        type: "str"
        default: ""
      grafana_alloy_loki_key_file:
        description: "The key of `loki_cert_file`, root:root 0600."
        type: "str"
        default: ""
      grafana_alloy_loki_allow_http:
        description: "Let `loki_url` be plain http."
        type: "bool"
        default: false
      grafana_alloy_otlp_auth:
        description: "How Alloy logs in at `otlp_endpoint`."
        type: "str"
        choices:
          - "none"
          - "basic"
          - "bearer"
        default: "basic"
      grafana_alloy_otlp_secret:
        description: "The password or token for `otlp_endpoint`: a name in `secret_files`, else a key of the secret file."
        type: "str"
        default: "GC_API_TOKEN"
      grafana_alloy_otlp_tenant:
        description: "If set, the `X-Scope-OrgID` for `otlp_endpoint`."
        type: "str"
        default: ""
      grafana_alloy_otlp_ca_file:
        description: "If set, the only certificate authorities that are trusted for `otlp_endpoint`."
        type: "str"
        default: ""
      grafana_alloy_otlp_cert_file:
        description: "If set, the client certificate for `otlp_endpoint`."
        type: "str"
        default: ""
      grafana_alloy_otlp_key_file:
        description: "The key of `otlp_cert_file`, root:root 0600."
        type: "str"
        default: ""
      grafana_alloy_otlp_allow_http:
        description: "Let `otlp_endpoint` be plain http."
        type: "bool"
        default: false
      grafana_alloy_sponsord_enabled:
        description: "This host runs sponsord. Scrape it, and label its journal."
        type: "bool"
        default: false
      grafana_alloy_sponsord_service_name:
        description: "The `service_name` label of sponsord. Empty leaves it out."
        type: "str"
        default: "sponsord"
      grafana_alloy_sponsord_job:
        description: "The `job` label of sponsord."
        type: "str"
        default: "sponsord"
      grafana_alloy_sponsord_metrics_keep:
        description: "If set, only sponsord's metrics whose whole name matches are sent, and `up`."
        type: "str"
        default: ""
      grafana_alloy_sponsord_metrics_drop:
        description: "Those whose whole name matches are not sent, whatever keeps them."
        type: "str"
        default: ""
      sponsord_bind_address:
        description: "The address that the metrics of sponsord are bound to."
        type: "str"
      sponsord_port:
        description: "The port of the metrics of sponsord."
        type: "int"
      grafana_alloy_sponsord_onramp_enabled:
        description: "This host runs sponsord-onramp. Label its journal."
        type: "bool"
        default: false
      grafana_alloy_sponsord_onramp_service_name:
        description: "The `service_name` label of sponsord-onramp. Empty leaves it out."
        type: "str"
        default: "sponsord-onramp"
      grafana_alloy_iroh_relay_enabled:
        description: "This host runs iroh-relay. Scrape it, and label its journal."
        type: "bool"
        default: false
      grafana_alloy_iroh_relay_service_name:
        description: "The `service_name` label of iroh-relay. Empty leaves it out."
        type: "str"
        default: "iroh-relay"
      grafana_alloy_iroh_relay_job:
        description: "The `job` label of iroh-relay."
        type: "str"
        default: "iroh-relay"
      grafana_alloy_iroh_relay_metrics_keep:
        description: "If set, only iroh-relay's metrics whose whole name matches are sent, and `up`."
        type: "str"
        default: ""
      grafana_alloy_iroh_relay_metrics_drop:
        description: "Those whose whole name matches are not sent, whatever keeps them."
        type: "str"
        default: ""
      iroh_relay_metrics_bind:
        description: "The address that the metrics of iroh-relay are bound to."
        type: "str"
      iroh_relay_metrics_port:
        description: "The port of the metrics of iroh-relay."
        type: "int"
      grafana_alloy_iroh_dns_server_enabled:
        description: "This host runs iroh-dns-server. Scrape it, and label its journal."
        type: "bool"
        default: false
      grafana_alloy_iroh_dns_server_service_name:
        description: "The `service_name` label of iroh-dns-server. Empty leaves it out."
        type: "str"
        default: "iroh-dns-server"
      grafana_alloy_iroh_dns_server_job:
        description: "The `job` label of iroh-dns-server."
        type: "str"
        default: "iroh-dns-server"
      grafana_alloy_iroh_dns_server_metrics_keep:
        description: "If set, only iroh-dns-server's metrics whose whole name matches are sent, and `up`."
        type: "str"
        default: ""
      grafana_alloy_iroh_dns_server_metrics_drop:
        description: "Those whose whole name matches are not sent, whatever keeps them."
        type: "str"
        default: ""
      iroh_dns_server_metrics_bind:
        description: "The address that the metrics of iroh-dns-server are bound to."
        type: "str"
      iroh_dns_server_metrics_port:
        description: "The port of the metrics of iroh-dns-server."
        type: "int"
      grafana_alloy_decdn_gateway_enabled:
        description: "This host runs decdn-gateway. Scrape it, and label its journal."
        type: "bool"
        default: false
      grafana_alloy_decdn_gateway_service_name:
        description: "The `service_name` label of decdn-gateway. Empty leaves it out."
        type: "str"
        default: "decdn-gateway"
      grafana_alloy_decdn_gateway_job:
        description: "The `job` label of decdn-gateway."
        type: "str"
        default: "decdn-gateway"
      grafana_alloy_decdn_gateway_metrics_keep:
        description: "If set, only decdn-gateway's metrics whose whole name matches are sent, and `up`."
        type: "str"
        default: ""
      grafana_alloy_decdn_gateway_metrics_drop:
        description: "Those whose whole name matches are not sent, whatever keeps them."
        type: "str"
        default: ""
      decdn_gateway_metrics_address:
        description: "The address that the metrics of decdn-gateway are bound to."
        type: "str"
      decdn_gateway_metrics_port:
        description: "The port of the metrics of decdn-gateway."
        type: "int"
      grafana_alloy_plan_data:
        description: "In check mode, also show what the change does to the series and log streams."
        type: "bool"
        default: false

  preflight:
    short_description: Run every gate as if the flag were on, and change nothing
    description: Reads the variables of C(converge) too.
    options:
      grafana_alloy_preflight_online:
        description: "In the `preflight` entry point, also try the credentials at each endpoint."
        type: "bool"
        default: false
