---
# Generated from the spec by ansible/generate.py: do not edit.

# Install Alloy and keep it right; false takes it off again.
decdn_grafana_cloud_enabled: false  # noqa: var-naming[no-role-prefix]

# Take over an Alloy that is not ours, in the run that turns this on. Its files are saved, and
# teardown puts them back.
grafana_alloy_adopt: false

# The services of older agents, such as `promtail.service`. They are stopped and disabled as Alloy
# starts, and teardown brings them back.
grafana_alloy_replaces: []

# Positions files of Promtail or Grafana Agent, or another Alloy's storage. A source with no
# position of its own starts from these.
grafana_alloy_positions_from: []

# The ports of PostgreSQL servers on this host. In each, `user` gets a role with only `pg_monitor`,
# which teardown drops.
grafana_alloy_postgres_ports: []

# False installs and enables Alloy, and never starts it: for baking an image.
grafana_alloy_start: true

# Our pipelines: those of a deCDN node, those of any Linux `host`, or `none`.
grafana_alloy_preset: "decdn"

# Your own config: a file or a directory on the host. It is copied into `config_dir` as it is.
grafana_alloy_config_source: ""

# The same inline: texts by their paths below `config_dir`.
grafana_alloy_config_files: {}

# Files of `alloy-host test` on the host, or directories of them. A new config or a new Alloy must
# pass them before it goes live.
grafana_alloy_config_tests: []

# The only addresses that may be off loopback, such as `0.0.0.0:514`. Port 0 is one that the kernel
# picks.
grafana_alloy_allow_listeners: []

# Variables for Alloy. One that looks like a secret goes into a file that only root reads, and not
# into the unit.
grafana_alloy_environment: {}

# Paths that Alloy may read though its sandbox hides them, as it does /home and /tmp.
grafana_alloy_read_paths: []

# Paths besides `state_dir` that Alloy may write to.
grafana_alloy_write_paths: []

# What the sandbox lets through: `all-files`, other users' `processes`, `ebpf`. Each comes close to
# root.
grafana_alloy_sandbox_allow: []

# Further flags of `alloy run`, each as `--name` or `--name=value`.
grafana_alloy_extra_args: []

# Flags as one text, as `CUSTOM_ARGS` has them in the package's env file. Each sets its own key, or
# else goes into `extra_args`.
grafana_alloy_custom_args: ""

# `release` downloads the pinned package, `deb` installs `deb_path`, `rpm` installs `rpm_path`,
# `manual` copies `manual_bin_src` to `bin`.
grafana_alloy_install_method: "release"

# The version of Alloy. `manual` does not check it.
grafana_alloy_version: "1.19.2"

# The package's digest, by `amd64` and `arm64`, or by `amd64.rpm` and the like. Those of some
# versions are built in.
grafana_alloy_sha256:
  amd64: "9872732d43c6d14996e1ad5a075086a93381ea6375c8c756820da68b85422eea"
  arm64: "04dcc80ae4fe75832bfb9d3f376753210c635f1c0a9e851f3cded9ab20dc2b7d"

# Where releases are: `/v<version>/alloy-<version>-1.<arch>.deb` or `.rpm` is added to it.
grafana_alloy_release_base: "https://github.com/grafana/alloy/releases/download"

# The longest that a download may take, retries included.
grafana_alloy_download_timeout: "15m"

# The package that `deb` installs: a path on the host, or for the role on the control machine.
grafana_alloy_deb_path: ""

# The same for `rpm`.
grafana_alloy_rpm_path: ""

# The binary that `manual` installs: a path on the host, or for the role on the control machine.
grafana_alloy_manual_bin_src: ""

# If set, the digest that `manual_bin_src` must have. The source may then go once it is installed.
grafana_alloy_manual_bin_sha256: ""

# Where `manual` puts the binary. A package's is /usr/bin/alloy.
grafana_alloy_bin: "/usr/local/bin/alloy"

# The account that Alloy runs as. It is created if it is absent.
grafana_alloy_user: "alloy"

# That account's group.
grafana_alloy_group: "alloy"

# Further groups of the service, which must exist: `docker`, say.
grafana_alloy_extra_groups: []

# The config's directory, below /etc.
grafana_alloy_config_dir: "/etc/alloy"

# The config, directly in `config_dir`.
grafana_alloy_config_file: "/etc/alloy/config.alloy"

