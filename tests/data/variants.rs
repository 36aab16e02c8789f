//! Each variant of the config starts with no warning, and all that it sends has the documented labels.

use std::io::{BufRead, BufReader, Write, copy};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;

use nix::sched::{CloneFlags, setns};
use toml::{Table, Value};

use crate::scene::{NODE, Scene, assert_has, log_as};
use crate::support::{Labels, TestHost};

const DAEMONS: [&str; 4] = ["sponsord", "iroh_relay", "iroh_dns_server", "decdn_gateway"];

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn with_each_source_on_and_off() {
    check_all(&Scene::new(), "plain");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn with_each_way_to_the_backend() {
    let scene = Scene::new();
    let tunnels = proxy(&scene.host);
    check_all(&scene, "connected");
    let ports: Vec<_> = tunnels.try_iter().collect();
    assert!((9443..=9446).all(|port| ports.contains(&port)), "{ports:?}");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn with_cost_labels_and_a_profile() {
    check_all(&Scene::new(), "profiled");
}

fn check_all(scene: &Scene, list: &str) {
    let lists: Table = include_str!("variants.toml").parse().unwrap();
    scene.host.run("echo GC_OTLP_USERNAME=333333 >>/etc/grafana-alloy.env");
    let mut variants = Vec::new();
    for variant in lists[list].as_array().unwrap() {
        let mut keys = variant.as_table().unwrap().clone();
        let name = keys.remove("name").unwrap();
        keys.insert("instance_id".into(), name);
        let variant = Variant(keys);
        variant.run(scene);
        variants.push(variant);
    }

    let sender = |labels: &Labels, name: &str| {
        let is_it = |variant: &&Variant| labels.get(name).is_some_and(|it| it == variant.name());
        variants.iter().find(is_it).unwrap_or_else(|| panic!("no host's: {labels:?}"))
    };
    for series in scene.backend.series(r#"{__name__=~".+"}"#) {
        sender(&series, "instance").check_series(&series);
    }
    for log in scene.backend.logs() {
        sender(&log.labels(), "instance").check_stream(&log.labels());
    }
    for span in scene.backend.spans() {
        sender(&span.labels(), "service_instance_id").check_resource(&span.labels());
    }
}

struct Variant(Table);

impl Variant {
    fn run(&self, scene: &Scene) {
        let name = self.name();
        scene.apply(&self.0.to_string()).ok();
        log_as(&scene.host, NODE, &[format!("sent by {name}")]);
        scene.send_span(name);

        scene.backend.wait_for_span(name);
        if self.is_on("logs_enabled", true) {
            scene.backend.wait_for_log(&format!("sent by {name}"));
        }
        for job in self.jobs() {
            scene.backend.wait_for_series(&format!("up{{instance='{name}',job='{job}'}}"));
        }
        let invocation = scene.host.service("InvocationID");
        let log = scene.host.run(&format!("journalctl -o cat _SYSTEMD_INVOCATION_ID={invocation}"));
        let is_calm = |line: &&str| line.contains(" level=info ");
        assert!(log.lines().any(|line| is_calm(&line)), "{log}");
        assert_eq!(Vec::from_iter(log.lines().filter(|line| !is_calm(line))), [""; 0], "{name}");
        // So the next variant is a start, and no reload.
        scene.host.run("systemctl stop alloy");
    }

    fn name(&self) -> &str {
        self.text("instance_id", "")
    }

    fn text<'a>(&'a self, key: &str, default: &'a str) -> &'a str {
        self.0.get(key).and_then(Value::as_str).unwrap_or(default)
    }

    fn is_on(&self, key: &str, default: bool) -> bool {
        self.0.get(key).and_then(Value::as_bool).unwrap_or(default)
    }

    fn node_job(&self) -> &str {
        Some(self.text("node_job", NODE))
            .filter(|job| !job.is_empty())
            .unwrap_or("prometheus.scrape.decdn_node")
    }

    fn jobs(&self) -> Vec<String> {
        let usual = [
            ("node_enabled", self.node_job()),
            ("host_metrics_enabled", "integrations/node_exporter"),
            ("self_metrics_enabled", "integrations/alloy"),
        ];
        let usual = usual
            .into_iter()
            .filter(|(key, _)| self.is_on(key, true))
            .map(|(_, job)| job.to_owned());
        let daemons = DAEMONS.into_iter().filter(|id| self.is_on(&format!("{id}_enabled"), false));
        let spool =
            (self.text("buffer", "disk") == "disk").then(|| "integrations/alloy-host-spool".into());
        usual.chain(spool).chain(daemons.map(|id| id.replace('_', "-"))).collect()
    }

    #[track_caller]
    fn check_common(&self, labels: &Labels) {
        assert_has(
            labels,
            &[
                ("region", "eu-west"),
                ("deployment_environment", "production"),
                ("service_namespace", self.text("service_namespace", "decdn")),
            ],
        );
        if self.0.contains_key("team") {
            let cost =
                [("team", "payments"), ("cost_centre", "cc-1001"), ("environment", "production")];
            assert_has(labels, &cost);
        }
    }

    fn check_series(&self, labels: &Labels) {
        self.check_common(labels);
        let job = labels["job"].as_str();
        assert!(self.jobs().iter().any(|known| known == job), "{labels:?}");
        if !job.starts_with("integrations/") {
            let service =
                if job == self.node_job() { self.text("service_name", NODE) } else { job };
            assert_has(labels, &[("service_name", service), ("service_instance_id", self.name())]);
        }
    }

    fn check_stream(&self, labels: &Labels) {
        self.check_common(labels);
        assert_has(labels, &[("job", "integrations/node_exporter")]);
        for name in ["hostname", "level", "transport", "boot_id"] {
            assert!(labels.contains_key(name), "{name} of {labels:?}");
        }
        if labels.get("unit").is_some_and(|unit| unit == "decdn-node.service") {
            assert_has(labels, &[("service_name", self.text("service_name", NODE))]);
        }
    }

    fn check_resource(&self, labels: &Labels) {
        self.check_common(labels);
        assert_has(labels, &[("service_name", self.text("service_name", NODE))]);
    }
}

/// An HTTP proxy on the host's port 3128, to its own loopback. It tells the port of each tunnel.
fn proxy(host: &TestHost) -> mpsc::Receiver<u16> {
    let (network, (tell, tunnels)) = (host.network(), mpsc::channel());
    thread::spawn(move || {
        setns(network, CloneFlags::CLONE_NEWNET).unwrap();
        for mut client in TcpListener::bind("127.0.0.1:3128").unwrap().incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let port = head[0].split([' ', ':']).nth(2).unwrap().parse().unwrap();
            let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let _ = tell.send(port);
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || (copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
            }
        }
    });
    tunnels
}
