//! Every key of the spec, with its type, default and meaning.
//!
//! The JSON Schema, the role's defaults and the reference page all come from here.

use std::collections::BTreeMap;

use alloy_host_baseline::Rules;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::backend::{self, Backend};
use super::daemons::{self, Daemon};
use super::reader::KeyReader;
use super::value::*;

pub const PREFIX: &str = "grafana_alloy_";

#[derive(Debug)]
pub struct Key {
    pub name: String,
    /// Its name in an inventory.
    pub variable: String,
    pub default: Json,
    pub about: String,
    pub schema: fn() -> Json,
    pub scope: Scope,
    /// Its value is never shown or stored.
    pub is_secret: bool,
}

/// What can't be done while a key is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Install,
    /// The host's gates too: they would check a default that nobody asked for.
    Host,
    /// All else too. Teardown waits on no other key.
    Teardown,
}

impl Key {
    pub fn new<T: Value>(name: &str, default: Json, about: &str) -> Self {
        let (name, about) = (name.to_owned(), about.trim().to_owned());
        Self {
            variable: format!("{PREFIX}{name}"),
            name,
            default,
            about,
            schema: T::schema,
            scope: Scope::Install,
            is_secret: T::IS_SECRET,
        }
    }

    /// For a variable that is not the role's own.
    pub fn variable(self, variable: &str) -> Self {
        Self { variable: variable.to_owned(), ..self }
    }

    pub(super) fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }
}

macro_rules! spec {
    ($($(#[doc = $about:literal])+ $name:ident $(($variable:literal))?: $type:ty = $default:tt $(, $scope:ident)?;)*) => {
        /// What the operator asks for.
        #[derive(Clone, Debug, Serialize)]
        pub struct Spec {
            $(pub $name: $type,)*
            /// Those that are on.
            pub daemons: Vec<Daemon>,
            /// In the order of `Sink::ALL`.
            pub backends: [Backend; 3],
            pub has_own_config: bool,
        }

        impl Spec {
            pub(super) fn read(reader: &mut KeyReader) -> Option<Self> {
                Some(Self {
                    $($name: reader.get(stringify!($name))?,)*
                    daemons: daemons::read(reader)?,
                    backends: backend::read(reader)?,
                    has_own_config: reader.has_kept_files(),
                })
            }
        }

        fn table() -> Vec<Key> {
            vec![$(
                Key::new::<$type>(stringify!($name), json!($default), concat!($($about),+))
                    $(.variable($variable))?
                    $(.scope(Scope::$scope))?
            ),*]
        }
    };
}

pub fn all() -> &'static [Key] {
    static KEYS: std::sync::OnceLock<Vec<Key>> = std::sync::OnceLock::new();
    KEYS.get_or_init(|| table().into_iter().chain(backend::keys()).chain(daemons::keys()).collect())
}

/// By either spelling.
pub fn find(name: &str) -> Option<&'static Key> {
    all().iter().find(|key| key.name == name || key.variable == name)
}

