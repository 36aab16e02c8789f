//! Hosts that run Alloy from its package's own unit, each in another way.

use std::collections::BTreeSet;

use test_support::{Backend, Package, TOKEN, TestHost, eventually};

use crate::*;

/// `{name}`, `{loki}`, `{prometheus}` and `{token}` are filled in everywhere.
#[derive(Default)]
struct Case {
    name: &'static str,
    config: &'static str,
    /// A shell script that lays out the rest.
    setup: &'static str,
    /// What Fleet Management serves.
    remote: &'static str,
    /// Shell commands that each log `$line` in one way.
    loggers: &'static [&'static str],
    has_metrics: bool,
}

const TO_FILE: &str = "echo $line >>/var/log/{name}.log";
const TO_JOURNAL: &str = "echo $line | systemd-cat -t app";

const TAIL: &str = r#"loki.source.file "app" {
	targets    = [{__path__ = "/var/log/{name}.log", job = "app"}]
	forward_to = [loki.write.default.receiver]
}
"#;
const WRITE: &str = r#"loki.write "default" {
	endpoint {
		url = "{loki}"
	}
}
"#;
const REMOTE_WRITE: &str = r#"prometheus.remote_write "default" {
	external_labels = {case = "{name}"}

	endpoint {
		url = "{prometheus}"

		queue_config {
			batch_send_deadline = "200ms"
		}
	}
}
"#;

fn as_root() -> Case {
    Case {
        name: "root",
        config: r#"{tail}
local.file "token" {
	filename  = "/etc/alloy/token"
	is_secret = true
}

loki.write "default" {
	endpoint {
		url = "https://loki.test:9445/loki/api/v1/push"

		basic_auth {
			username = "222222"
			password = local.file.token.content
		}
	}
}"#,
        setup: r"install -m 600 /dev/null /var/log/root.log
            printf %s {token} >/etc/alloy/token; chmod 600 /etc/alloy/token
            printf '[Service]\nUser=root\n' >$drop_in",
        loggers: &[TO_FILE],
        ..Case::default()
    }
}

fn with_variables() -> Case {
    Case {
        name: "variables",
        config: r#"{tail}
loki.write "default" {
	external_labels = {env = coalesce(sys.env("STAGE"), "dev"), zone = "z" + sys.env("UNSET")}

	endpoint {
		url       = "{loki}"
		tenant_id = coalesce(sys.env("TENANT"), "fallback")
	}
}"#,
        setup: r#"install -m 640 -g adm /dev/null /var/log/variables.log
            printf 'STAGE="pro duction"\nTENANT=team-a\n' >>/etc/default/alloy
            echo 'CUSTOM_ARGS="--disable-reporting --server.http.listen-addr=0.0.0.0:12346"' >>/etc/default/alloy
            printf 'loki.echo "stale" { }\nloki.source.file "stale" {\ntargets = [{__path__ = "/var/log/variables.log"}]\nforward_to = [loki.write.default.receiver]\n}\n' >/etc/alloy/old.alloy"#,
        loggers: &[TO_FILE],
        ..Case::default()
    }
}