# Alloy's home and its position in the journal, below /var/lib.
grafana_alloy_state_dir: "/var/lib/alloy"

# systemd's `MemoryMax`, such as `512M`. Empty sets no limit.
grafana_alloy_memory_max: ""

# Seconds that systemd gives Alloy to stop. Our runs give it 10 if it can't deliver, and at
# teardown.
grafana_alloy_stop_timeout_sec: 90

# The longest wait for a started Alloy to be ready and healthy. It starts anew while Alloy reads its
# WAL.
grafana_alloy_start_timeout: "60s"

# How long a new Alloy must stay healthy before the run succeeds. If you set it, every change waits
# so long.
# grafana_alloy_settle_time: "8s"

# Let this one run stop data that was arriving, as when a service is about to move. It is never
# stored.
grafana_alloy_allow_data_stop: false

# Succeed only once every source works and the backend has acknowledged each signal that has data.
grafana_alloy_require_delivery: false

# The longest wait for that. It must allow for one scrape.
grafana_alloy_delivery_timeout: "2m"

# The longest wait for another run to end, and for the package manager's lock.
grafana_alloy_lock_timeout: "120s"

# The unit's `EnvironmentFile`, directly in /etc, root:root 0600.
grafana_alloy_secret_file: "/etc/grafana-alloy.env"

# If set, the secret file is written with this token alone, so every URL and user must be a key.
grafana_alloy_api_token: ""

# If set, the secret file is written with these variables, as it is with `api_token`.
grafana_alloy_secret_env: {}

# Files by name, root:root 0600. Alloy finds each as /run/credentials/alloy.service/NAME.
grafana_alloy_secret_files: {}

# The record of who wrote the secret file. It is always `secret_file` plus `.sha256`.
grafana_alloy_env_checksum_file: "/etc/grafana-alloy.env.sha256"

# Let `api_token` or `secret_env` replace a secret file that it did not write. A copy is saved.
grafana_alloy_overwrite_host_file: false

# This host's enrolment from `cloud enroll`, root:root 0600. The secret file is then filled from the
# store.
grafana_alloy_credentials_file: ""

# If set, a timer runs `credentials pull` this often.
grafana_alloy_credentials_pull_interval: ""

# The remote-write URL. Empty reads `GC_PROM_REMOTE_WRITE_URL` from the secret file.
grafana_alloy_prom_url: ""

# The Prometheus instance id. Empty reads `GC_PROM_USERNAME`.
grafana_alloy_prom_username: ""

# The OTLP gateway's URL. Empty reads `GC_OTLP_ENDPOINT`.
grafana_alloy_otlp_endpoint: ""

# The stack's id. Empty reads `GC_OTLP_USERNAME`, else uses the Prometheus user.
grafana_alloy_otlp_username: ""

# The Loki push URL. Empty reads `GC_LOKI_URL`.
grafana_alloy_loki_url: ""

# The Loki instance id. Empty reads `GC_LOKI_USERNAME`.
grafana_alloy_loki_username: ""

# An HTTP proxy for all that Alloy sends. Scrapes and our loopback checks never use it.
grafana_alloy_proxy_url: ""

# Send OTLP data: what the receiver takes, and what your own components give.
grafana_alloy_otlp_enabled: true

# Run the OTLP receiver. False leaves the sink to your own components.
grafana_alloy_otlp_receiver_enabled: true

# The address of the OTLP gRPC receiver. A deCDN node exports to 127.0.0.1.
grafana_alloy_otlp_grpc_bind: "127.0.0.1"

# The port of the OTLP gRPC receiver. A deCDN node exports to 4317.
grafana_alloy_otlp_grpc_port: 4317

# The address of the OTLP HTTP receiver: on loopback, or in `allow_listeners`.
grafana_alloy_otlp_http_bind: "127.0.0.1"

# The port of the OTLP HTTP receiver.
grafana_alloy_otlp_http_port: 4318

# The address and port of Alloy's admin server: on loopback, or in `allow_listeners`.
grafana_alloy_server_http_addr: "127.0.0.1:12345"

# The `region` label. The `decdn` preset needs it, and falls back to `decdn_region`.
grafana_alloy_region: ""

# The `deployment_environment` label.
grafana_alloy_deployment_environment: "production"

