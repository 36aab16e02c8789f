//! A booted test host, and what a test does to it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::{
    Download, HostCommand, Output, Package, Report, Snapshot, System, eventually, testhost,
};

pub const SECRET_FILE: &str = "/etc/grafana-alloy.env";
pub const TOKEN: &str = "glc_planted0token0for0tests";
/// The `release_base` under which a host finds what [`TestHost::serve`] published.
pub const RELEASE_BASE: &str = "https://releases.test";

/// A booted Debian host with only a loopback, and `alloy-host` on its PATH. It ends when this
/// is dropped, or with the test's process.
pub struct TestHost {
    name: String,
    directory: PathBuf,
    pub(crate) image: PathBuf,
}

impl TestHost {
    pub fn boot() -> Self {
        Self::boot_with(&[])
    }

    /// Its kernel says i686 to units; run a command through `systemd-run` to see that.
    pub fn boot_x86() -> Self {
        Self::boot_with(&["--x86"])
    }

    /// With a good secret file, which holds [`TOKEN`]. Nothing answers at its endpoints.
    pub fn with_secret() -> Self {
        Self::boot().and_secret()
    }

    /// With the secret file, and a server at its endpoints that accepts everything.
    pub fn with_sink() -> Self {
        Self::boot_with(&["--sink"]).and_secret()
    }

    pub fn and_secret(self) -> Self {
        self.write(SECRET_FILE, include_str!("../hosts/secret.env"), 0o600);
        self
    }

    /// With the secret file, and the real Alloy on its release server, but not installed.
    /// [`Package::spec`] of [`Package::pinned`] asks for it.
    pub fn with_alloy_release() -> Self {
        let host = Self::with_secret();
        host.serve(Package::pinned());
        host
    }

    /// With options of `testhost up`.
    pub fn boot_with(options: &[&str]) -> Self {
        static BOOTED: AtomicU32 = AtomicU32::new(0);
        let owner = std::process::id().to_string();
        let name = format!("t{owner}-{}", BOOTED.fetch_add(1, Ordering::Relaxed));
        // A benchmark names a release build.
        let binary =
            std::env::var("ALLOY_HOST_BINARY").or(std::env::var("CARGO_BIN_EXE_alloy-host"));
        let binary = &binary.expect("`cargo test` runs this, as a test of the top package");
        let system = System::current().name();
        let up = ["up", &name, "--owner", &owner, "--binary", binary, "--system", system];
        let up = testhost(&[&up, options].concat());
        let path = |key: &str| PathBuf::from(up[key].as_str().unwrap());
        Self { name, directory: path("directory"), image: path("image") }
    }

    /// Its name, and the file with which `ssh -F` reaches it by that name.
    pub fn ssh(&self) -> (&str, PathBuf) {
        (&self.name, self.directory.join("ssh_config"))
    }

