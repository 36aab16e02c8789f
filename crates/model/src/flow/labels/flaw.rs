//! Regexes that can match no value of their source labels, whatever the data.

use super::{Action, Relabel};
use crate::flow::pattern::{self, Choice};

/// The cause and the fix.
type Flaw = (&'static str, &'static str);

const UNIT: &str = "__journal__systemd_unit";

/// Labels with few values, the values, and the fix.
const CLOSED: [(&[&str], &str, &str); 4] = [
    (
        &["__journal_priority_keyword"],
        "emerg alert crit error warning notice info debug",
        "use emerg, alert, crit, error, warning, notice, info or debug",
    ),
    (
        &["__journal_priority"],
        "0 1 2 3 4 5 6 7",
        "use 0 to 7, or read `__journal_priority_keyword`",
    ),
    (
        &["__syslog_message_severity", "__gelf_message_level"],
        "emergency alert critical error warning notice informational debug",
        "use emergency, alert, critical, error, warning, notice, informational or debug",
    ),
    (
        &["__meta_kubernetes_pod_phase"],
        "Pending Running Succeeded Failed Unknown",
        "use Pending, Running, Succeeded, Failed or Unknown",
    ),
];

impl Relabel<'_> {
    pub fn flaw(self) -> Option<Flaw> {
        let regex = self.regex.filter(|regex| !pattern::bare(regex).is_empty())?;
        match self.sources? {
            [] => None,
            [only] if only.text() == Some("__name__") => self.for_names(regex),
            // A spec may give any regex of units to drop, and one that misses loses no data.
            [only] if only.text() == Some(UNIT) && self.action == Some(Action::Drop) => None,
            [only] => for_label(only.text()?, regex),
            _ => {
                let separator = self.separator.filter(|it| !it.is_empty())?;
                let lacks = |it: Choice| it.rest.is_none() && !it.start.contains(separator);
                pattern::choices(regex)?.all(lacks).then_some((
                    "the source labels are joined by a separator that the regex lacks",
                    "write the values with the separator between them, as in \"a;b\"",
                ))
            }
        }
    }

    fn for_names(self, regex: &str) -> Option<Flaw> {
        let regex = Some(pattern::bare(regex)).filter(|it| !it.contains(['(', '[', '\\', '{']))?;
        let is_glob = |it: &str| it.ends_with("_*") || it.contains("_*_") || it.ends_with('_');
        // One bad alternative makes a `drop` miss some, and only all make a `keep` drop all.
        let has_glob = match self.action? {
            Action::Keep => regex.split('|').all(is_glob),
            _ => regex.split('|').any(is_glob),
        };
        if has_glob {
            return Some((
                "a regex must match the whole name, and is no glob",
                "end a prefix with `.*`",
            ));
        }
        let is_list = regex.split('|').all(|it| it.contains([' ', ',', '\n', '\t']));
        is_list.then_some((
            "no metric's name holds a blank or a comma",
            "join the names with `|` alone",
        ))
    }
}

fn for_label(label: &str, regex: &str) -> Option<Flaw> {
    let none = |fits: &dyn Fn(Choice) -> bool| Some(!pattern::choices(regex)?.any(fits));
    let (is_flawed, cause, help) = match label {
        UNIT => (
            none(&|it| it.rest.is_some() || it.start.is_empty())?,
            "the regex must match a unit's whole name, with its suffix",
            "add the suffix, as in `nginx.service`",
        ),
        "__meta_docker_container_name" => (
            none(&|it| it.start.is_empty() || it.start.starts_with('/'))?,
            "a container's name starts with a slash, and the regex does not",
            "start each name with `/`",
        ),
        _ => {
            let (_, values, help) = CLOSED.iter().find(|(labels, ..)| labels.contains(&label))?;
            let fits = |it: Choice| {
                it.start.is_empty() || values.split(' ').any(|value| it.matches(value))
            };
            (none(&fits)?, "the regex matches none of the values that this label takes", *help)
        }
    };
    is_flawed.then_some((cause, help))
}
