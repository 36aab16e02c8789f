//! A platform team's checkout: the example catalogue, pointed at a stand-in and a store of its own.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;

use crate::stand_in::{Cloud, ORGANISATION_TOKEN};
use crate::support::{Output, Report};
use crate::vault::{Client, Vault};

pub const PLATFORM: &str = "platform.toml";
pub const PAYMENTS: &str = "requests/payments.toml";
/// The id of its stack, and the folder of its documents.
pub const STACK: u64 = 1001;
pub const KEY: &str = "examplepayments-1001";
pub const REGION: &str = "prod-eu-west-2";
pub const PURPOSES: [&str; 3] = ["fleet-read", "fleet-sync", "telemetry"];

pub struct Platform {
    pub name: String,
    pub cloud: Cloud,
    /// As root, and the token that the product is given.
    pub vault: Option<(Client, String)>,
    directory: tempfile::TempDir,
}

thread_local! {
    static IS_VAULT_SELECTED: Cell<bool> = const { Cell::new(false) };
}

/// Makes [`with_each_store`] use Vault for the rest of this test.
pub fn select_vault() {
    IS_VAULT_SELECTED.set(true);
}

/// Gives a test a way to make platforms, with a directory as their store. List the test in
/// `on_vault.rs` too, which runs it again on Vault.
pub fn with_each_store(test: impl Fn(&dyn Fn() -> Platform)) {
    if IS_VAULT_SELECTED.get() {
        let vault = Vault::start();
        test(&|| Platform::with_vault(&vault));
    } else {
        test(&Platform::new);
    }
}

