//! Our one line in another program's TOML file. All else stays byte for byte, and is never shown.

use alloy_host_desired::Setting;
use toml_edit::{DocumentMut, Item, Value};

const MARK: &str = " # set by alloy-host";

pub(crate) fn line(Setting { key, value, .. }: &Setting) -> String {
    format!("{key} = {}{MARK}\n", Value::from(value))
}

fn is_marked(line: &str) -> bool {
    line.trim_end().ends_with(MARK)
}

pub(crate) fn is_ours(setting: &Setting, text: &str) -> bool {
    text.lines().any(|line| is_marked(line) && line.contains(&setting.key))
}

/// By us, or by the operator.
pub(crate) fn is_set(Setting { table, key, .. }: &Setting, text: &str) -> bool {
    text.parse::<DocumentMut>()
        .is_ok_and(|file| file.get(table).and_then(|it| it.get(key)).is_some())
}

/// `None` if the key can't be added so that taking it out gives this text again.
pub fn add(setting: &Setting, text: &str) -> Option<String> {
    if is_set(setting, text) {
        return Some(text.to_owned());
    }
    let mut file: DocumentMut = text.parse().ok()?;
    let is_new = !file.contains_key(&setting.table);
    let table = file.entry(&setting.table).or_insert(toml_edit::table()).as_table_mut()?;
    if is_new || (table.is_implicit() && !table.is_dotted()) {
        *table.decor_mut() = toml_edit::Decor::new("", MARK);
    }
    table.insert(&setting.key, Item::Value(Value::from(&setting.value).decorated(" ", MARK)));

    // toml_edit writes LF, ends the last line, and drops a byte order mark.
    let mut edited = file.to_string();
    if !text.is_empty() && !text.ends_with('\n') && edited.ends_with('\n') {
        edited.pop();
    }
    if text.contains("\r\n") {
        edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if text.starts_with('\u{feff}') {
        edited.insert(0, '\u{feff}');
    }
    (remove(setting, &edited) == text).then_some(edited)
}

/// By lines: toml_edit would take the comments above the key along.
pub(crate) fn remove(setting: &Setting, text: &str) -> String {
    let without = |is_ours: &dyn Fn(&str) -> bool| {
        let mut kept: String = text.split_inclusive('\n').filter(|line| !is_ours(line)).collect();
        if !text.ends_with('\n') && kept.ends_with('\n') {
            kept.truncate(kept.strip_suffix("\r\n").map_or(kept.len() - 1, str::len));
        }
        kept
    };
    let key_only = without(&|line| is_marked(line) && line.contains(&setting.key));
    // A table that we added stays if the operator has put keys of their own in it.
    let is_empty = |file: DocumentMut| {
        file.get(&setting.table)
            .and_then(Item::as_table)
            .is_some_and(|it| it.get_values().is_empty())
    };
    if key_only.parse().is_ok_and(is_empty) { without(&is_marked) } else { key_only }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::setting;

    #[test]
    fn the_line_goes_in_and_comes_out_byte_for_byte() {
        for original in [
            "",
            "# app\n[tracing] # ours\nport = 9090\n\n[cache]\nsize = 1\n# end\n",
            "[tracing]\r\nport = 9090\r\n",
            "\u{feff}[tracing]\n",
            "[cache]\nsize = 1",
            "[cache]\r\nsize = 1",
            "[ \"tracing\" ]",
            "tracing.level = \"info\"\n[cache]\n",
            "motd = '''\n[tracing]\n'''\n[tracing.extra]\na = 1\n",
        ] {
            let edited = add(&setting(), original).unwrap_or_else(|| panic!("{original:?}"));
            let file: DocumentMut = edited.parse().unwrap();
            assert_eq!(file["tracing"]["endpoint"].as_str(), Some(&*setting().value));
            assert!(is_ours(&setting(), &edited));
            assert_eq!(add(&setting(), &edited).as_ref(), Some(&edited));
            assert_eq!(remove(&setting(), &edited), original);
        }
    }

    #[test]
    fn a_key_added_to_our_table_keeps_its_table() {
        let edited = add(&setting(), "[cache]\n").unwrap() + "level = \"debug\"\n";
        let file: DocumentMut = remove(&setting(), &edited).parse().unwrap();
        assert_eq!(file["tracing"]["level"].as_str(), Some("debug"));
        assert!(file["tracing"].get("endpoint").is_none());
    }

    #[test]
    fn an_inline_table_is_not_edited() {
        assert_eq!(add(&setting(), "tracing = { port = 9090 }\n"), None);
    }
}