# The `instance` label. Empty means `inventory_hostname`, else the host's own name.
grafana_alloy_instance_id: ""

# The node's `service_name` label. Empty leaves it out.
grafana_alloy_service_name: "decdn-node"

# The `service_namespace` label. Empty leaves it out.
grafana_alloy_service_namespace: "decdn"

# Scrape and send metrics. False turns every scrape of the preset off.
grafana_alloy_metrics_enabled: true

# Scrape decdn-node.
grafana_alloy_node_enabled: true

# The node's `job` label. Empty gives `prometheus.scrape.decdn_node`.
grafana_alloy_node_job: "decdn-node"

# If set, the node.toml whose `otlp_endpoint` we set and take out again. For hosts without the
# node's role.
grafana_alloy_node_config: ""

# How often the node and the other daemons are scraped.
grafana_alloy_scrape_interval: "30s"

# If set, only the node's metrics whose whole name matches are sent, and `up`.
grafana_alloy_node_metrics_keep: ""

# Those whose whole name matches are not sent, whatever keeps them.
grafana_alloy_node_metrics_drop: ""

# Send the machine's metrics.
grafana_alloy_host_metrics_enabled: true

# How often the machine's metrics, and Alloy's own, are scraped.
grafana_alloy_host_scrape_interval: "60s"

# The machine's `job` label. Grafana Cloud's Linux dashboards filter on the default.
grafana_alloy_host_job: "integrations/node_exporter"

# If set, only the machine's metrics whose whole name matches are sent, and `up`.
grafana_alloy_host_metrics_keep: ""

# Those whose whole name matches are not sent, whatever keeps them.
grafana_alloy_host_metrics_drop: ""

# The node_exporter collectors that run. With `preset = "host"`, the default stands for those of
# Grafana's Linux integration.
grafana_alloy_host_collectors:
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

# Collectors that run as well.
grafana_alloy_host_extra_collectors:
  - "systemd"

# Collectors that are taken out of both lists.
grafana_alloy_host_disable_collectors: []

# A directory whose `*.prom` files are sent too. Alloy's account must be able to read them.
grafana_alloy_host_textfile_directory: ""

# Also send the exporter's own Go and process metrics.
grafana_alloy_host_include_exporter_metrics: false

# How long a mount may take to answer.
grafana_alloy_host_mount_timeout: "5s"

# File system types to leave out.
grafana_alloy_host_fs_types_exclude: "^(autofs|binfmt_misc|bpf|cgroup2?|configfs|debugfs|devpts|devtmpfs|fusectl|hugetlbfs\
  |iso9660|mqueue|nsfs|overlay|proc|procfs|pstore|rpc_pipefs|securityfs|selinuxfs|squashfs\
  |sysfs|tmpfs|tracefs)$"

# Mount points to leave out.
grafana_alloy_host_mount_points_exclude: "^/(dev|proc|run/credentials/.+|sys|var/lib/docker/.+)($|/)"

# Network devices to leave out.
grafana_alloy_host_netdev_device_exclude: "^(veth.*|cali.*|docker.*|br-.*|lo|[a-f0-9]{15})$"

# Disks to leave out.
grafana_alloy_host_disk_device_exclude: "^(ram|loop|fd|(h|s|v|xv)d[a-z]|nvme\\d+n\\d+p)\\d+$"

# The units that the `systemd` collector reports.
grafana_alloy_host_systemd_unit_include: "(decdn-node|sponsord|sponsord-onramp|iroh-relay|iroh-dns-server|nginx|alloy|ssh\
  |sshd)\\.service"

# The units that it leaves out.
grafana_alloy_host_systemd_unit_exclude: ".+\\.(automount|device|mount|scope|slice)"

# Send Alloy's own metrics.
grafana_alloy_self_metrics_enabled: true

# Their `job` label.
grafana_alloy_self_job: "integrations/alloy"

# `minimal` sends only those that tell of health and delivery, and what `self_metrics_keep` adds.
grafana_alloy_self_metrics_set: "all"

# If set, only Alloy's metrics whose whole name matches are sent, and `up`.
grafana_alloy_self_metrics_keep: ""

# Those whose whole name matches are not sent, whatever keeps them.
grafana_alloy_self_metrics_drop: ""

# Send logs to Loki: the journal, and what your own components give.
grafana_alloy_logs_enabled: true

# Read the journal. False leaves the sink to your own components.
grafana_alloy_journal_enabled: true