/// It has the shape of what Grafana Cloud's onboarding and its Linux integration write.
fn onboarding() -> Case {
    Case {
        name: "cloud",
        config: r#"remotecfg {
	url            = "https://fleet.test:9446"
	id             = constants.hostname
	poll_frequency = "60s"

	basic_auth {
		username = "333333"
		password = sys.env("GCLOUD_RW_API_KEY")
	}
}

prometheus.remote_write "metrics_service" {
	external_labels = {case = "{name}"}

	endpoint {
		url = "https://prometheus.test:9443/api/prom/push"

		basic_auth {
			username = "111111"
			password = sys.env("GCLOUD_RW_API_KEY")
		}
	}
}

loki.write "grafana_cloud_loki" {
	endpoint {
		url = "https://loki.test:9445/loki/api/v1/push"

		basic_auth {
			username = "222222"
			password = sys.env("GCLOUD_RW_API_KEY")
		}
	}
}

prometheus.exporter.unix "integrations_node_exporter" {
	disable_collectors = ["ipvs", "btrfs", "infiniband", "xfs", "zfs"]

	filesystem {
		fs_types_exclude     = "^(autofs|bpf|cgroup2?|devpts|devtmpfs|hugetlbfs|mqueue|nsfs|proc|sysfs|tmpfs)$"
		mount_points_exclude = "^/(dev|proc|run/credentials/.+|sys|var/lib/docker/.+)($|/)"
	}
}

discovery.relabel "integrations_node_exporter" {
	targets = prometheus.exporter.unix.integrations_node_exporter.targets

	rule {
		target_label = "job"
		replacement  = "integrations/node_exporter"
	}
}

prometheus.scrape "integrations_node_exporter" {
	targets         = discovery.relabel.integrations_node_exporter.output
	forward_to      = [prometheus.remote_write.metrics_service.receiver]
	scrape_interval = "3s"
	scrape_timeout  = "3s"
}

loki.source.journal "integrations_node_exporter" {
	max_age    = "24h"
	labels     = {instance = constants.hostname}
	forward_to = [loki.write.grafana_cloud_loki.receiver]
}

local.file_match "integrations_node_exporter" {
	path_targets = [{__path__ = "/var/log/{syslog,messages,cloud*.log}", instance = constants.hostname}]
}

loki.source.file "integrations_node_exporter" {
	targets    = local.file_match.integrations_node_exporter.targets
	forward_to = [loki.write.grafana_cloud_loki.receiver]
}"#,
        setup: r"install -m 640 -g adm /dev/null /var/log/cloud.log
            printf '[Service]\nEnvironment=GCLOUD_RW_API_KEY={token}\n' >$drop_in",
        remote: "// Nothing matches this collector.",
        loggers: &[TO_FILE, TO_JOURNAL],
        has_metrics: true,
    }
}

fn by_fleet() -> Case {
    Case {
        name: "fleet",
        config: r#"remotecfg {
	url = "https://fleet.test:9446"

	basic_auth {
		username = "333333"
		password = "{token}"
	}
}"#,
        remote: r#"declare "pipeline" {
{write}{remote_write}
loki.source.journal "all" {
	labels     = {host = sys.env("HOSTNAME")}
	forward_to = [loki.write.default.receiver]
}

prometheus.exporter.unix "node" {
	set_collectors = ["timex", "netdev", "arp", "loadavg"]
}

prometheus.scrape "node" {
	targets         = prometheus.exporter.unix.node.targets
	forward_to      = [prometheus.remote_write.default.receiver]
	scrape_interval = "2s"
	scrape_timeout  = "2s"
}
}

pipeline "default" { }"#,
        loggers: &[TO_JOURNAL],
        has_metrics: true,
        ..Case::default()
    }
}

fn with_module() -> Case {
    Case {
        name: "module",
        config: r#"{write}
import.file "tails" {
	filename = "/etc/alloy/modules/tails.alloy"
}

tails.file "app" {
	to = [loki.write.default.receiver]
}"#,
        setup: r#"touch /var/log/module.log; mkdir /etc/alloy/modules
            printf 'declare "file" {\nargument "to" { }\nloki.source.file "a" {\ntargets = [{__path__ = "/var/log/module.log"}]\nforward_to = argument.to.value\n}\n}\n' >/etc/alloy/modules/tails.alloy"#,
        loggers: &[TO_FILE],
        ..Case::default()
    }
}

fn as_directory() -> Case {
    Case {
        name: "directory",
        config: r#"{remote_write}
prometheus.scrape "app" {
	targets         = [{__address__ = "127.0.0.1:19101"}]
	forward_to      = [prometheus.remote_write.default.receiver]
	scrape_interval = "1s"
	scrape_timeout  = "1s"

	clustering {
		enabled = true
	}
}"#,
        setup: r#"touch /var/log/directory.log; cat >/etc/alloy/logs.alloy <<'END'
{tail}{write}
END
            echo CONFIG_FILE=/etc/alloy >>/etc/default/alloy
            echo 'CUSTOM_ARGS="--disable-reporting --stability.level public-preview --cluster.enabled --cluster.advertise-address=127.0.0.1:12345"' >>/etc/default/alloy"#,
        loggers: &[TO_FILE],
        has_metrics: true,
        ..Case::default()
    }
}

