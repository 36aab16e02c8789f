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
    has_extension(path, &SUFFIXES)
}

fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    path.extension().is_some_and(|own| wanted.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
}

pub fn is_template(path: &Path, bytes: &[u8]) -> bool {
    if !has_suffix(path) {
        return is_unmarked_template(path, bytes);
    }
    let inner = path.with_extension("");
    if has_extension(&inner, &OTHER_KINDS) {
        return false;
    }
    let plain = without_tags(&String::from_utf8_lossy(bytes));
    match rendered_kind(&plain) {
        // `/etc/default/alloy` is often made from `default.alloy.j2`.
        Kind::Env | Kind::Unit => false,
        _ if has_extension(&inner, &["alloy", "river"]) => true,
        kind => kind == Kind::Alloy && looks_like_alloy(&plain),
    }
}

/// The kind of file that a template renders, by its content.
pub fn renders(bytes: &[u8]) -> Kind {
    rendered_kind(&without_tags(&String::from_utf8_lossy(bytes)))
}

fn rendered_kind(without_tags: &str) -> Kind {
    // A header such as `{{ ansible_managed | comment }}` says nothing of the kind.
    let content = without_tags.trim_start_matches(|it: char| it == '_' || it.is_whitespace());
    Kind::by_content(content.as_bytes())
}

/// Ansible needs no suffix, so `templates/config.alloy` is a template if it has Jinja's tags.
fn is_unmarked_template(path: &Path, bytes: &[u8]) -> bool {
    if !has_extension(path, &["alloy"]) {
        return false;
    }
    let has = |tag: &[u8]| memchr::memmem::find(bytes, tag).is_some();
    let path = std::path::absolute(path).unwrap_or_default();
    let mut above = path.ancestors().skip(1).take(2);
    above.any(|directory| directory.ends_with("templates"))
        && (has(b"{{") || has(b"{%"))
        && std::str::from_utf8(bytes).is_ok_and(|text| Template::parse(text, Dialect::File).is_ok())
}

/// Whether a template is a role's, and is not named as the main config. Roles often add such a file
/// to Alloy's directory, and use a sink that another role has put there.
pub fn may_be_drop_in(path: &Path) -> bool {
    let is_main = path.file_name().is_some_and(|name| name.to_string_lossy().contains("config"));
    !is_main && super::variables::role_of(path).is_some()
}
