//! Changes some variables of the secret file, and keeps every other byte.

use std::collections::BTreeSet;

use alloy_host_diagnostic::secret::Secret;
use alloy_host_runtime::env_file::EnvFile;

/// `line` spells an assignment.
pub fn set<'a>(
    mut bytes: Vec<u8>,
    variables: impl Iterator<Item = (&'a str, &'a Secret)>,
    line: impl Fn(&str, &Secret) -> String,
) -> Vec<u8> {
    for (key, value) in variables {
        let assignment = line(key, value).into_bytes();
        match EnvFile::parse(&bytes).get(key) {
            Some(entry) if entry.value == *value => {}
            Some(entry) => drop(bytes.splice(entry.bytes.clone(), assignment)),
            None => {
                if bytes.last().is_some_and(|last| *last != b'\n') {
                    bytes.push(b'\n');
                }
                bytes.extend(assignment.into_iter().chain([b'\n']));
            }
        }
    }
    bytes
}

/// Of a repeated key every line goes, or an earlier value would come into force.
pub fn remove(bytes: &[u8], keys: &BTreeSet<String>) -> Vec<u8> {
    let file = EnvFile::parse(bytes);
    let mut bytes = bytes.to_vec();
    for entry in file.entries.iter().rev().filter(|entry| keys.contains(&entry.key)) {
        let rest = bytes.get(entry.bytes.end..).unwrap_or_default();
        let line_break = ["\r\n", "\n"].into_iter().find(|it| rest.starts_with(it.as_bytes()));
        bytes.drain(entry.bytes.start..entry.bytes.end + line_break.map_or(0, str::len));
    }
    bytes
}

#[cfg(test)]
mod tests {
    use alloy_host_desired::variables::assignment;

    use super::*;

    #[test]
    fn the_other_lines_stay_byte_for_byte() {
        let file = b"# mine\r\nA=1\r\nB='two\nlines'\nC = 3\nA=2\nD=4";
        let rest = remove(file, &["A".to_owned(), "B".to_owned()].into());
        let (three, new) = (Secret::new("3"), Secret::new("$\""));

        let changed = set(rest, [("C", &three), ("E", &new)].into_iter(), assignment);

        assert_eq!(String::from_utf8(changed).unwrap(), "# mine\r\nC = 3\nD=4\nE=\"\\$\\\"\"\n");
    }
}
