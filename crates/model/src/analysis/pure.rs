//! The functions of the standard library that make one text from others.

use std::borrow::Cow;

/// The result of a function under its present name, or `None` if it isn't worked out here.
pub(super) fn call(function: &str, arguments: &[Cow<str>]) -> Option<String> {
    Some(match (function, arguments) {
        ("convert.nonsensitive", [text]) => text.to_string(),
        ("coalesce", [.., last]) => {
            arguments.iter().find(|text| !text.is_empty()).unwrap_or(last).to_string()
        }
        ("file.path_join", parts) => path_join(parts),
        ("string.format", [format, values @ ..]) => self::format(format, values)?,
        ("string.to_lower", [text]) if text.is_ascii() => text.to_ascii_lowercase(),
        ("string.to_upper", [text]) if text.is_ascii() => text.to_ascii_uppercase(),
        ("string.trim_space", [text]) => text.trim().to_owned(),
        ("string.trim_prefix", [text, prefix]) => {
            text.strip_prefix(&**prefix).unwrap_or(text).to_owned()
        }
        ("string.trim_suffix", [text, suffix]) => {
            text.strip_suffix(&**suffix).unwrap_or(text).to_owned()
        }
        // Only a replacement that can't grow the text, so that nested calls can't blow it up.
        ("string.replace", [text, from, to]) if !from.is_empty() && to.len() <= from.len() => {
            text.replace(&**from, to)
        }
        _ => return None,
    })
}

/// Go's `Sprintf`, as far as `%s` and `%v`.
fn format(format: &str, values: &[Cow<str>]) -> Option<String> {
    let (mut text, mut values, mut characters) = (String::new(), values.iter(), format.chars());
    while let Some(character) = characters.next() {
        match (character, (character == '%').then(|| characters.next())) {
            (_, None) | (_, Some(Some('%'))) => text.push(character),
            (_, Some(Some('s' | 'v'))) => text += values.next()?,
            _ => return None,
        }
    }
    values.next().is_none().then_some(text)
}

/// Go's `filepath.Join`, which also drops `.` and resolves `..`.
fn path_join(parts: &[Cow<str>]) -> String {
    let Some(first) = parts.iter().find(|part| !part.is_empty()) else { return String::new() };
    let (absolute, mut names) = (first.starts_with('/'), Vec::new());
    for name in parts.iter().flat_map(|part| part.split('/')) {
        match name {
            "" | "." => {}
            ".." if absolute || names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    match (absolute, names.join("/")) {
        (true, path) => format!("/{path}"),
        (false, path) if path.is_empty() => ".".to_owned(),
        (false, path) => path,
    }
}
