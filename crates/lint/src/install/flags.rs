//! The mistakes in a command line on which `alloy run` exits at once.

use alloy_host_diagnostic::Level;
use alloy_host_diagnostic::text::nearest;
use alloy_host_model::strings::duration;
use alloy_host_runtime::command_line::{CommandLine, FLAGS, Flag, FlagType, TRUE};
use alloy_host_runtime::unit_file::Word;
use alloy_host_runtime::variables::known;
use alloy_host_syntax::Location;

use super::{FLAG, UnitReport};

const EXPERIMENTAL: [&str; 3] = [
    "feature.prometheus.direct-fanout.enabled",
    "server.http.enable-graphql",
    "server.http.enable-graphql-playground",
];

const FALSE: [&str; 6] = ["0", "f", "F", "false", "FALSE", "False"];

/// `start` is the place of the `ExecStart=` that holds the command line.
pub fn check(line: &CommandLine, start: &Location, report: &mut UnitReport) {
    line.flags.iter().for_each(|flag| check_flag(flag, report));
    // After a flag that Alloy lacks, the next word could be anything.
    if line.flags.iter().all(|flag| flag.takes.is_some())
        && line.positional.iter().all(|word| known(&word.text).is_some())
    {
        check_paths(line, start, report);
    }
    check_stability(line, report);
}

fn check_flag(Flag { name, takes, value }: &Flag, report: &mut UnitReport) {
    let Some(written) = known(&name.text) else { return };
    let Some(takes) = *takes else { return unknown_flag(written, &name.at, report) };
    let wanted = match value {
        Some(value) => expected(value, takes),
        None => Some("a value".to_owned()),
    };
    if let Some(wanted) = wanted {
        let message = format!("`{written}` needs {wanted}, so Alloy exits at once");
        report.add(Level::Error, FLAG, &name.at, message, format!("give it {wanted}"));
    }
}

fn check_paths(line: &CommandLine, start: &Location, report: &mut UnitReport) {
    let (at, message, help) = match line.positional.as_slice() {
        [] | [_] if line.is_incomplete => return,
        [run, _] if run.text == "run" => return,
        [run] if run.text == "run" => (
            start,
            "`alloy run` is given no config",
            "end the command with the config's path; if a variable holds it, set that",
        ),
        [run, paths @ .., last] if run.text == "run" => {
            let is_bool = |word: &&Word| matches!(word.text.as_str(), "true" | "false");
            match paths.iter().chain([last]).find(is_bool) {
                Some(word) => (
                    &word.at,
                    "a boolean flag takes no second word, so Alloy sees two configs and exits",
                    "join the value to its flag with `=`",
                ),
                None => (
                    &last.at,
                    "`alloy run` takes one path, and is given more",
                    "name one file, or a directory of `.alloy` files",
                ),
            }
        }
        _ => (start, "the command lacks `run`", "write `alloy run [flags] CONFIG`"),
    };
    report.add(Level::Error, FLAG, at, message, help);
}

fn check_stability(line: &CommandLine, report: &mut UnitReport) {
    let level = line.flag("stability.level").map_or(Some(""), known);
    if line.is_incomplete || matches!(level, None | Some("experimental")) {
        return;
    }
    for name in EXPERIMENTAL {
        if !line.is_on(name) {
            continue;
        }
        let Some(word) = line.value(name) else { continue };
        let message = format!("`--{name}` is experimental, so Alloy exits at once");
        let help = "add `--stability.level=experimental`, or remove the flag";
        report.add(Level::Error, FLAG, &word.at, message, help);
    }
}

/// What the value should have been. `None` if it is right, or can't be known.
fn expected(value: &Word, takes: FlagType) -> Option<String> {
    let text = known(&value.text)?;
    let (fits, wanted) = match takes {
        FlagType::Text => return None,
        FlagType::Bool => {
            (TRUE.contains(&text) || FALSE.contains(&text), "true or false".to_owned())
        }
        FlagType::Number => (text.parse::<i64>().is_ok(), "a whole number".to_owned()),
        FlagType::Duration => (duration::parse(text).is_ok(), "a duration such as 90s".to_owned()),
        FlagType::OneOf(all) => (all.contains(&text), format!("one of {}", all.join(", "))),
    };
    if fits { None } else { Some(wanted) }
}

fn unknown_flag(written: &str, at: &Location, report: &mut UnitReport) {
    let name = written.trim_start_matches('-');
    let help = match (name, nearest(name, FLAGS.map(|(name, _)| name))) {
        ("config.expand-env", _) => "remove it, and read variables with `sys.env(\"NAME\")`".into(),
        ("config.file" | "config", _) => "give the config's path as the last word".into(),
        ("log.level" | "log.format", _) => "set it in the config's `logging` block".into(),
        ("server.http.address", _) => "use `--server.http.listen-addr`".into(),
        (_, Some(nearest)) => format!("did you mean `--{nearest}`?"),
        (_, None) => "remove it; `alloy run --help` lists the flags".to_owned(),
    };
    let message = format!("`alloy run` has no flag `{written}`, so Alloy exits at once");
    report.add(Level::Error, FLAG, at, message, help);
}
