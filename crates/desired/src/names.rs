//! The paths and accounts that may be ours. They go into a unit and are later removed, so they keep
//! to a narrow form, whether a spec or a marker names them.

/// Directories of the system itself, which must never be handed to Alloy or removed with it.
const RESERVED: &[&str] = &[
    "/etc/alternatives",
    "/etc/apt",
    "/etc/cron.d",
    "/etc/default",
    "/etc/dpkg",
    "/etc/pam.d",
    "/etc/profile.d",
    "/etc/rpm",
    "/etc/security",
    "/etc/selinux",
    "/etc/ssh",
    "/etc/ssl",
    "/etc/sudoers.d",
    "/etc/sysconfig",
    "/etc/systemd",
    "/var/lib/alloy-host",
    "/var/lib/alloy-host-saved",
    "/var/lib/alloy-host-spool",
    "/var/lib/apt",
    "/var/lib/dpkg",
    "/var/lib/private",
    "/var/lib/rpm",
    "/var/lib/systemd",
];

/// Whether a reboot empties the directory that a path lies in.
pub fn is_volatile(path: &str) -> bool {
    ["/dev/shm", "/run", "/tmp", "/var/run"].iter().any(|directory| is_within(path, directory))
}

/// Whether `path` is `directory`, or lies in it.
pub fn is_within(path: &str, directory: &str) -> bool {
    std::path::Path::new(path).starts_with(directory)
}

pub fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) | None => "/",
        Some((parent, _)) => parent,
    }
}

/// 1 to `longest` ASCII letters, digits or `marks`.
pub fn is_word(text: &str, longest: usize, marks: &str) -> bool {
    (1..=longest).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

pub fn is_plain_path(path: &str) -> bool {
    let is_name = |name: &str| !matches!(name, "." | "..") && is_word(name, 200, "._-");
    path.len() <= 1024 && path.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_name))
}

/// Whether Alloy may have this directory below `root` to itself.
pub fn is_own_directory(path: &str, root: &str) -> bool {
    let is_reserved = RESERVED.iter().any(|reserved| is_within(path, reserved));
    is_plain_path(path) && path != root && is_within(path, root) && !is_reserved
}

/// Whether a unit is one that we run ourselves.
pub fn is_own_unit(name: &str) -> bool {
    name == "alloy.service" || name.starts_with("alloy-host-")
}

pub fn is_account(name: &str) -> bool {
    name != "root"
        && is_word(name, 31, "_-")
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}