    /// Runs a shell script as root. It must succeed; returns its output, trimmed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let output = self.try_run(script);
        assert_eq!(output.exit, 0, "`{script}` failed: {output:?}");
        output.stdout.trim().to_owned()
    }

    pub fn try_run(&self, script: &str) -> Output {
        self.exec(&["sh", "-ec", script]).output()
    }

    /// A program to run inside, with no shell.
    pub fn exec(&self, words: &[&str]) -> HostCommand {
        HostCommand::new(self.pid("leader"), words)
    }

    /// `alloy-host ARGUMENTS --format json`; end it with [`HostCommand::report`].
    pub fn alloy_host(&self, arguments: &[&str]) -> HostCommand {
        self.exec(&[&["alloy-host"], arguments, &["--format", "json"]].concat())
    }

    #[track_caller]
    pub fn apply(&self, spec: &str) -> Report {
        self.alloy_host(&["apply", "-f", "-"]).stdin(spec).report()
    }

    #[track_caller]
    pub fn plan(&self, spec: &str) -> Report {
        self.alloy_host(&["plan", "-f", "-"]).stdin(spec).report()
    }

    #[track_caller]
    pub fn preflight(&self, spec: &str) -> Report {
        self.alloy_host(&["preflight", "-f", "-"]).stdin(spec).report()
    }

    /// Where this process finds a file of the host. Absolute links in it lead out of the host.
    pub fn path(&self, path: &str) -> PathBuf {
        PathBuf::from(format!("/proc/{}/root{path}", self.pid("leader")))
    }

    /// Writes a file, and makes its directory.
    #[track_caller]
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>, mode: u32) {
        let script = format!(r#"mkdir -p "${{0%/*}}/"; cat >"$0"; chmod {mode:o} "$0""#);
        let output = self.exec(&["sh", "-ec", &script, path]).stdin(content).output();
        assert_eq!(output.exit, 0, "can't write {path}: {output:?}");
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        let output = self.exec(&["cat", path]).output();
        assert_eq!(output.exit, 0, "can't read {path}: {output:?}");
        output.stdout
    }

    pub fn exists(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// A property of `alloy.service`, such as `MainPID` or `ActiveState`.
    pub fn service(&self, property: &str) -> String {
        self.run(&format!("systemctl show --value --property {property} alloy.service"))
    }

    /// The same of `alloy-host-spool.service`.
    pub fn spool(&self, property: &str) -> String {
        self.run(&format!("systemctl show --value --property {property} alloy-host-spool.service"))
    }

    /// The spool's statistics, by endpoint.
    pub fn spool_stats(&self) -> serde_json::Value {
        let stats = self.run("curl -sSf -m 60 127.0.0.1:12399/books");
        stats.parse::<serde_json::Value>().unwrap()["endpoints"].take()
    }

    /// Polls until a number in the statistics, such as `/loki/waiting/items`, is above this.
    #[track_caller]
    pub fn wait_for_spool(&self, pointer: &str, above: u64) {
        eventually(pointer, || {
            self.spool_stats().pointer(pointer)?.as_u64().filter(|it| *it > above)
        });
    }

    /// By default, journald keeps only 10,000 lines of a unit in 30 s.
    pub fn lift_journal_limit(&self) {
        let config = "[Journal]\nRateLimitIntervalSec=0\n";
        self.write("/etc/systemd/journald.conf.d/unlimited.conf", config, 0o644);
        self.run("systemctl restart systemd-journald");
    }

    /// Polls until a shell script succeeds.
    #[track_caller]
    pub fn wait_until(&self, script: &str) {
        eventually(&format!("`{script}`"), || (self.try_run(script).exit == 0).then_some(()));
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(self)
    }

    /// Every file written since the image was made that holds `text`: logs and the journal too.
    pub fn files_holding(&self, text: &str) -> Vec<String> {
        let mut grep = Command::new("grep");
        grep.args(["-rlF", "-D", "skip", "-e", text, "."]).current_dir(self.upper_layer());
        let on_disk = String::from_utf8(grep.output().unwrap().stdout).unwrap();
        let in_memory = self.exec(&["grep", "-rlF", "-D", "skip", "-e", text, "/run", "/tmp"]);
        let found = on_disk + &in_memory.output().stdout;
        found.lines().map(|path| path.trim_start_matches('.').to_owned()).collect()
    }

    /// Publishes a package under [`RELEASE_BASE`], in place of any other of its version.
    pub fn serve(&self, package: &Package) {
        let version = &package.version;
        let release = self.directory.join(format!("releases/v{version}"));
        fs::create_dir_all(&release).unwrap();
        let (file, _) = package.release();
        let format = file.extension().unwrap().display();
        for architecture in ["amd64", "arm64"] {
            let asset = release.join(format!("alloy-{version}-1.{architecture}.{format}"));
            let _ = fs::remove_file(&asset);
            std::os::unix::fs::symlink(file, asset).unwrap();
        }
    }

    /// Installs a package as an operator would, scripts and all.
    pub fn install_by_hand(&self, package: &Package) {
        self.run(&match System::current() {
            System::Rpm | System::RpmServices => {
                format!("rpm --upgrade {}", package.rpm().rpm_on_host)
            }
            System::Debian12 | System::Debian13 | System::Services => {
                format!("dpkg -i {}", package.deb_on_host)
            }
        });
    }

    pub fn set_download(&self, download: Download) {
        fs::write(self.directory.join("release-mode"), download.mode()).unwrap();
    }

    /// The paths that the release server was asked for, oldest first.
    pub fn requests(&self) -> Vec<String> {
        let log = fs::read_to_string(self.directory.join("requests")).unwrap();
        log.lines().map(str::to_owned).collect()
    }

    /// Lays the host out as deCDN's own role leaves it: running, or turned on and off again.
    pub fn old_role(&self, package: &Package, on: bool) {
        let state = if on { "on" } else { "off" };
        self.run(&format!("/opt/test/hosts/old-role {state} {}", package.deb_on_host));
    }

    /// Kills every process at once and boots again. Files and outside servers stay; /run goes.
    pub fn cut_power(&self) {
        testhost(&["power-cut", &self.name]);
    }

    /// Sets the size of the root file system to what is in use, plus `bytes`.
    pub fn leave_free(&self, bytes: u64) {
        let disk = nix::sys::statvfs::statvfs(&self.upper_layer()).unwrap();
        let size = (disk.blocks() - disk.blocks_free()) * disk.fragment_size() + bytes;
        let mut mount = Command::new("nsenter");
        mount.args(["-t", &self.pid("supervisor"), "-m", "mount", "-o"]);
        mount.arg(format!("remount,size={size}")).arg(self.directory.join("disk"));
        assert!(mount.status().unwrap().success());
    }

    /// A program of this machine, to run on the host's loopback. Start it with [`crate::Background`].
    pub fn beside(&self, program: &str) -> Command {
        let mut command = Command::new("setpriv");
        command.args(["--pdeathsig=KILL", "nsenter", "-t", &self.pid("supervisor"), "-n", program]);
        command
    }

    /// The host's network namespace, for a thread that is to serve in it.
    pub fn network(&self) -> fs::File {
        fs::File::open(format!("/proc/{}/ns/net", self.pid("supervisor"))).unwrap()
    }

    /// A certificate and key that the host trusts for `localhost`, 127.0.0.1 and the `.test`
    /// names in its /etc/hosts, as PEM files.
    pub fn server_identity(&self) -> (PathBuf, PathBuf) {
        (self.image.join("server.pem"), self.image.join("server.key"))
    }

    fn pid(&self, process: &str) -> String {
        fs::read_to_string(self.directory.join(process)).expect("the host is up")
    }

    /// Holds what was written to the host's disk, and nothing else.
    pub(crate) fn upper_layer(&self) -> PathBuf {
        let directory = self.directory.display();
        PathBuf::from(format!("/proc/{}/root{directory}/disk/upper", self.pid("supervisor")))
    }
}

impl Drop for TestHost {
    fn drop(&mut self) {
        let pid = fs::read_to_string(self.directory.join("supervisor")).ok();
        if let Some(pid) = pid.and_then(|pid| pid.parse().ok()) {
            let _ =
                nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), nix::sys::signal::SIGTERM);
        }
    }
}
