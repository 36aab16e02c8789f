//! Whether Alloy can write its storage path, and whether that outlives a restart.

use std::path::{Component, Path, PathBuf};

use alloy_host_diagnostic::Level;
use alloy_host_runtime::command_line::CommandLine;
use alloy_host_runtime::unit_file::UnitFile;
use alloy_host_runtime::variables::{known, specify};
use alloy_host_syntax::Location;

use super::{STORAGE, UnitReport};

/// The settings that make a directory for the service, and where they make it.
const MANAGED: [(&str, &str); 4] = [
    ("StateDirectory", "/var/lib"),
    ("CacheDirectory", "/var/cache"),
    ("LogsDirectory", "/var/log"),
    ("RuntimeDirectory", "/run"),
];

pub fn check(service: &UnitFile, line: &CommandLine, start: &Location, report: &mut UnitReport) {
    let flag = line.value("storage.path");
    let at = flag.map_or(start, |word| &word.at);
    if flag.is_none() && line.is_incomplete {
        return;
    }
    let Some(path) = absolute(service, flag.map_or("data-alloy", |word| &word.text)) else {
        return;
    };
    let shown = path.display().to_string().replace(std::path::MAIN_SEPARATOR, "/");
    let is_root = !service.is_on("DynamicUser")
        && service.last("User").is_none_or(|user| matches!(user.first(), "root" | "0"));
    let state = "use `StateDirectory=alloy` with `--storage.path=/var/lib/alloy/data`";
    if let Some(cause) = read_only(service, &path) {
        let message = format!("Alloy can't write its storage path {shown}: {cause} forbids it");
        report.add(
            Level::Error,
            STORAGE,
            at,
            message,
            format!("add it to `ReadWritePaths=`, or {state}"),
        );
    } else if flag.is_none() && !is_root && path == Path::new("/data-alloy") {
        let message =
            "without `--storage.path`, Alloy stores in /data-alloy, which it may not make";
        report.add(Level::Error, STORAGE, at, message, state);
    } else if ["/tmp", "/run", "/dev/shm"].iter().any(|volatile| path.starts_with(volatile)) {
        let message = format!(
            "the storage path {shown} does not outlive a reboot, so unsent samples are lost \
             and logs are read again"
        );
        report.add(Level::Warning, STORAGE, at, message, state);
    }
}

fn absolute(service: &UnitFile, storage: &str) -> Option<PathBuf> {
    let directory = service.last("WorkingDirectory").map_or("/", |setting| setting.first());
    let joined = Path::new(&specify(directory.trim_start_matches('-'))).join(storage);
    if !joined.has_root() || known(joined.to_str()?).is_none() {
        return None;
    }
    let mut path = PathBuf::new();
    for component in joined.components() {
        match component {
            Component::ParentDir => _ = path.pop(),
            other => path.push(other),
        }
    }
    Some(path)
}

/// The setting that makes `path` read-only. Of those that cover it, the deepest holds.
fn read_only(service: &UnitFile, path: &Path) -> Option<String> {
    if service.last("RootDirectory").or(service.last("RootImage")).is_some() {
        return None;
    }
    let mut mounts = protected(service);
    for (key, writable) in [
        ("ReadOnlyPaths", false),
        ("InaccessiblePaths", false),
        ("ReadWritePaths", true),
        ("ReadWriteDirectories", true),
        ("BindPaths", true),
    ] {
        for word in service.words(key) {
            let listed = specify(word.text.trim_start_matches(['-', '+']));
            let target = known(&listed)?.split(':').take(2).last()?;
            let cause = if writable { None } else { Some(format!("`{key}=`")) };
            mounts.push((target.into(), cause));
        }
    }
    for (key, base) in MANAGED {
        for word in service.words(key) {
            let name = specify(word.text.split(':').next()?);
            // systemd passes over an absolute name.
            if !known(&name)?.starts_with('/') {
                mounts.push((Path::new(base).join(name), None));
            }
        }
    }
    mounts.retain(|(mount, _)| path.starts_with(mount));
    mounts.into_iter().max_by_key(|(mount, _)| mount.components().count())?.1
}

/// What the `Protect…` settings mount, each with the cause if it is read-only.
fn protected(service: &UnitFile) -> Vec<(PathBuf, Option<String>)> {
    let dynamic = service.is_on("DynamicUser");
    let system = service.last("ProtectSystem");
    let (cause, closed): (_, &[&str]) = match system.map_or("", |setting| setting.first()) {
        _ if dynamic => ("`DynamicUser=yes`", &["/"]),
        "strict" => ("`ProtectSystem=strict`", &["/"]),
        "full" => ("`ProtectSystem=full`", &["/usr", "/boot", "/efi", "/etc"]),
        _ if service.is_on("ProtectSystem") => ("`ProtectSystem=yes`", &["/usr", "/boot", "/efi"]),
        _ => ("", &[]),
    };
    let mut mounts: Vec<_> =
        closed.iter().map(|path| (path.into(), Some(cause.to_owned()))).collect();
    let home = service.last("ProtectHome");
    let hides_home = home.is_some_and(|s| s.is_on() || matches!(s.first(), "read-only" | "tmpfs"));
    let home_cause = if hides_home {
        Some("`ProtectHome=`")
    } else if dynamic {
        Some(cause)
    } else {
        None
    };
    mounts.extend(["/home", "/root"].map(|path| (path.into(), home_cause.map(str::to_owned))));
    mounts.push(("/dev".into(), None));
    let private = service.last("PrivateTmp");
    if dynamic || private.is_some_and(|tmp| tmp.is_on() || tmp.first() == "disconnected") {
        mounts.extend(["/tmp", "/var/tmp"].map(|path| (path.into(), None)));
    }
    mounts
}