# The journal's `job` label.
grafana_alloy_logs_job: "integrations/node_exporter"

# How far back Alloy reads when it catches up.
grafana_alloy_logs_max_age: "12h"

# The journal's directory. Empty reads /var/log/journal and /run/log/journal.
grafana_alloy_logs_journal_path: ""

# Lines whose whole level matches are dropped. Empty drops none.
grafana_alloy_logs_drop_priority_regex: "debug|trace"

# Lines whose whole unit matches are dropped. Empty drops none, and so does the default with `preset
# = "host"`.
grafana_alloy_logs_drop_unit_regex: "(session-\\d+\\.scope|user@\\d+\\.service|systemd-timesyncd\\.service|cron\\.service\
  |systemd-logind\\.service)"

# What data loses on the host: `secrets`, `urls` for their paths too, or `none`. `preset` is `urls`
# for `decdn`, and else `secrets`.
grafana_alloy_redact: "preset"

# Where unsent data waits: on `disk` in the spool, where it outlasts restarts, or in Alloy's
# `memory`.
grafana_alloy_buffer: "disk"

# The most that the spool's files take, in MiB.
grafana_alloy_buffer_size_mb: 1024

# The port on 127.0.0.1 where the spool takes Alloy's requests.
grafana_alloy_spool_port: 12399

# Send the spool's statistics as metrics.
grafana_alloy_spool_metrics_enabled: true

# The share of traces that is kept, chosen by trace id. `preset` is 0.25 for `decdn`, and else 1.
grafana_alloy_trace_sampling_ratio: "preset"

# The longest wait before an OTLP batch is sent. With the spool, only your own components are
# batched, for 200ms at most.
grafana_alloy_batch_timeout: "3s"

# The number of items that sends a batch at once.
grafana_alloy_batch_send_size: 1024

# The most items in a batch. At least `batch_send_size`.
grafana_alloy_batch_max_size: 2048

# The number of batches that the OTLP exporter holds with `buffer = "memory"`.
grafana_alloy_queue_size: 5000

# The OTLP exporter's first wait before a retry.
grafana_alloy_retry_initial_interval: "5s"

# How long it retries one batch with `buffer = "memory"`. `0s` never gives up.
grafana_alloy_retry_max_elapsed_time: "0s"

# Components of your own, in Alloy's language. They are linted with ours, and may refer to them.
grafana_alloy_extra_config: ""

# The least stable components that your own config may use.
grafana_alloy_stability_level: "generally-available"

# The `team` label of all data. With `cost_centre`, it also sets `environment` from
# `deployment_environment`.
grafana_alloy_team: ""

# The `cost_centre` label of all data.
grafana_alloy_cost_centre: ""

# A fleet profile's drop rules, limits and relabelling, as `cloud render` prints them.
grafana_alloy_profile: {}

# Fleet Management's URL. If set, Alloy registers there and runs the pipelines that match it.
grafana_alloy_fleet_url: ""

# Fleet Management's instance id. The password is `GC_FLEET_TOKEN`, else `GC_API_TOKEN`.
grafana_alloy_fleet_username: ""

# How often Alloy asks Fleet Management for pipelines. At least `10s`.
grafana_alloy_fleet_poll_frequency: "60s"

# Attributes for Fleet's matchers, besides the host's labels.
grafana_alloy_fleet_attributes: {}

# How Alloy logs in at `prom_url`.
grafana_alloy_prom_auth: "basic"

# The password or token for `prom_url`: a name in `secret_files`, else a key of the secret file.
grafana_alloy_prom_secret: "GC_API_TOKEN"

# If set, the `X-Scope-OrgID` for `prom_url`.
grafana_alloy_prom_tenant: ""

# If set, the only certificate authorities that are trusted for `prom_url`.
grafana_alloy_prom_ca_file: ""

# If set, the client certificate for `prom_url`.
grafana_alloy_prom_cert_file: ""

# The key of `prom_cert_file`, root:root 0600.
grafana_alloy_prom_key_file: ""

# Let `prom_url` be plain http.
grafana_alloy_prom_allow_http: false

# How Alloy logs in at `loki_url`.
grafana_alloy_loki_auth: "basic"

# The password or token for `loki_url`: a name in `secret_files`, else a key of the secret file.
grafana_alloy_loki_secret: "GC_API_TOKEN"