fn as_another_user() -> Case {
    Case {
        name: "user",
        config: "{tail}{write}",
        setup: r"useradd --system telemetry; groupadd --system shop
            install -m 640 -g shop /dev/null /var/log/user.log
            install -d -o telemetry /opt/telemetry; cp /etc/alloy/config.alloy /opt/telemetry/main.river
            printf '[Service]\nUser=telemetry\nSupplementaryGroups=shop\nWorkingDirectory=/opt/telemetry\nExecStart=\nExecStart=/usr/bin/alloy run --disable-reporting main.river\n' >$drop_in",
        loggers: &[TO_FILE],
        ..Case::default()
    }
}

/// A receiver takes nothing while Alloy restarts, so its sender tries again.
fn with_receiver() -> Case {
    Case {
        name: "receiver",
        config: r#"{write}
loki.source.api "push" {
	labels     = {via = "api"}
	forward_to = [loki.write.default.receiver]

	http {
		listen_port = 3500
	}
}"#,
        loggers: &[
            r#"until curl -sf -H 'Content-Type: text/plain' -d $line 127.0.0.1:3500/loki/api/v1/raw; do sleep 0.2; done"#,
        ],
        ..Case::default()
    }
}

fn in_hidden_directories() -> Case {
    Case {
        name: "hidden",
        config: r#"{write}
loki.source.file "app" {
	targets    = [{__path__ = "/home/shop/logs/app.log"}, {__path__ = "/tmp/shop/app.log"}]
	forward_to = [loki.write.default.receiver]
}"#,
        setup: "mkdir -p /home/shop/logs /tmp/shop; touch /home/shop/logs/app.log /tmp/shop/app.log",
        loggers: &["echo $line >>/home/shop/logs/app.log", "echo $line >>/tmp/shop/app.log"],
        ..Case::default()
    }
}

fn on_promtails_file() -> Case {
    Case {
        name: "format",
        config: "",
        setup: r#"touch /var/log/format.log; cat >/etc/alloy/promtail.yml <<'END'
clients: [{url: "{loki}", tenant_id: old}]
positions: {filename: /tmp/positions.yaml}
scrape_configs:
  - job_name: app
    static_configs: [{targets: [localhost], labels: {job: app, __path__: /var/log/format.log}}]
END
            echo CONFIG_FILE=/etc/alloy/promtail.yml >>/etc/default/alloy
            echo 'CUSTOM_ARGS="--disable-reporting --config.format=promtail"' >>/etc/default/alloy"#,
        loggers: &[TO_FILE],
        ..Case::default()
    }
}

impl Case {
    fn filled(&self, text: &str) -> String {
        let parts = [("{tail}", TAIL), ("{write}", WRITE), ("{remote_write}", REMOTE_WRITE)];
        let values = [
            ("{name}", self.name),
            ("{loki}", LOKI),
            ("{prometheus}", PROMETHEUS),
            ("{token}", TOKEN),
        ];
        parts
            .iter()
            .chain(&values)
            .fold(text.to_owned(), |text, (mark, part)| text.replace(mark, part))
    }

    fn start(&self, host: &TestHost, backend: &Backend) {
        host.run(
            "systemctl stop alloy; rm -rf /srv/alloy /etc/alloy/* /var/lib/alloy/data/* /etc/systemd/system/alloy.service.d
             printf 'CONFIG_FILE=/etc/alloy/config.alloy\nCUSTOM_ARGS=--disable-reporting\n' >/etc/default/alloy
             mkdir /etc/systemd/system/alloy.service.d",
        );
        host.write("/etc/alloy/config.alloy", self.filled(self.config), 0o644);
        backend.serve_from_fleet(&self.filled(self.remote));
        let drop_in = "drop_in=/etc/systemd/system/alloy.service.d/override.conf";
        host.run(&format!(
            "{drop_in}\n{}\nsystemctl daemon-reload; systemctl -q enable --now alloy",
            self.filled(self.setup)
        ));
    }

    /// A script that logs one line in each way, whose text starts with `$1`.
    fn logger(&self) -> String {
        let logs =
            |(way, logger): (usize, &&str)| format!("line=$1-way{way}; {}\n", self.filled(logger));
        self.loggers.iter().enumerate().map(logs).collect()
    }

    fn log_and_wait(&self, host: &TestHost, backend: &Backend, stage: &str) {
        let prefix = format!("{}-{stage}", self.name);
        host.run(&format!("sh /opt/test/share/log {prefix}"));
        eventually(&prefix, || {
            (arrived(backend, &prefix).len() == self.loggers.len()).then_some(())
        });
    }

