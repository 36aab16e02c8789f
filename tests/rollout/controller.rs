//! A control machine with this checkout's collection, and an inventory of the hosts.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Map, Value, json};
use tempfile::TempDir;
use test_support::{Backend, Package};

use crate::member::Member;

/// `$1` is the binary. No test host is arm64, so that file is empty.
const LAY_OUT: &str = r#"
collection=$2/ansible_collections/decdn/alloy_host
mkdir -p "$collection/files"
cp -r ansible/meta ansible/playbooks ansible/plugins ansible/roles "$collection"
cd "$collection/files"
strip -o alloy-host-amd64 "$1"
: >alloy-host-arm64
sha256sum alloy-host-amd64 alloy-host-arm64 >SHA256SUMS
"#;

pub struct Controller {
    directory: TempDir,
}

pub struct Run {
    pub exit: i32,
    pub printed: String,
    /// It is counted only at `-vvv`.
    pub remote_commands: usize,
}

impl Controller {
    pub fn new(fleet: &[Member]) -> Self {
        let directory = TempDir::new().unwrap();
        let mut lay_out = Command::new("sh");
        lay_out
            .args(["-ec", LAY_OUT, "sh", env!("CARGO_BIN_EXE_alloy-host")])
            .arg(directory.path());
        assert!(lay_out.status().unwrap().success());

        let connection = |member: &Member| {
            let (name, config) = member.host.ssh();
            (
                name.to_owned(),
                json!({"ansible_ssh_common_args": format!("-F {}", config.display())}),
            )
        };
        let package: Map<_, _> = toml::from_str(&Package::pinned().spec()).unwrap();
        let mut variables = json!({
            "decdn_grafana_cloud_enabled": true,
            "decdn_region": "US",
            "decdn_metrics_port": Backend::EXPOSED_PORTS[0],
            "grafana_alloy_scrape_interval": "2s",
            "grafana_alloy_trace_sampling_ratio": 1,
        });
        for (key, value) in package {
            variables[format!("grafana_alloy_{key}")] = value;
        }
        let hosts: Map<_, _> = fleet.iter().map(connection).collect();
        let inventory = json!({"nodes": {"hosts": hosts, "vars": variables}});
        fs::write(directory.path().join("hosts.json"), inventory.to_string()).unwrap();
        Self { directory }
    }

    pub fn play(&self, playbook: &str, variables: &Value) -> Run {
        self.run(playbook, &["-e", &variables.to_string()])
    }

    /// With the JSON that it wrote.
    pub fn status(&self) -> (Run, Value) {
        let run = self.run("status", &["-vvv", "-e", "status_file=status.json"]);
        let written = fs::read(self.directory.path().join("status.json"));
        let json = serde_json::from_slice(&written.expect(&run.printed)).unwrap();
        (run, json)
    }

    fn run(&self, playbook: &str, options: &[&str]) -> Run {
        let mut command = Command::new("ansible-playbook");
        command.args(["-i", "hosts.json", "-e", "target=nodes"]).args(options);
        command.arg(format!("decdn.alloy_host.{playbook}")).current_dir(&self.directory);
        for variable in ["ANSIBLE_HOME", "ANSIBLE_COLLECTIONS_PATH"] {
            command.env(variable, self.directory.path());
        }
        // No connection is kept, so none outlives the test.
        command.env("ANSIBLE_SSH_ARGS", "-o ControlMaster=no").env("ANSIBLE_TIMEOUT", "60");
        let output = command.stdin(Stdio::null()).output().unwrap();
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let remote_commands = printed.matches("SSH: EXEC").count();
        Run { exit: output.status.code().unwrap(), printed, remote_commands }
    }
}

impl Run {
    /// The hosts that a task ran on.
    pub fn reached(&self) -> Vec<&str> {
        self.recap().map(|(host, _)| host).collect()
    }

    pub fn changed(&self) -> Vec<&str> {
        let changed = self.recap().filter(|(_, counts)| !counts.contains("changed=0"));
        changed.map(|(host, _)| host).collect()
    }

    /// The cells of a host's row in the table of `status`.
    pub fn row(&self, host: &str) -> Vec<&str> {
        let row = self.printed.lines().find(|line| line.starts_with(&format!("{host}  ")));
        let cells = row.expect(&self.printed).split("  ").map(str::trim);
        cells.filter(|cell| !cell.is_empty()).collect()
    }

    fn recap(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.printed.lines().filter_map(|line| line.split_once(" : ok="));
        lines.map(|(host, counts)| (host.trim(), counts))
    }
}