spec! {
    /// Install Alloy and keep it right; false takes it off again.
    enabled("decdn_grafana_cloud_enabled"): bool = false, Teardown;
    /// Take over an Alloy that is not ours, in the run that turns this on. Its files are saved, and teardown puts them back.
    adopt: bool = false, Host;
    /// The services of older agents, such as `promtail.service`. They are stopped and disabled as Alloy starts, and teardown brings them back.
    replaces: Vec<ServiceName> = [], Host;
    /// Positions files of Promtail or Grafana Agent, or another Alloy's storage. A source with no position of its own starts from these.
    positions_from: Vec<PlainPath> = [], Host;
    /// The ports of PostgreSQL servers on this host. In each, `user` gets a role with only `pg_monitor`, which teardown drops.
    postgres_ports: Vec<Port> = [], Host;
    /// False installs and enables Alloy, and never starts it: for baking an image.
    start: bool = true, Host;

    /// Our pipelines: those of a deCDN node, those of any Linux `host`, or `none`.
    preset: Preset = "decdn", Host;
    /// Your own config: a file or a directory on the host. It is copied into `config_dir` as it is.
    config_source: Option<SourcePath> = "", Host;
    /// The same inline: texts by their paths below `config_dir`.
    config_files: ConfigFiles = {}, Host;
    /// Files of `alloy-host test` on the host, or directories of them. A new config or a new Alloy must pass them before it goes live.
    config_tests: Vec<SourcePath> = [], Host;
    /// The only addresses that may be off loopback, such as `0.0.0.0:514`. Port 0 is one that the kernel picks.
    allow_listeners: Vec<AllowedListener> = [], Host;
    /// Variables for Alloy. One that looks like a secret goes into a file that only root reads, and not into the unit.
    environment: Environment = {}, Host;
    /// Paths that Alloy may read though its sandbox hides them, as it does /home and /tmp.
    read_paths: Vec<PlainPath> = [], Host;
    /// Paths besides `state_dir` that Alloy may write to.
    write_paths: Vec<PlainPath> = [], Host;
    /// What the sandbox lets through: `all-files`, other users' `processes`, `ebpf`. Each comes close to root.
    sandbox_allow: Vec<Grant> = [], Host;
    /// Further flags of `alloy run`, each as `--name` or `--name=value`.
    extra_args: Vec<Flag> = [], Host;
    /// Flags as one text, as `CUSTOM_ARGS` has them in the package's env file. Each sets its own key, or else goes into `extra_args`.
    custom_args: FlagText = "", Host;

    /// `release` downloads the pinned package, `deb` installs `deb_path`, `rpm` installs `rpm_path`, `manual` copies `manual_bin_src` to `bin`.
    install_method: InstallMethod = "release", Host;
    /// The version of Alloy. `manual` does not check it.
    version: Version = "1.19.2", Host;
    /// The package's digest, by `amd64` and `arm64`, or by `amd64.rpm` and the like. Those of some versions are built in.
    sha256: Digests = {
        "amd64": "9872732d43c6d14996e1ad5a075086a93381ea6375c8c756820da68b85422eea",
        "arm64": "04dcc80ae4fe75832bfb9d3f376753210c635f1c0a9e851f3cded9ab20dc2b7d"
    }, Host;
    /// Where releases are: `/v<version>/alloy-<version>-1.<arch>.deb` or `.rpm` is added to it.
    release_base: ReleaseBase = "https://github.com/grafana/alloy/releases/download";
    /// The longest that a download may take, retries included.
    download_timeout: GoDuration = "15m";
    /// The package that `deb` installs: a path on the host, or for the role on the control machine.
    deb_path: Option<SourcePath> = "", Host;
    /// The same for `rpm`.
    rpm_path: Option<SourcePath> = "", Host;
    /// The binary that `manual` installs: a path on the host, or for the role on the control machine.
    manual_bin_src: Option<SourcePath> = "", Host;
    /// If set, the digest that `manual_bin_src` must have. The source may then go once it is installed.
    manual_bin_sha256: Option<Sha256> = "", Host;
    /// Where `manual` puts the binary. A package's is /usr/bin/alloy.
    bin: PlainPath = "/usr/local/bin/alloy", Host;

    /// The account that Alloy runs as. It is created if it is absent.
    user: Account = "alloy", Teardown;
    /// That account's group.
    group: Account = "alloy", Teardown;
    /// Further groups of the service, which must exist: `docker`, say.
    extra_groups: Vec<Account> = [];
    /// The config's directory, below /etc.
    config_dir: ConfigDir = "/etc/alloy", Teardown;
    /// The config, directly in `config_dir`.
    config_file: PlainPath = "/etc/alloy/config.alloy", Teardown;
    /// Alloy's home and its position in the journal, below /var/lib.
    state_dir: StateDir = "/var/lib/alloy", Teardown;
    /// systemd's `MemoryMax`, such as `512M`. Empty sets no limit.
    memory_max: Option<MemorySize> = "";
    /// Seconds that systemd gives Alloy to stop. Our runs give it 10 if it can't deliver, and at teardown.
    stop_timeout_sec: Whole<1, 86400> = 90;
    /// The longest wait for a started Alloy to be ready and healthy. It starts anew while Alloy reads its WAL.
    start_timeout: GoDuration = "60s";
    /// How long a new Alloy must stay healthy before the run succeeds. If you set it, every change waits so long.
    settle_time: GoDuration<true> = "8s";
    /// Let this one run stop data that was arriving, as when a service is about to move. It is never stored.
    allow_data_stop: bool = false;
    /// Succeed only once every source works and the backend has acknowledged each signal that has data.
    require_delivery: bool = false;
    /// The longest wait for that. It must allow for one scrape.
    delivery_timeout: GoDuration = "2m";
    /// The longest wait for another run to end, and for the package manager's lock.
    lock_timeout: GoDuration<true> = "120s";

    /// The unit's `EnvironmentFile`, directly in /etc, root:root 0600.
    secret_file: PlainPath = "/etc/grafana-alloy.env", Teardown;
    /// If set, the secret file is written with this token alone, so every URL and user must be a key.
    api_token: Option<ApiToken> = "", Host;
    /// If set, the secret file is written with these variables, as it is with `api_token`.
    secret_env: SecretEnvironment = {}, Host;
    /// Files by name, root:root 0600. Alloy finds each as /run/credentials/alloy.service/NAME.
    secret_files: BTreeMap<String, PlainPath> = {}, Host;
    /// The record of who wrote the secret file. It is always `secret_file` plus `.sha256`.
    env_checksum_file: PlainPath = "/etc/grafana-alloy.env.sha256", Host;
    /// Let `api_token` or `secret_env` replace a secret file that it did not write. A copy is saved.
    overwrite_host_file: bool = false, Host;
    /// This host's enrolment from `cloud enroll`, root:root 0600. The secret file is then filled from the store.
    credentials_file: Option<PlainPath> = "", Host;
    /// If set, a timer runs `credentials pull` this often.
    credentials_pull_interval: Option<GoDuration> = "";
    /// The remote-write URL. Empty reads `GC_PROM_REMOTE_WRITE_URL` from the secret file.
    prom_url: Option<HttpUrl> = "", Host;
    /// The Prometheus instance id. Empty reads `GC_PROM_USERNAME`.
    prom_username: Option<Id> = "", Host;
    /// The OTLP gateway's URL. Empty reads `GC_OTLP_ENDPOINT`.
    otlp_endpoint: Option<HttpUrl> = "", Host;
    /// The stack's id. Empty reads `GC_OTLP_USERNAME`, else uses the Prometheus user.
    otlp_username: Option<Id> = "", Host;
    /// The Loki push URL. Empty reads `GC_LOKI_URL`.
    loki_url: Option<HttpUrl> = "", Host;
    /// The Loki instance id. Empty reads `GC_LOKI_USERNAME`.
    loki_username: Option<Id> = "", Host;
    /// An HTTP proxy for all that Alloy sends. Scrapes and our loopback checks never use it.
    proxy_url: Option<ProxyUrl> = "";

    /// Send OTLP data: what the receiver takes, and what your own components give.
    otlp_enabled: bool = true, Host;
    /// Run the OTLP receiver. False leaves the sink to your own components.
    otlp_receiver_enabled: bool = true, Host;
    /// The address of the OTLP gRPC receiver. A deCDN node exports to 127.0.0.1.
    otlp_grpc_bind: BindIp = "127.0.0.1";
    /// The port of the OTLP gRPC receiver. A deCDN node exports to 4317.
    otlp_grpc_port: Port = 4317;
    /// The address of the OTLP HTTP receiver: on loopback, or in `allow_listeners`.
    otlp_http_bind: BindIp = "127.0.0.1";
    /// The port of the OTLP HTTP receiver.
    otlp_http_port: Port = 4318;
    /// The address and port of Alloy's admin server: on loopback, or in `allow_listeners`.
    server_http_addr: BindAddr = "127.0.0.1:12345";

    /// The `region` label. The `decdn` preset needs it, and falls back to `decdn_region`.
    region: Option<Label> = "";
    /// The node's region.
    decdn_region("decdn_region"): String = "";
    /// The `deployment_environment` label.
    deployment_environment: Label = "production";
    /// The `instance` label. Empty means `inventory_hostname`, else the host's own name.
    instance_id: Option<Label> = "";
    /// The host's name in the inventory.
    inventory_hostname("inventory_hostname"): String = "";
    /// The node's `service_name` label. Empty leaves it out.
    service_name: Option<Label> = "decdn-node";
    /// The `service_namespace` label. Empty leaves it out.
    service_namespace: Option<Label> = "decdn";

    /// Scrape and send metrics. False turns every scrape of the preset off.
    metrics_enabled: bool = true, Host;
    /// Scrape decdn-node.
    node_enabled: bool = true;
    /// The node's `job` label. Empty gives `prometheus.scrape.decdn_node`.
    node_job: Option<Label> = "decdn-node";
    /// The address that the node's metrics are bound to.
    decdn_metrics_bind("decdn_metrics_bind"): ScrapeIp = "127.0.0.1";
    /// The port of the node's metrics.
    metrics_port("decdn_metrics_port"): Port = 9090;
    /// Where the node sends traces. It must be empty, or our receiver.
    node_otlp_endpoint("decdn_otlp_endpoint"): String = "";
    /// If set, the node.toml whose `otlp_endpoint` we set and take out again. For hosts without the node's role.
    node_config: Option<PlainPath> = "";
    /// How often the node and the other daemons are scraped.
    scrape_interval: GoDuration = "30s";
    /// If set, only the node's metrics whose whole name matches are sent, and `up`.
    node_metrics_keep: Pattern = "";
    /// Those whose whole name matches are not sent, whatever keeps them.
    node_metrics_drop: Pattern = "";

    /// Send the machine's metrics.
    host_metrics_enabled: bool = true;
    /// How often the machine's metrics, and Alloy's own, are scraped.
    host_scrape_interval: GoDuration = "60s";
    /// The machine's `job` label. Grafana Cloud's Linux dashboards filter on the default.
    host_job: Label = "integrations/node_exporter";
    /// If set, only the machine's metrics whose whole name matches are sent, and `up`.
    host_metrics_keep: Pattern = "";
    /// Those whose whole name matches are not sent, whatever keeps them.
    host_metrics_drop: Pattern = "";
    /// The node_exporter collectors that run. With `preset = "host"`, the default stands for those of Grafana's Linux integration.
    host_collectors: Vec<Collector> = [
        "cpu", "diskstats", "filefd", "filesystem", "loadavg", "meminfo", "netdev", "os",
        "pressure", "stat", "time", "uname", "vmstat"
    ];
    /// Collectors that run as well.
    host_extra_collectors: Vec<Collector> = ["systemd"];
    /// Collectors that are taken out of both lists.
    host_disable_collectors: Vec<Collector> = [];
    /// A directory whose `*.prom` files are sent too. Alloy's account must be able to read them.
    host_textfile_directory: Option<PlainPath> = "";
    /// Also send the exporter's own Go and process metrics.
    host_include_exporter_metrics: bool = false;
    /// How long a mount may take to answer.
    host_mount_timeout: GoDuration = "5s";
    /// File system types to leave out.
    host_fs_types_exclude: Pattern = "^(autofs|binfmt_misc|bpf|cgroup2?|configfs|debugfs|devpts|devtmpfs|fusectl|hugetlbfs|iso9660|mqueue|nsfs|overlay|proc|procfs|pstore|rpc_pipefs|securityfs|selinuxfs|squashfs|sysfs|tmpfs|tracefs)$";
    /// Mount points to leave out.
    host_mount_points_exclude: Pattern = "^/(dev|proc|run/credentials/.+|sys|var/lib/docker/.+)($|/)";
    /// Network devices to leave out.
    host_netdev_device_exclude: Pattern = "^(veth.*|cali.*|docker.*|br-.*|lo|[a-f0-9]{15})$";
    /// Disks to leave out.
    host_disk_device_exclude: Pattern = r"^(ram|loop|fd|(h|s|v|xv)d[a-z]|nvme\d+n\d+p)\d+$";
    /// The units that the `systemd` collector reports.
    host_systemd_unit_include: Pattern = r"(decdn-node|sponsord|sponsord-onramp|iroh-relay|iroh-dns-server|nginx|alloy|ssh|sshd)\.service";
    /// The units that it leaves out.
    host_systemd_unit_exclude: Pattern = r".+\.(automount|device|mount|scope|slice)";

    /// Send Alloy's own metrics.
    self_metrics_enabled: bool = true;
    /// Their `job` label.
    self_job: Label = "integrations/alloy";
    /// `minimal` sends only those that tell of health and delivery, and what `self_metrics_keep` adds.
    self_metrics_set: MetricSet = "all";
    /// If set, only Alloy's metrics whose whole name matches are sent, and `up`.
    self_metrics_keep: Pattern = "";
    /// Those whose whole name matches are not sent, whatever keeps them.
    self_metrics_drop: Pattern = "";

    /// Send logs to Loki: the journal, and what your own components give.
    logs_enabled: bool = true, Host;
    /// Read the journal. False leaves the sink to your own components.
    journal_enabled: bool = true, Host;
    /// The journal's `job` label.
    logs_job: Label = "integrations/node_exporter";
    /// How far back Alloy reads when it catches up.
    logs_max_age: GoDuration = "12h";
    /// The journal's directory. Empty reads /var/log/journal and /run/log/journal.
    logs_journal_path: Option<PlainPath> = "";
    /// Lines whose whole level matches are dropped. Empty drops none.
    logs_drop_priority_regex: Pattern = "debug|trace";
    /// Lines whose whole unit matches are dropped. Empty drops none, and so does the default with `preset = "host"`.
    logs_drop_unit_regex: Pattern = r"(session-\d+\.scope|user@\d+\.service|systemd-timesyncd\.service|cron\.service|systemd-logind\.service)";

    /// What data loses on the host: `secrets`, `urls` for their paths too, or `none`. `preset` is `urls` for `decdn`, and else `secrets`.
    redact: OrPreset<Redact> = "preset";

    /// Where unsent data waits: on `disk` in the spool, where it outlasts restarts, or in Alloy's `memory`.
    buffer: Buffer = "disk", Host;
    /// The most that the spool's files take, in MiB.
    buffer_size_mb: Whole<16, 1048576> = 1024;
    /// The port on 127.0.0.1 where the spool takes Alloy's requests.
    spool_port: Port = 12399, Host;
    /// Send the spool's statistics as metrics.
    spool_metrics_enabled: bool = true;

    /// The share of traces that is kept, chosen by trace id. `preset` is 0.25 for `decdn`, and else 1.
    trace_sampling_ratio: OrPreset<Ratio> = "preset";
    /// The longest wait before an OTLP batch is sent. With the spool, only your own components are batched, for 200ms at most.
    batch_timeout: GoDuration = "3s";
    /// The number of items that sends a batch at once.
    batch_send_size: Count = 1024;
    /// The most items in a batch. At least `batch_send_size`.
    batch_max_size: Count = 2048;
    /// The number of batches that the OTLP exporter holds with `buffer = "memory"`.
    queue_size: Count = 5000;
    /// The OTLP exporter's first wait before a retry.
    retry_initial_interval: GoDuration = "5s";
    /// How long it retries one batch with `buffer = "memory"`. `0s` never gives up.
    retry_max_elapsed_time: GoDuration<true> = "0s";

    /// Components of your own, in Alloy's language. They are linted with ours, and may refer to them.
    extra_config: AlloyText = "";
    /// The least stable components that your own config may use.
    stability_level: Stability = "generally-available";

    /// The `team` label of all data. With `cost_centre`, it also sets `environment` from `deployment_environment`.
    team: Option<Label> = "";
    /// The `cost_centre` label of all data.
    cost_centre: Option<Label> = "";
    /// A fleet profile's drop rules, limits and relabelling, as `cloud render` prints them.
    profile: Rules = {};
    /// Fleet Management's URL. If set, Alloy registers there and runs the pipelines that match it.
    fleet_url: Option<HttpsUrl> = "";
    /// Fleet Management's instance id. The password is `GC_FLEET_TOKEN`, else `GC_API_TOKEN`.
    fleet_username: Option<Id> = "";
    /// How often Alloy asks Fleet Management for pipelines. At least `10s`.
    fleet_poll_frequency: GoDuration = "60s";
    /// Attributes for Fleet's matchers, besides the host's labels.
    fleet_attributes: BTreeMap<String, String> = {};
}