impl Platform {
    /// With the one request `payments`, in a directory that is marked as the platform's.
    pub fn new() -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("platform{}", MADE.fetch_add(1, Ordering::Relaxed));
        let (cloud, directory) = (Cloud::start(), tempfile::tempdir().unwrap());
        cloud.add_stack("examplepayments", REGION);
        let platform = Self { name, cloud, vault: None, directory };
        fs::create_dir(platform.path("requests")).unwrap();
        platform.write(PAYMENTS, include_str!("../../fixtures/cloud/requests/payments.toml"));
        platform.write("requests/.platform", &platform.name);
        platform.write(PLATFORM, include_str!("../../fixtures/cloud/platform.toml"));
        let head =
            format!("name = \"{}\"\napi_url = \"{}/api\"", platform.name, platform.cloud.url());
        platform.edit(PLATFORM, "name = \"example-platform\"", &head);
        platform.edit(PLATFORM, "[store]", "[limits]\nfleet_requests_per_second = 1000\n\n[store]");
        platform
    }

    pub fn with_vault(vault: &Vault) -> Self {
        let mut platform = Self::new();
        let (Client { address, .. }, name) = (&vault.client, &platform.name);
        let store = format!(
            "vault = {{ address = \"{address}\", mount = \"secret\", prefix = \"{name}\" }}"
        );
        platform.edit(PLATFORM, "directory = \"secrets\"", &store);
        platform.vault = Some((vault.client.clone(), vault.client.token_for(name)));
        platform
    }

    pub fn applied(self) -> Self {
        self.apply().ok();
        self.cloud.requests();
        self
    }

    /// Adds a stack of that name, and a request for it. Gives the stack's id.
    pub fn add_request(&self, name: &str, region: &str) -> u64 {
        let request = include_str!("../../fixtures/cloud/requests/payments.toml");
        let request = request.replace("examplepayments", name).replace("payments", name);
        self.write(&format!("requests/{name}.toml"), &request);
        self.cloud.add_stack(name, region)
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.directory.path().join(file)
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::write(self.path(file), text).unwrap();
    }

    #[track_caller]
    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = self.read(file);
        assert!(text.contains(from), "{file} lacks {from}");
        self.write(file, &text.replacen(from, to, 1));
    }

    pub fn remove(&self, file: &str) {
        fs::remove_file(self.path(file)).unwrap();
    }

    /// `ALLOY_HOST_BINARY` lets the benchmark measure a release build.
    pub fn command(&self, words: &[&str]) -> Command {
        let binary = std::env::var("ALLOY_HOST_BINARY");
        let mut command =
            Command::new(binary.as_deref().unwrap_or(env!("CARGO_BIN_EXE_alloy-host")));
        command.current_dir(self.directory.path()).env_clear();
        command.arg("cloud").args(words).args(["--platform", PLATFORM, "requests"]);
        command.env("GRAFANA_CLOUD_ACCESS_POLICY_TOKEN", ORGANISATION_TOKEN);
        command.env("ALLOY_HOST_CLOCK_HOURS", self.cloud.state().clock_hours.to_string());
        command.envs(self.vault.iter().map(|(_, token)| ("VAULT_TOKEN", token)));
        command
    }

    /// No run of any test may print a token.
    pub fn output(command: &mut Command) -> Output {
        let output = Output::from(command.output().unwrap());
        for secret in ["glc_", "hvs.", "hvb.", "secret_id"] {
            assert!(!format!("{output:?}").contains(secret), "a secret was printed: {output:?}");
        }
        output
    }

    #[track_caller]
    pub fn run(&self, words: &[&str]) -> Report {
        Self::output(self.command(words).args(["--format", "json"])).report()
    }

    #[track_caller]
    pub fn apply(&self) -> Report {
        self.run(&["apply"])
    }

    /// The entry of `payments`.
    #[track_caller]
    pub fn status(&self) -> Value {
        let report = self.run(&["status"]);
        let stacks = report.json["stacks"].as_array().unwrap_or_else(|| panic!("{report:?}"));
        stacks.iter().find(|stack| stack["name"] == "payments").unwrap().clone()
    }

    /// The enrolment goes to `HOST.json`.
    pub fn enroll(&self, host: &str) -> Report {
        self.run(&[
            "enroll",
            "--request",
            "payments",
            "--host",
            host,
            "--out",
            &format!("{host}.json"),
        ])
    }

    pub fn revoke(&self, host: &str) -> Report {
        self.run(&["enroll", "--request", "payments", "--host", host, "--revoke"])
    }

    pub fn authorise(&self, name: &str, uid: &str, profile: &str) {
        let entry = format!("{{ name = \"{name}\", uid = \"{uid}\", profile = \"{profile}\" }},");
        let list = "deletion_authorisations = [";
        self.edit(PLATFORM, list, &format!("{list}{entry}"));
    }

    /// Edits the files for stage 1.
    pub fn arm(&self) {
        self.authorise("payments", self.record()["uid"].as_str().unwrap(), "standard");
        self.edit(PAYMENTS, "\"retain\"", "\"delete\"");
    }

    pub fn move_clock(&self, hours: i64) {
        self.cloud.state().clock_hours += hours;
    }

    /// Every document by its path, with its revision among its fields.
    pub fn store(&self) -> BTreeMap<String, Value> {
        let mut documents = BTreeMap::new();
        match &self.vault {
            Some((vault, _)) => read_vault(vault, &self.name, "", &mut documents),
            None => read_directory(&self.path("secrets"), "", &mut documents),
        }
        documents
    }

    pub fn record(&self) -> Value {
        self.store()[&format!("records/{KEY}")].clone()
    }

    pub fn token(&self, purpose: &str) -> String {
        self.store()[&format!("stacks/{KEY}/{purpose}")]["token"].as_str().unwrap().to_owned()
    }

    /// The telemetry token that an enrolled host can read, read as the host would.
    pub fn token_seen_by(&self, host: &str) -> Option<String> {
        let enrolment: Value = serde_json::from_str(&self.read(&format!("{host}.json"))).unwrap();
        let document: Value = match &self.vault {
            Some((vault, _)) => {
                let path = format!("secret/data/{}/stacks/{KEY}/telemetry", self.name);
                vault.log_in(&enrolment)?.call("GET", &path, None).1["data"]["data"].take()
            }
            None => {
                let folder = Path::new(enrolment["store"]["directory"].as_str().unwrap());
                serde_json::from_slice(&fs::read(folder.join("telemetry.json")).ok()?).unwrap()
            }
        };
        document["token"].as_str().map(str::to_owned)
    }

    /// The folders, or the roles and policies, by which hosts reach the store.
    pub fn accesses(&self) -> Vec<String> {
        let Some((vault, _)) = &self.vault else {
            return self.store().into_keys().filter(|path| path.starts_with("hosts/")).collect();
        };
        let all = [vault.keys("auth/approle/role"), vault.keys("sys/policies/acl")].concat();
        all.into_iter().filter(|name| name.starts_with(&format!("{}-", self.name))).collect()
    }

    /// Applies, and shows that this wrote neither to Grafana Cloud nor to the store.
    #[track_caller]
    pub fn apply_without_a_write(&self) -> Report {
        let before = self.store();
        self.cloud.requests();
        let report = self.apply();
        assert_eq!(self.cloud.writes(), [""; 0], "{report:?}");
        assert!(self.store() == before && !report.changed(), "{report:?}");
        report
    }

    #[track_caller]
    pub fn assert_refused(&self, code: &str) -> Report {
        let report = self.apply_without_a_write();
        assert_eq!((report.exit, report.codes()), (1, vec![code]), "{report:?}");
        report
    }

    #[track_caller]
    pub fn assert_credentials_work(&self) {
        for (purpose, scope) in PURPOSES.into_iter().zip([
            "fleet-management:read",
            "fleet-management:write",
            "logs:write",
        ]) {
            assert!(self.cloud.accepts(&self.token(purpose), STACK, scope), "{purpose}");
        }
    }

    #[track_caller]
    pub fn assert_nothing_is_left(&self) {
        assert_eq!(
            [self.cloud.token_names(), self.cloud.policy_names(), self.accesses()].concat(),
            [""; 0]
        );
        assert_eq!(self.cloud.pipelines(STACK), BTreeMap::new());
        assert_eq!(
            Vec::from_iter(self.store().into_keys()),
            ["lease".to_owned(), format!("records/{KEY}")]
        );
        assert_eq!(self.record()["stage"], "deleted");
        // Nor a temporary file that a killed run left, with a token in it.
        assert!(!self.path("secrets/stacks").exists() && !self.path("secrets/hosts").exists());
    }
}

fn read_directory(root: &Path, folder: &str, documents: &mut BTreeMap<String, Value>) {
    for entry in fs::read_dir(root.join(folder)).into_iter().flatten().flatten() {
        let path = format!("{folder}{}", entry.file_name().display());
        match path.strip_suffix(".json") {
            Some(name) => {
                let text = fs::read(entry.path()).unwrap();
                documents
                    .insert(name.to_owned(), serde_json::from_slice(&text).unwrap_or_default());
            }
            None => read_directory(root, &format!("{path}/"), documents),
        }
    }
}

fn read_vault(vault: &Client, prefix: &str, folder: &str, documents: &mut BTreeMap<String, Value>) {
    for key in vault.keys(&format!("secret/metadata/{prefix}/{folder}")) {
        let path = format!("{folder}{key}");
        if key.ends_with('/') {
            read_vault(vault, prefix, &path, documents);
            continue;
        }
        let mut reply = vault.call("GET", &format!("secret/data/{prefix}/{path}"), None).1;
        let mut document = reply["data"]["data"].take();
        document["revision"] = reply["data"]["metadata"]["version"].take();
        documents.insert(path, document);
    }
}
