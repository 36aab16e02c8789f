//! Tells which files are templates of an Alloy config.

use std::path::Path;

use alloy_host_jinja::{Dialect, Template, without_tags};

use crate::driver::embedded::looks_like_alloy;
use crate::driver::inputs::Kind;

const SUFFIXES: [&str; 3] = ["j2", "jinja", "jinja2"];
/// Files of these kinds may quote a config, and are none.
const OTHER_KINDS: [&str; 8] = ["yaml", "yml", "json", "md", "sh", "service", "env", "py"];

/// Whether the name marks a Jinja template, of any kind of file.
pub fn has_suffix(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| SUFFIXES.iter().any(|known| suffix == *known))
}

pub fn is_template(path: &Path, bytes: &[u8]) -> bool {
    if !has_suffix(path) {
        return is_unmarked_template(path, bytes);
    }
    let inner = path.with_extension("");
    if inner.extension().is_some_and(|suffix| OTHER_KINDS.iter().any(|other| suffix == *other)) {
        return false;
    }
    let plain = without_tags(&String::from_utf8_lossy(bytes));
    // A header such as `{{ ansible_managed | comment }}` says nothing of the kind.
    let content = plain.trim_start_matches(|it: char| it == '_' || it.is_whitespace());
    match Kind::by_content(content.as_bytes()) {
        // `/etc/default/alloy` is often made from `default.alloy.j2`.
        Kind::Env | Kind::Unit => false,
        _ if Kind::by_suffix(&inner) == Some(Kind::Alloy) => true,
        kind => kind == Kind::Alloy && looks_like_alloy(content),
    }
}

/// Ansible needs no suffix, so `templates/config.alloy` is a template if it has Jinja's tags.
fn is_unmarked_template(path: &Path, bytes: &[u8]) -> bool {
    let has = |tag: &[u8]| memchr::memmem::find(bytes, tag).is_some();
    if Kind::by_suffix(path) != Some(Kind::Alloy) || !has(b"{{") && !has(b"{%") {
        return false;
    }
    let path = std::path::absolute(path).unwrap_or_default();
    let mut above = path.ancestors().skip(1).take(2);
    above.any(|directory| directory.ends_with("templates"))
        && std::str::from_utf8(bytes).is_ok_and(|text| Template::parse(text, Dialect::File).is_ok())
}