# If set, the `X-Scope-OrgID` for `loki_url`.
grafana_alloy_loki_tenant: ""

# If set, the only certificate authorities that are trusted for `loki_url`.
grafana_alloy_loki_ca_file: ""

# If set, the client certificate for `loki_url`.
grafana_alloy_loki_cert_file: ""

# The key of `loki_cert_file`, root:root 0600.
grafana_alloy_loki_key_file: ""

# Let `loki_url` be plain http.
grafana_alloy_loki_allow_http: false

# How Alloy logs in at `otlp_endpoint`.
grafana_alloy_otlp_auth: "basic"

# The password or token for `otlp_endpoint`: a name in `secret_files`, else a key of the secret
# file.
grafana_alloy_otlp_secret: "GC_API_TOKEN"

# If set, the `X-Scope-OrgID` for `otlp_endpoint`.
grafana_alloy_otlp_tenant: ""

# If set, the only certificate authorities that are trusted for `otlp_endpoint`.
grafana_alloy_otlp_ca_file: ""

# If set, the client certificate for `otlp_endpoint`.
grafana_alloy_otlp_cert_file: ""

# The key of `otlp_cert_file`, root:root 0600.
grafana_alloy_otlp_key_file: ""

# Let `otlp_endpoint` be plain http.
grafana_alloy_otlp_allow_http: false

# This host runs sponsord. Scrape it, and label its journal.
grafana_alloy_sponsord_enabled: false

# The `service_name` label of sponsord. Empty leaves it out.
grafana_alloy_sponsord_service_name: "sponsord"

# The `job` label of sponsord.
grafana_alloy_sponsord_job: "sponsord"

# If set, only sponsord's metrics whose whole name matches are sent, and `up`.
grafana_alloy_sponsord_metrics_keep: ""

# Those whose whole name matches are not sent, whatever keeps them.
grafana_alloy_sponsord_metrics_drop: ""

# This host runs sponsord-onramp. Label its journal.
grafana_alloy_sponsord_onramp_enabled: false

# The `service_name` label of sponsord-onramp. Empty leaves it out.
grafana_alloy_sponsord_onramp_service_name: "sponsord-onramp"

# This host runs iroh-relay. Scrape it, and label its journal.
grafana_alloy_iroh_relay_enabled: false

# The `service_name` label of iroh-relay. Empty leaves it out.
grafana_alloy_iroh_relay_service_name: "iroh-relay"

# The `job` label of iroh-relay.
grafana_alloy_iroh_relay_job: "iroh-relay"

# If set, only iroh-relay's metrics whose whole name matches are sent, and `up`.
grafana_alloy_iroh_relay_metrics_keep: ""

# Those whose whole name matches are not sent, whatever keeps them.
grafana_alloy_iroh_relay_metrics_drop: ""

# This host runs iroh-dns-server. Scrape it, and label its journal.
grafana_alloy_iroh_dns_server_enabled: false

# The `service_name` label of iroh-dns-server. Empty leaves it out.
grafana_alloy_iroh_dns_server_service_name: "iroh-dns-server"

# The `job` label of iroh-dns-server.
grafana_alloy_iroh_dns_server_job: "iroh-dns-server"

# If set, only iroh-dns-server's metrics whose whole name matches are sent, and `up`.
grafana_alloy_iroh_dns_server_metrics_keep: ""

# Those whose whole name matches are not sent, whatever keeps them.
grafana_alloy_iroh_dns_server_metrics_drop: ""

# This host runs decdn-gateway. Scrape it, and label its journal.
grafana_alloy_decdn_gateway_enabled: false

# The `service_name` label of decdn-gateway. Empty leaves it out.
grafana_alloy_decdn_gateway_service_name: "decdn-gateway"

# The `job` label of decdn-gateway.
grafana_alloy_decdn_gateway_job: "decdn-gateway"

# If set, only decdn-gateway's metrics whose whole name matches are sent, and `up`.
grafana_alloy_decdn_gateway_metrics_keep: ""

# Those whose whole name matches are not sent, whatever keeps them.
grafana_alloy_decdn_gateway_metrics_drop: ""

# In the `preflight` entry point, also try the credentials at each endpoint.
grafana_alloy_preflight_online: false

# In check mode, also show what the change does to the series and log streams.
grafana_alloy_plan_data: false
