//! Paths. Ours go into a unit and are later removed, so they keep to a narrow form.

use super::{Invalid, text_type};

/// Directories of the system itself, which must never be handed to Alloy or removed with it.
const RESERVED: &[&str] = &[
    "/etc/alternatives",
    "/etc/apt",
    "/etc/cron.d",
    "/etc/default",
    "/etc/dpkg",
    "/etc/pam.d",
    "/etc/profile.d",
    "/etc/security",
    "/etc/ssh",
    "/etc/ssl",
    "/etc/sudoers.d",
    "/etc/systemd",
    "/var/lib/alloy-host",
    "/var/lib/apt",
    "/var/lib/dpkg",
    "/var/lib/private",
    "/var/lib/systemd",
];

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

fn plain(path: String) -> Result<String, Invalid> {
    let path = path.strip_suffix('/').unwrap_or(&path);
    let is_name = |name: &str| !matches!(name, "" | "." | "..") && super::is_word(name, 200, "._-");
    match path.strip_prefix('/') {
        Some(rest) if path.len() <= 1024 && rest.split('/').all(is_name) => Ok(path.to_owned()),
        _ => Err(Invalid::expected(
            "a plain absolute path",
            "names of A-Z a-z 0-9 . _ - between slashes, with no `.` or `..`",
        )),
    }
}

fn below(path: String, root: &str) -> Result<String, Invalid> {
    let help = format!("use a directory of Alloy's own, such as {root}/alloy");
    let outside = || Invalid::new(format!("which is not below {root}"), &help);
    if path == "/" {
        return Err(outside());
    }
    let path = plain(path)?;
    if path == root || !is_within(&path, root) {
        return Err(outside());
    }
    if RESERVED.iter().any(|reserved| is_within(&path, reserved)) {
        return Err(Invalid::new("which belongs to the system", help));
    }
    Ok(path)
}

text_type!(PlainPath, plain);
text_type!(ConfigDir, |path| below(path, "/etc"));
text_type!(StateDir, |path| below(path, "/var/lib"));
text_type!(
    /// A file that is only read. Made absolute, so that a stored spec still finds it.
    SourcePath,
    |path| {
        let absolute = std::path::absolute(&path).ok().filter(|_| !path.contains('\0'));
        absolute
            .and_then(|path| path.into_os_string().into_string().ok())
            .ok_or_else(|| Invalid::expected("a path", "the path of a file on this host"))
    }
);