    /// Alloy may end before a remote pipeline has saved its position, which it does every 10 s.
    fn await_remote_positions(&self, host: &TestHost) {
        if self.remote.contains("loki.source") {
            host.run("touch /opt/test/share/sent");
            host.wait_until(
                "find /var/lib/alloy/data -name positions.yml -newer /opt/test/share/sent | grep .",
            );
        }
    }

    fn series(&self, backend: &Backend, since: f64) -> BTreeSet<Labels> {
        if self.has_metrics {
            scraped_since(backend, &format!("{{case='{}'}}", self.name), since)
        } else {
            BTreeSet::new()
        }
    }

    fn check(&self, host: &TestHost, backend: &Backend) {
        let name = self.name;
        // Each as its port, user, tenant and path.
        let pushes = |from: usize| {
            let requests = backend.requests().into_iter().skip(from);
            BTreeSet::from_iter(requests.filter(|it| it.contains(" 204 ") && it.ends_with("/push")))
        };
        self.start(host, backend);
        let first_request = backend.requests().len();
        host.write("/opt/test/share/log", self.logger(), 0o644);
        self.log_and_wait(host, backend, "before");
        let series = self.series(backend, now());
        let (old_pushes, untouched) = (pushes(first_request), host.snapshot());

        let written = init(host, &[]).ok();
        host.snapshot().without("/srv/").assert_same(&untouched);
        assert_eq!(host.try_run(&format!("grep -rl {TOKEN} /srv/alloy/config")).stdout, "");
        self.log_and_wait(host, backend, "between");
        self.await_remote_positions(host);
        let applied = apply(host);
        assert_eq!(applied.exit, 0, "{name}: {applied:?}\n{}", host.read(SPEC));
        let (since, first_request) = (now(), backend.requests().len());
        self.log_and_wait(host, backend, "after");

        assert!(!written.printed.contains(TOKEN) && !applied.printed.contains(TOKEN));
        assert_same_series(name, &series, &self.series(backend, since));
        assert_eq!(pushes(first_request), old_pushes, "{name}");
        assert_ne!(host.service("User"), "root");
        assert_eq!(host.run("stat -c %a /etc/alloy"), "750");
        assert_eq!(apply(host).ok().changes(), [""; 0], "{name}");
        // Positions that could not be saved would show now.
        self.await_remote_positions(host);
        host.run("systemctl restart alloy");
        self.log_and_wait(host, backend, "restarted");
        let lines = arrived(backend, &format!("{name}-"));
        assert_eq!(lines.len(), 4 * self.loggers.len(), "{lines:#?}");
        for (line, arrivals) in &lines {
            let way = line.rsplit('-').next().unwrap();
            assert_eq!(arrivals[..], lines[&format!("{name}-before-{way}")][..1], "{line}");
        }

        tear_down(host);
        self.log_and_wait(host, backend, "back");
        let state = "/opt/telemetry/data-alloy";
        host.snapshot()
            .without("/srv/")
            .without("/tmp/shop")
            .without("/home/shop")
            .without(state)
            .assert_same(&untouched.without("/tmp/shop").without("/home/shop").without(state));
        println!(
            "{name}: {} series, {} lines and {} ways to the backend are the same",
            series.len(),
            lines.len(),
            old_pushes.len()
        );
    }
}

fn check_all(cases: &[Case]) {
    let host = TestHost::boot();
    let backend = Backend::start(&host);
    backend.expose("shop_orders_total{region=\"eu\"} 7\n");
    host.install_by_hand(Package::pinned());
    for case in cases {
        case.check(&host, &backend);
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_alloy_that_ran_as_root_or_on_variables_goes_on_as_it_was() {
    check_all(&[as_root(), with_variables()]);
}

#[test]
#[ignore = "takes minutes: run scripts/test --part moving-in"]
fn alloys_with_metrics_go_on_as_they_were() {
    check_all(&[by_fleet(), as_directory(), onboarding()]);
}

#[test]
#[ignore = "takes minutes: run scripts/test --part moving-in"]
fn alloys_with_unusual_layouts_go_on_as_they_were() {
    check_all(&[
        with_module(),
        with_receiver(),
        in_hidden_directories(),
        on_promtails_file(),
        as_another_user(),
    ]);
}
