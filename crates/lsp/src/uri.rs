//! Between `file:` URIs and paths.

use std::path::{Path, PathBuf};

use lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    let rest = uri.as_str().strip_prefix("file://")?;
    let rest = rest.strip_prefix("localhost").filter(|path| path.starts_with('/')).unwrap_or(rest);
    native(percent_decode_str(rest).collect())
}

pub fn uri_of(path: &Path) -> Option<Uri> {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let bytes = if cfg!(windows) {
        from_windows(path.to_str()?).into_bytes()
    } else {
        path.as_os_str().as_encoded_bytes().to_vec()
    };
    format!("file://{}", percent_encode(&bytes, ESCAPED).to_string().replacen("%3A/", ":/", 1))
        .parse()
        .ok()
}

#[cfg(unix)]
fn native(bytes: Vec<u8>) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStringExt;

    bytes.starts_with(b"/").then(|| std::ffi::OsString::from_vec(bytes).into())
}

#[cfg(not(unix))]
fn native(bytes: Vec<u8>) -> Option<PathBuf> {
    Some(to_windows(&String::from_utf8(bytes).ok()?).into())
}

/// `/c:/a` is on a drive, and `server/share/a` on another machine.
#[cfg(any(test, not(unix)))]
fn to_windows(path: &str) -> String {
    path.strip_prefix('/').map_or_else(|| format!("//{path}"), str::to_owned).replace('/', r"\")
}

/// A canonical path starts with `\\?\`.
fn from_windows(path: &str) -> String {
    let remote = path.strip_prefix(r"\\?\UNC\");
    let path = path.strip_prefix(r"\\?\").unwrap_or(path);
    let remote = remote.or(path.strip_prefix(r"\\"));
    remote.map_or_else(|| format!("/{path}"), str::to_owned).replace('\\', "/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drives_and_shares_of_windows_have_uris() {
        for (in_uri, plain, canonical) in [
            ("/c:/a b/é.alloy", r"c:\a b\é.alloy", r"\\?\c:\a b\é.alloy"),
            ("server/share/a", r"\\server\share\a", r"\\?\UNC\server\share\a"),
        ] {
            assert_eq!(to_windows(in_uri), plain);
            assert_eq!([plain, canonical].map(from_windows), [in_uri; 2]);
        }
    }
}
