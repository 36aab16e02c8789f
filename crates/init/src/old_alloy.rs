//! What an Alloy that is not ours runs with, from its process and its unit.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use alloy_host_delivery::subject::{Request, Subject, Unit, Variables};
use alloy_host_host::identity::{Disk, Identity};
use alloy_host_host::systemd::{self, ALLOY};
use alloy_host_host::{accounts, process, sockets};
use alloy_host_model::load::{self, Document};
use alloy_host_model::{Options, analyse};
use alloy_host_runtime::CommandLine;

/// The package's unit and env file set these for their own use.
const PACKAGE_VARIABLES: [&str; 4] =
    ["ALLOY_DEPLOY_MODE", "CONFIG_FILE", "CUSTOM_ARGS", "RESTART_ON_UPGRADE"];

/// Our unit has these, or a key of the spec does.
const COVERED_FLAGS: [&str; 7] = [
    "--disable-reporting",
    "--server.http.disable-support-bundle",
    "--server.http.enable-pprof",
    "--server.http.listen-addr",
    "--stability.level",
    "--storage.path",
    UI_PREFIX,
];
pub const UI_PREFIX: &str = "--server.http.ui-path-prefix";

const DEFAULT_ADMIN: &str = "127.0.0.1:12345";

pub struct OldAlloy {
    /// `None` if somebody has started it by hand.
    pub unit: Option<String>,
    pub program: String,
    pub identity: Identity,
    pub command: CommandLine,
    /// Those that its operator has set.
    pub variables: Variables,
    /// One of its env files is closed to other users.
    pub has_private_variables: bool,
    /// What `alloy run` is given.
    pub config_path: PathBuf,
    pub config: OldConfig,
    /// Where it listens off loopback.
    pub open_sockets: Vec<SocketAddr>,
}

#[derive(Default)]
pub struct OldConfig {
    /// It is empty if the config can't be read.
    pub loaded: Vec<Document>,
    /// The modules that it imports from disk, by their paths.
    pub imported: Vec<(PathBuf, Vec<u8>)>,
    /// The keys of `sys.env`.
    pub reads: BTreeSet<String>,
}

impl OldConfig {
    pub fn read(path: &Path, disk: &Disk) -> std::io::Result<Self> {
        let loaded = load::read_config(path, |path| disk.path(path))?;
        let sources: Vec<_> = loaded.iter().map(Document::source).collect();
        let options = Options { read_imports: true, ..Options::default() };
        let (imported, reads) = analyse(&sources, &options, |config| {
            let modules = config.given_and_imported().1.iter().filter(|file| file.host.is_none());
            (
                modules.map(|file| (file.name.into(), file.bytes.to_vec())).collect(),
                config.env_reads().iter().map(|read| read.key.clone()).collect(),
            )
        });
        Ok(Self { loaded, imported, reads })
    }
}

impl OldAlloy {
    pub fn find() -> Option<Self> {
        let subject = Subject::find(&Request::default()).ok()?;
        let name = match subject.unit {
            Some(_) => Some(ALLOY.to_owned()),
            None => subject.pid.and_then(process::service),
        };
        let unit = subject.unit.or_else(|| Unit::load(name.as_deref()?));
        let (identity, config_path) = (subject.identity?, subject.config?);
        // Alloy's user can often write the config, and must not have root read other files for it.
        let read = Disk::enter(Some(&identity), |disk| OldConfig::read(&config_path, disk));
        let config = read.ok().and_then(Result::ok).unwrap_or_default();

        let set = unit.as_ref().and_then(Unit::variables).unwrap_or_default();
        let host_name = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let mut variables = subject.variables.unwrap_or_default();
        variables.retain(|name, value| match name.as_str() {
            "HOSTNAME" => value.expose() != host_name.trim(),
            name if PACKAGE_VARIABLES.contains(&name) => config.reads.contains(name),
            name => set.contains_key(name),
        });
        let is_private =
            |path: &str| Path::new(path).metadata().is_ok_and(|it| it.mode() & 0o004 == 0);
        let program = subject.pid.and_then(process::arguments).and_then(|it| it.into_iter().next());
        let planned = || Some(unit.as_ref()?.exec_start().split(' ').next()?.to_owned());
        Some(Self {
            program: program.or_else(planned).unwrap_or_default(),
            has_private_variables: unit.iter().flat_map(Unit::env_files).any(is_private),
            open_sockets: name.as_deref().map(open_sockets).unwrap_or_default(),
            unit: name,
            identity,
            command: subject.command,
            variables,
            config_path,
            config,
        })
    }

    pub fn is_root(&self) -> bool {
        self.identity.uid == 0
    }

    pub fn user(&self) -> String {
        accounts::user_name(self.identity.uid)
    }

    pub fn admin(&self) -> Option<SocketAddr> {
        let text = self.command.flag("server.http.listen-addr").unwrap_or(DEFAULT_ADMIN);
        match text.rsplit_once(':')? {
            ("", port) => Some((Ipv4Addr::UNSPECIFIED, port.parse().ok()?).into()),
            ("localhost", port) => Some((Ipv4Addr::LOCALHOST, port.parse().ok()?).into()),
            _ => text.parse().ok(),
        }
    }

    /// It is `None` for the default.
    pub fn stability(&self) -> Option<&str> {
        self.command.flag("stability.level").filter(|level| *level != "generally-available")
    }

    pub fn storage(&self) -> String {
        let path = self.command.flag("storage.path").unwrap_or("data-alloy");
        PathBuf::from_iter(self.identity.absolute(Path::new(path)).components())
            .display()
            .to_string()
    }

    /// Those that belong in `extra_args`, each with its name.
    pub fn other_flags(&self) -> impl Iterator<Item = (&str, String)> {
        let flags = self.command.flags.iter().map(|flag| (flag.name.text.as_str(), flag.as_word()));
        flags.filter(|(name, _)| !COVERED_FLAGS.contains(name) && !name.starts_with("--config."))
    }
}

/// The further groups of a process by name, without root's and its user's own.
pub fn further_groups(identity: &Identity) -> BTreeSet<String> {
    let account = accounts::user(&accounts::user_name(identity.uid)).ok().flatten();
    let names =
        identity.groups.iter().filter(|gid| **gid != 0).map(|gid| accounts::group_name(*gid));
    names.filter(|name| account.as_ref().is_none_or(|account| account.group != *name)).collect()
}

fn open_sockets(unit: &str) -> Vec<SocketAddr> {
    let (all, service) =
        (sockets::listeners().unwrap_or_default(), systemd::show(unit).unwrap_or_default());
    let open = sockets::of_service(&all, &service).into_iter().filter(|it| !it.is_loopback());
    open.map(|listener| listener.address).collect()
}
