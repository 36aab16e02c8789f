//! The gates that follow from a config, and the keys that they name.

use test_support::{Backend, TestHost};

use crate::{SOURCE, UNIT, assert_has, fresh, own, put, refusal, said, status, tailing};

/// What `preflight` says as it refuses this config.
#[track_caller]
fn refuses(host: &TestHost, config: &str, keys: &str, code: &str) -> String {
    put(host, "config.alloy", config);
    let report = host.preflight(&own(keys));
    assert_eq!((report.exit, report.codes()), (1, vec![code]), "{report:?}");
    said(&report, code)
}

#[track_caller]
fn passes(host: &TestHost, keys: &str) {
    host.preflight(&own(keys)).ok();
}

fn syslog(address: &str, protocol: &str) -> String {
    format!(
        "loki.echo \"out\" {{ }}\nloki.source.syslog \"in\" {{\nforward_to = [loki.echo.out.receiver]\n\
         listener {{\n// alloy-host: ignore open-listener\naddress = {address}\nprotocol = \"{protocol}\"\n}}\n}}\n"
    )
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_variable_and_port_that_a_config_needs_has_a_gate() {
    let host = fresh();
    let tenant = tailing("/var/log/app.log", "tenant_id = sys.env(\"TENANT\")");
    let said = refuses(&host, &tenant, "", "secret-missing");
    assert_has(&said, &["TENANT", "/etc/grafana-alloy.env"]);
    passes(&host, "environment.TENANT = 'a'");
    host.write("/etc/grafana-alloy.env", "TENANT=\n", 0o600);
    refuses(&host, &tenant, "", "secret-key-missing");
    host.write("/etc/grafana-alloy.env", "TENANT='a b'\n", 0o600);
    passes(&host, "");
    let optional = "tenant_id = coalesce(sys.env(\"UNSET\"), sys.env(\"HOSTNAME\"))";
    let unused = "declare \"unused\" {\nlocal.file \"a\" { filename = sys.env(\"UNSET\") }\n}";
    put(&host, "config.alloy", &(tailing("/var/log/app.log", optional) + unused));
    passes(&host, "");

    let open = syslog("\"0.0.0.0:1514\"", "udp");
    let said = refuses(&host, &open, "", "not-loopback");
    assert_has(&said, &["config.alloy:6:", r#"`allow_listeners = ["0.0.0.0:1514"]`"#]);
    refuses(&host, &open, "allow_listeners = ['10.0.0.1:1514', '0.0.0.0:514']", "not-loopback");
    passes(&host, "allow_listeners = ['[::]:1514']");
    let by_variable = syslog("sys.env(\"ADDRESS\")", "tcp");
    refuses(&host, &by_variable, "environment.ADDRESS = ':1514'", "not-loopback");

    host.run("systemd-run -q python3 -m http.server -b 127.0.0.1 1514");
    host.wait_until("ss -Htln sport = :1514 | grep -q .");
    let allowed = "allow_listeners = [':1514']";
    let said = refuses(&host, &syslog("\"0.0.0.0:1514\"", "tcp"), allowed, "port-in-use");
    assert_has(&said, &["python3", "loki.source.syslog.in"]);
    put(&host, "config.alloy", &open);
    passes(&host, allowed);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn what_the_sandbox_denies_is_refused_with_the_key_that_grants_it() {
    let host = fresh();
    host.run("groupadd docker; groupadd app; mkdir /var/log/app /srv/queue");
    let socket = "import socket; socket.socket(socket.AF_UNIX).bind('/run/docker.sock')";
    host.exec(&["python3", "-c", socket]).output();
    host.run("chown :docker /run/docker.sock; chmod 660 /run/docker.sock");
    for path in ["/var/log/root.log", "/var/log/app/a.log", "/home/ops/logs/a.log"] {
        host.write(path, "", 0o640);
    }
    host.run("chown :app /var/log/app/a.log; chmod 644 /home/ops/logs/a.log; chmod 700 /home/ops");
    let storage = "otelcol.storage.file \"a\" { directory = \"/srv/queue\" }";
    let ebpf = "pyroscope.ebpf \"a\" {\ntargets = []\nforward_to = []\n}";
    let docker = "discovery.docker \"a\" { host = \"unix:///var/run/docker.sock\" }";
    let preview = "stability_level = 'public-preview'\n";
    host.run("chmod 777 /srv/queue");

    for (config, key) in [
        (docker, r#"extra_groups = ["docker"]"#),
        (&tailing("/var/log/app/a.log", ""), r#"extra_groups = ["app"]"#),
        (&tailing("/var/log/root.log", ""), r#"sandbox_allow = ["all-files"]"#),
        (&tailing("/home/ops/logs/*.log", ""), r#"read_paths = ["/home/ops/logs"]"#),
        (storage, r#"write_paths = ["/srv/queue"]"#),
        ("discovery.process \"a\" { }", r#"sandbox_allow = ["processes"]"#),
        (ebpf, r#"sandbox_allow = ["ebpf"]"#),
    ] {
        assert_has(&refuses(&host, config, preview, "sandbox-denies"), &[&format!("`{key}`")]);
        passes(&host, &format!("{preview}{key}"));
    }

    put(&host, "config.alloy", &tailing("/var/log/app/*.log", ""));
    assert_has(&said(&host.preflight(&own("")).ok(), "sandbox-denies"), &["a.log", "extra_groups"]);
    put(&host, "config.alloy", &tailing("/var/log/later.log", ""));
    assert!(host.preflight(&own("")).ok().codes_at("warning").contains(&"file-missing"));
    let tls = tailing("/etc/hostname", "tls_config { ca_file = \"ca.pem\" }");
    assert_has(&refuses(&host, &tls, "", "file-missing"), &["/etc/alloy/ca.pem"]);
    put(&host, "ca.pem", "");
    passes(&host, "");

    host.run(&format!("rm {SOURCE}/config.alloy"));
    assert_has(&refusal(&host, &own(""), "invalid-value"), &["no .alloy file"]);
    host.run(&format!("rm -r {SOURCE}"));
    refusal(&host, &own(""), "source-missing");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_keys_that_open_the_sandbox_let_data_through() {
    let host = fresh();
    let backend = Backend::start(&host);
    host.write("/home/ops/logs/a.log", "at home\n", 0o644);
    host.write("/home/ops/other", "", 0o644);
    host.write("/var/log/root.log", "for root\n", 0o600);
    host.run("chmod 700 /home/ops; install -d -m 777 /srv/out");
    let more = r#"loki.source.file "root" {
	targets    = [{__path__ = "/var/log/root.log", job = "root"}]
	forward_to = [loki.write.backend.receiver, otelcol.receiver.loki.copy.receiver]
}
otelcol.receiver.loki "copy" {
	output { logs = [otelcol.exporter.file.copy.input] }
}
otelcol.exporter.file "copy" { path = "/srv/out/copy.json" }
discovery.process "all" { }
"#;
    put(&host, "config.alloy", &(tailing("/home/ops/logs/a.log", "") + more));
    let keys = "read_paths = ['/home/ops/logs']\nwrite_paths = ['/srv/out']\n\
                sandbox_allow = ['all-files', 'processes']\nstability_level = 'public-preview'\n\
                server_http_addr = '0.0.0.0:12345'\nallow_listeners = ['0.0.0.0:12345']\n\
                extra_args = ['--cluster.enabled', '--cluster.advertise-address=127.0.0.1:12345', \
                '--cluster.node-name=50% $one']";

    host.apply(&own(keys)).ok();

    backend.wait_for_log("at home");
    backend.wait_for_log("for root");
    host.wait_until("grep -q 'for root' /srv/out/copy.json");
    let api = "curl -sf http://127.0.0.1:12345/api/v0/web";
    assert_has(&host.run(&format!("{api}/peers")), &["50% $one"]);
    host.wait_until(&format!("{api}/components/discovery.process.all | grep -q systemd-journald"));
    assert!(!host.exists(&format!("/proc/{}/root/home/ops/other", host.service("MainPID"))));
    assert!(!host.read(UNIT).contains("systemd-journal"));
    status(&host).ok();
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_listener_that_only_the_running_alloy_knows_is_judged_by_its_socket() {
    let host = fresh();
    put(&host, "address.txt", "0.0.0.0:1514");
    let file = "local.file \"address\" { filename = \"address.txt\" }\n";
    put(&host, "config.alloy", &(syslog("local.file.address.content", "udp") + file));
    let before = host.snapshot();

    let report = host.apply(&own("allow_listeners = ['0.0.0.0:514']"));

    assert_eq!((report.exit, report.codes()), (3, vec!["not-loopback"]), "{report:?}");
    host.snapshot().assert_same(&before);
    host.apply(&own("allow_listeners = ['0.0.0.0:1514']")).ok();
}
