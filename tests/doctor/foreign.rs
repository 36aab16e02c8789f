//! `doctor` on an Alloy that we did not install.

use crate::mock::{Identity, Mock, refusal, reply};
use crate::scene::*;
use crate::support::{Package, SECRET_FILE, TOKEN, TestHost};

const CONFIG: &str = r#"
local.file "token" {
	filename  = "/etc/alloy/token"
	is_secret = true
}

declare "ship" {
	argument "url" { }

	argument "token" { }

	prometheus.remote_write "out" {
		endpoint {
			url          = argument.url.value + "/push"
			bearer_token = argument.token.value
			headers      = {"X-Scope-OrgID" = "team"}
		}
	}

	export "receiver" {
		value = prometheus.remote_write.out.receiver
	}
}

ship "main" {
	url   = sys.env("MIMIR")
	token = local.file.token.content
}

prometheus.scrape "app" {
	targets         = [{"__address__" = "localhost:8080"}]
	forward_to      = [ship.main.receiver]
	scrape_interval = "1000h"
}
"#;

fn wait_until_ready(host: &TestHost, port: u16) {
    host.wait_until(&format!("curl -f 127.0.0.1:{port}/-/ready"));
}

/// Grafana's package, with its own unit.
fn install_package(host: &TestHost, config: &str) {
    host.run(&format!("dpkg -i {}", Package::pinned().deb_on_host));
    host.write("/etc/alloy/config.alloy", config, 0o644);
    host.write("/etc/alloy/token", TOKEN, 0o644);
    let variables = "CONFIG_FILE=/etc/alloy/config.alloy\nMIMIR=https://prometheus.test:9443\n\
                     CUSTOM_ARGS=\"--disable-reporting --server.http.listen-addr 127.0.0.1:23456\"\n";
    host.write("/etc/default/alloy", variables, 0o600);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_packages_own_unit_is_found_running_or_stopped() {
    let Scene { host, prometheus, .. } = &Scene::new();
    let _app = Mock::http(host, 8080, reply(200, "a 1\nb 2\n"));
    assert_error(&doctor(host, &[]), "alloy-down", "no Alloy runs");
    install_package(host, CONFIG);

    let stopped = doctor(host, &[]);
    assert_error(&stopped, "alloy-down", "is stopped");
    assert_eq!(link(&stopped, "metrics", "credentials")["state"], "ok");

    host.run("systemctl start alloy");
    wait_until_ready(host, 23456);
    let report = doctor(host, &[]).ok();
    assert_eq!(report.json["series"]["sources"][0]["series"], 2);
    let subject = &link(&report, "metrics", "credentials")["subject"];
    assert_eq!(subject, "ship.main/prometheus.remote_write.out");
    let request = prometheus.requests().pop().unwrap();
    assert_eq!(request.line, "POST /push");
    assert_eq!(request.header("authorization"), Some(&*format!("Bearer {TOKEN}")));
    assert_eq!(request.header("x-scope-orgid"), Some("team"));

    // Alloy does not trim a file either.
    host.write("/etc/alloy/token", format!("{TOKEN}\n"), 0o644);
    assert_error(&doctor(host, &[]), "credentials-rejected", "line break");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_file_that_alloy_may_not_read_is_not_read_for_it() {
    let Scene { host, prometheus, .. } = &Scene::new();
    let _app = Mock::http(host, 8080, reply(200, "a 1\n"));
    install_package(host, CONFIG);
    host.run("systemctl start alloy");
    wait_until_ready(host, 23456);
    host.run("chmod 600 /etc/alloy/token");
    host.wait_until("! curl -f http://127.0.0.1:23456/-/healthy");

    let report = doctor(host, &[]);

    assert_error(&report, "unhealthy", "local.file.token");
    assert_eq!(link(&report, "metrics", "credentials")["state"], "unchecked");
    assert_eq!(link(&report, "metrics", "tls")["state"], "ok");
    assert_eq!(prometheus.requests()[0].header("authorization"), None);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn one_run_by_hand_is_examined_by_its_flags() {
    let Scene { host, loki, .. } = &Scene::new();
    let identity = Identity::self_signed("loki.test", 2000..2999);
    host.write("/srv/ca.pem", &identity.0, 0o644);
    loki.present(Some(identity));
    host.write("/srv/token", format!("{TOKEN}\n"), 0o644);
    let source = "loki.source.journal \"all\" {\n\tforward_to = [loki.write.out.receiver]\n}\n";
    let sink = r#"loki.write "out" {
	endpoint {
		url = sys.env("GC_LOKI_URL")

		basic_auth {
			username      = sys.env("GC_LOKI_USERNAME")
			password_file = "/srv/token"
		}

		tls_config {
			ca_file = "/srv/ca.pem"
		}
	}
}
"#;
    host.write("/srv/alloy/source.alloy", source, 0o644);
    host.write("/srv/alloy/sink.alloy", sink.replace('\n', "\r\n"), 0o644);
    // Under this name it is not found, as one in a container is not.
    host.run(&format!("ln -s {} /srv/agent", Package::pinned().binary_on_host));
    host.run(&format!(
        "systemd-run -p EnvironmentFile={SECRET_FILE} /srv/agent run /srv/alloy --disable-reporting \
         --server.http.listen-addr=127.0.0.1:23456 --storage.path=/tmp/data"
    ));
    wait_until_ready(host, 23456);
    let flags = ["--admin", "localhost:23456", "--config", "/srv/alloy", "--env-file", SECRET_FILE];

    assert_eq!(link(&doctor(host, &flags).ok(), "logs", "credentials")["state"], "ok");
    assert_eq!(loki.requests()[0].header("authorization"), Some(&*basic("222222", TOKEN)));
    loki.answer(refusal("invalid token"));
    let report = doctor(host, &flags);
    assert_error(&report, "token-rejected", "`password_file` on line 7");
    assert_eq!(report.json["diagnostics"][0]["file"], "/srv/alloy/sink.alloy");

    for given in [&flags[..2], &flags[..4]] {
        let report = doctor(host, given).ok();
        assert_eq!(link(&report, "logs", "endpoint")["state"], "unchecked");
        assert_ne!(link(&report, "logs", "delivery")["state"], "unchecked");
    }
    for wrong in
        [["--config", "/srv/none"], ["--env-file", "/srv"], ["--admin", "x"], ["--window", "5"]]
    {
        let report = doctor(host, &wrong);
        assert_eq!((report.exit, report.codes()), (2, vec!["usage"]));
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_old_roles_alloy_is_examined_too() {
    let Scene { host, otlp, .. } = &Scene::new();
    let _node = Mock::http(host, 9090, reply(200, NODE_METRICS));
    host.old_role(Package::pinned(), true);
    wait_until_ready(host, 12345);
    otlp.answer(reply(404, ""));

    assert_eq!(first_broken(&doctor(host, &[])), ["traces: endpoint"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_process_outside_the_unit_does_not_choose_where_an_env_file_goes() {
    let Scene { host, prometheus, .. } = &Scene::new();
    let _app = Mock::http(host, 8080, reply(200, "a 1\n"));
    install_package(host, CONFIG);
    host.run(
        "systemd-run --uid=alloy -E MIMIR=https://prometheus.test:9443 /usr/bin/alloy run \
         --disable-reporting --storage.path=/tmp/data /etc/alloy/config.alloy",
    );
    wait_until_ready(host, 12345);

    assert_eq!(link(&doctor(host, &[]).ok(), "metrics", "credentials")["state"], "ok");
    assert_eq!(prometheus.requests().len(), 1);

    let report = doctor(host, &["--env-file", SECRET_FILE]).ok();
    assert_eq!(link(&report, "alloy", "config")["state"], "unchecked");
    assert!(prometheus.requests().is_empty());
}

const OTLP_CONFIG: &str = r#"
otelcol.receiver.otlp "in" {
	grpc {
		endpoint = "127.0.0.1:4317"
	}

	output {
		traces = [otelcol.exporter.otlphttp.out.input, otelcol.exporter.otlp.grpc.input]
	}
}

otelcol.auth.bearer "out" {
	token = string.trim_space(local.file.token.content)
}

local.file "token" {
	filename = "/etc/alloy/token"
}

otelcol.exporter.otlphttp "out" {
	traces_endpoint = "https://localhost:9444/spans"

	client {
		endpoint = "https://localhost:9444"
		auth     = otelcol.auth.bearer.out.handler
	}
}

otelcol.exporter.otlp "grpc" {
	client {
		endpoint = "localhost:9500"
	}
}
"#;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_exporters_own_url_and_token_are_used_and_grpc_is_left_unchecked() {
    let Scene { host, otlp, .. } = &Scene::new();
    install_package(host, OTLP_CONFIG);
    host.write("/etc/alloy/token", format!("{TOKEN}\n"), 0o644);

    let report = doctor(host, &[]);

    assert_eq!(report.codes(), ["alloy-down"]);
    assert_eq!(link(&report, "traces", "endpoint")["state"], "unchecked");
    let request = otlp.requests().pop().unwrap();
    assert_eq!(request.line, "POST /spans");
    assert_eq!(request.header("authorization"), Some(&*format!("Bearer {TOKEN}")));
}
