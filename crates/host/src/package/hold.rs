//! Keeps apt, dnf and zypper from upgrading the package. dpkg and rpm, which we run, don't look here.

use std::path::Path;

use anyhow::{Context, Result};

use super::NAME;
use crate::files::{self, Ownership, PinnedPath};
use crate::selinux;

/// A file of our own. It leaves the marks of `apt-mark` to the operator.
pub const APT_FILE: &str = "/etc/apt/preferences.d/alloy-host.pref";
/// `a=now` is whatever version is installed.
pub const APT_PIN: &str = "\
Explanation: alloy-host upgrades Alloy, so that each new version is checked before it runs.
Package: alloy
Pin: release a=now
Pin-Priority: 1001
";

/// These two have no directory for drop-ins, so we edit the files.
const DNF_FILE: &str = "/etc/dnf/dnf.conf";
const ZYPPER_FILE: &str = "/etc/zypp/locks";

const DNF_KEY: &str = "excludepkgs";
const ZYPPER_LOCK: &str =
    "\ntype: package\nmatch_type: glob\ncase_sensitive: on\nsolvable_name: alloy\n\n";

/// The file of each manager that this host has for packages of this format.
pub fn files(format: &str) -> Vec<&'static str> {
    let signs: &[(&str, &'static str)] = match format {
        "deb" => &[("/etc/apt/preferences.d", APT_FILE)],
        _ => &[(DNF_FILE, DNF_FILE), ("/etc/zypp", ZYPPER_FILE)],
    };
    signs.iter().filter(|(sign, _)| Path::new(sign).exists()).map(|(_, file)| *file).collect()
}

/// For dnf's or zypper's file.
pub fn is_held(file: &str) -> bool {
    let text = files::text(file).unwrap_or_default();
    edited(file, &text, false) != text
}

pub fn set(file: &str, is_wanted: bool) -> Result<()> {
    if is_held(file) == is_wanted {
        return Ok(());
    }
    let pinned = PinnedPath::open(file)?;
    let Some(old) = files::if_present(pinned.open_file())? else {
        let public = Ownership { mode: 0o644, ..Ownership::PRIVATE };
        pinned.write(edited(file, "", is_wanted).as_bytes(), public)?;
        return selinux::restore_label(file, false);
    };
    let text = String::from_utf8(files::read_limited(&old)?).ok().context("it is not UTF-8")?;
    match edited(file, &text, is_wanted) {
        text if text.is_empty() => Ok(pinned.remove()?),
        text => Ok(pinned.rewrite(&old, text.as_bytes())?),
    }
}

fn edited(file: &str, text: &str, is_wanted: bool) -> String {
    match (file == DNF_FILE, is_wanted) {
        (true, true) => add_exclusion(text),
        (true, false) => remove_exclusion(text),
        (false, true) if text.is_empty() || text.ends_with('\n') => format!("{text}{ZYPPER_LOCK}"),
        (false, true) => format!("{text}\n{ZYPPER_LOCK}"),
        (false, false) => remove_lock(text),
    }
}

/// The index of `[main]`, and that of the `excludepkgs` in it which counts.
fn find_exclusions(lines: &[String]) -> (Option<usize>, Option<usize>) {
    let (mut main, mut exclusions, mut is_in_main) = (None, None, false);
    for (index, line) in lines.iter().enumerate() {
        if line.trim_start().starts_with('[') {
            is_in_main = line.trim_start().starts_with("[main]");
            if is_in_main {
                main = Some(index);
            }
        } else if is_in_main && line.split_once('=').is_some_and(|(key, _)| key.trim() == DNF_KEY) {
            exclusions = Some(index);
        }
    }
    (main, exclusions)
}

fn lines(text: &str) -> Vec<String> {
    text.split_inclusive('\n').map(String::from).collect()
}

fn add_exclusion(text: &str) -> String {
    let mut lines = lines(text);
    match find_exclusions(&lines) {
        (_, Some(index)) => lines[index] = lines[index].replacen('=', &format!("={NAME},"), 1),
        (Some(main), None) => {
            if !lines[main].ends_with('\n') {
                lines[main].push('\n');
            }
            lines.insert(main + 1, format!("{DNF_KEY}={NAME}\n"));
        }
        (None, None) => lines.insert(0, format!("[main]\n{DNF_KEY}={NAME}\n")),
    }
    lines.concat()
}

fn remove_exclusion(text: &str) -> String {
    let mut lines = lines(text);
    let (_, Some(index)) = find_exclusions(&lines) else { return text.to_owned() };
    let (key, list) = lines[index].split_once('=').unwrap_or_default();
    if list.trim() == NAME {
        lines.remove(index);
        return lines.concat();
    }
    let is_separator = |c: char| c == ',' || c.is_whitespace();
    let kept = list.split_inclusive(is_separator).map(|item| match item.strip_prefix(NAME) {
        Some("" | "," | " ") => "",
        Some(line_end @ ("\n" | "\r")) => line_end,
        _ => item,
    });
    lines[index] = format!("{key}={}", String::from_iter(kept));
    lines.concat()
}

/// zypper writes the file anew whenever a lock changes, so ours may have moved.
fn remove_lock(text: &str) -> String {
    if text.contains(ZYPPER_LOCK) {
        return text.replacen(ZYPPER_LOCK, "", 1);
    }
    let name = format!("solvable_name: {NAME}");
    let is_other = |lock: &&str| !lock.lines().any(|line| line.trim() == name);
    text.split_inclusive("\n\n").filter(is_other).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hold_joins_what_is_there_and_leaves_no_trace() {
        for (file, before, held) in [
            (DNF_FILE, "[main]\ngpgcheck=1\n", "[main]\nexcludepkgs=alloy\ngpgcheck=1\n"),
            (DNF_FILE, "[main]\r\nexcludepkgs = a b\r\n", "[main]\r\nexcludepkgs =alloy, a b\r\n"),
            (DNF_FILE, "[main]\nexcludepkgs=alloy-x\n", "[main]\nexcludepkgs=alloy,alloy-x\n"),
            (
                DNF_FILE,
                "[main]\n[repo]\nexcludepkgs=alloy\n",
                "[main]\nexcludepkgs=alloy\n[repo]\nexcludepkgs=alloy\n",
            ),
            (ZYPPER_FILE, "", ZYPPER_LOCK),
            (ZYPPER_FILE, "solvable_name: a\n", &format!("solvable_name: a\n{ZYPPER_LOCK}")),
        ] {
            assert_eq!(edited(file, before, false), before);
            assert_eq!(edited(file, before, true), held);
            assert_eq!(edited(file, held, false), before);
        }
    }

    #[test]
    fn a_hold_is_found_wherever_it_has_moved() {
        assert_eq!(
            remove_exclusion("[main]\nexcludepkgs=a alloy\nb=1\n"),
            "[main]\nexcludepkgs=a \nb=1\n"
        );
        assert_eq!(remove_lock("solvable_name: alloy\n\nsolvable_name: a\n"), "solvable_name: a\n");
    }
}
