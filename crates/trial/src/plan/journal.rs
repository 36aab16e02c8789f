//! What `loki.source.journal` makes of an entry. The real one reads only journald's binary files.

use super::Source;
use crate::item::{Item, Labels};

const PRIORITIES: [&str; 8] =
    ["emerg", "alert", "crit", "error", "warning", "notice", "info", "debug"];

impl Source {
    /// The entry's fields come as `details`, and leave as `__journal_` labels.
    pub(super) fn imitate_journal(&self, entry: &Item) -> Result<Item, String> {
        let fields = &entry.details;
        if !self.selects(fields) {
            return Err("`matches` does not select it".to_owned());
        }
        let line = if self.setting("format_as_json") == "true" {
            // Go's encoder escapes these.
            let json = serde_json::to_string(fields).unwrap_or_default();
            json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026")
        } else {
            entry.line.clone().unwrap_or_default()
        };
        if line.is_empty() {
            return Err("it has no MESSAGE".to_owned());
        }
        let labels = if self.has_rules { self.field_labels(fields) } else { Labels::new() };
        Ok(Item { line: Some(line), labels, timestamp: entry.timestamp, ..Item::default() })
    }

    /// Matches of one field are alternatives, and every field must have one that holds.
    fn selects(&self, fields: &Labels) -> bool {
        let matches =
            || self.setting("matches").split_whitespace().filter_map(|it| it.split_once('='));
        let holds = |field| {
            matches().any(|(name, value)| {
                name == field && fields.get(name).is_some_and(|it| it == value)
            })
        };
        matches().all(|(field, _)| holds(field))
    }

    fn field_labels(&self, fields: &Labels) -> Labels {
        let mut labels = Labels::new();
        let mut label = String::new();
        let mut add = |name: &str, value: &str| {
            label.clear();
            label.extend(["__journal_", name]);
            label.make_ascii_lowercase();
            let is_read = self.labels_read.as_ref().is_none_or(|read| read.contains(&label));
            if is_read && !value.is_empty() {
                labels.insert(label.clone(), value.to_owned());
            }
        };
        if let Some(priority) = fields.get("PRIORITY") {
            let keyword = priority.parse().ok().and_then(|level: usize| PRIORITIES.get(level));
            add("priority_keyword", keyword.copied().unwrap_or(priority));
        }
        for (name, value) in fields {
            add(name, value);
        }
        labels
    }
}
