//! Paths. Ours go into a unit and are later removed, so they keep to a narrow form.

use alloy_host_desired::names::{is_own_directory, is_plain_path};
pub use alloy_host_desired::names::{is_within, parent};

use super::{Invalid, text_type};

fn plain(path: String) -> Result<String, Invalid> {
    let path = path.strip_suffix('/').unwrap_or(&path);
    let form = "names of A-Z a-z 0-9 . _ - between slashes, with no `.` or `..`";
    is_plain_path(path)
        .then(|| path.to_owned())
        .ok_or(Invalid::expected("a plain absolute path", form))
}

fn below(path: String, root: &str) -> Result<String, Invalid> {
    let path = if path == "/" { path } else { plain(path)? };
    let problem = if path == root || !is_within(&path, root) {
        format!("which is not below {root}")
    } else if is_own_directory(&path, root) {
        return Ok(path);
    } else {
        "which belongs to the system".into()
    };
    Err(Invalid::new(problem, format!("use a directory of Alloy's own, such as {root}/alloy")))
}

text_type!(PlainPath, plain);
text_type!(ConfigDir, |path| below(path, "/etc"));
text_type!(StateDir, |path| below(path, "/var/lib"));
text_type!(
    /// A file that is only read. Made absolute, so that a stored spec still finds it.
    SourcePath,
    |path| {
        let absolute = if path.contains('\0') { None } else { std::path::absolute(&path).ok() };
        absolute
            .and_then(|path| path.into_os_string().into_string().ok())
            .ok_or_else(|| Invalid::expected("a path", "the path of a file on this host"))
    }
);
