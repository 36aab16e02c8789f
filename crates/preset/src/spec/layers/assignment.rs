//! `--set`: a whole key, one field of a table, or the removal of one field.

use alloy_host_diagnostic::secret::{is_secret, mask_tokens};
use alloy_host_diagnostic::text::nearest;
use alloy_host_diagnostic::{Diagnostic, code};
use serde_json::{Map, Value as Json, json};

use super::{Given, Layers, read_doubts, unknown};
use crate::spec::document::{Document, Doubts, Entry};
use crate::spec::keys::{self, Key};
use crate::spec::schema::is_nested;

impl Layers {
    /// One `--set KEY=VALUE`. Of a table, `KEY.FIELD=VALUE` sets a field and `KEY-=FIELD` removes
    /// one. Both keep the other fields.
    pub fn add_assignment(&mut self, name: &str, text: &str) {
        let (name, field) = match name.split_once('.') {
            Some((name, field)) => (name, Some(field)),
            None => (name, None),
        };
        let shortened =
            if field.is_none() { name.strip_suffix('-').map(str::trim_end) } else { None };
        let name = shortened.unwrap_or(name);
        let Some(key) = keys::find(name) else {
            self.remarks.extend(unknown(name, false, &mut self.is_flag_misspelt));
            return;
        };
        let is_secret_variable =
            key.name == "environment" && field.is_some_and(|name| is_secret(name, text));
        if (key.is_secret || is_secret_variable)
            && shortened.is_none()
            && !matches!(text, "" | "{}")
        {
            let message =
                format!("`{}` is on the command line, where other users can see it", key.name);
            let warning = Diagnostic::warning(code::INVALID_VALUE, message);
            self.remarks.push(warning.help("pass it on standard input, with `-f -`"));
        }
        match field {
            None if shortened.is_none() => self.replace(&key.name, whole(key, text)),
            _ if !key.default.is_object() => self.remarks.push(has_no_fields(key)),
            Some(field) => self.set_field(key, field, text),
            None => self.remove_field(key, text.trim()),
        }
        self.expand_flags(&Default::default());
    }

    fn set_field(&mut self, key: &Key, field: &str, text: &str) {
        if key.name == "secret_env" {
            self.removed_secrets.remove(field);
        }
        // The fields of the other tables are text, though it may look like JSON.
        let entry = is_nested(key).then(|| collection(key, text)).flatten();
        let value = entry.map_or_else(|| text.into(), |entry| entry.value);
        if let Some((table, name)) = self.table_of(key, field) {
            table.insert(name.to_owned(), value);
        }
    }

    fn remove_field(&mut self, key: &Key, field: &str) {
        let is_secret_kept = key.name == "secret_env" && self.keeps_stored_secrets;
        if is_secret_kept {
            self.removed_secrets.insert(field.to_owned());
            if self.get(&key.name).is_none() {
                return;
            }
        }
        let mut names = Vec::new();
        if key.name == "config_files" && self.were_inline {
            names.extend(self.kept_files.keys().cloned());
            self.kept_files.remove(field);
        }
        let Some((table, name)) = self.table_of(key, field) else { return };
        names.extend(table.keys().cloned());
        table.shift_remove(name);
        if !is_secret_kept && !names.iter().any(|known| known == name) {
            self.remarks.push(no_such_field(key, name, &names));
        }
    }

    /// The table that `field` is about to be changed in, and its name there. `None` if the key's
    /// value is no table: that is then left to be refused.
    fn table_of<'a>(
        &mut self,
        key: &Key,
        field: &'a str,
    ) -> Option<(&mut Map<String, Json>, &'a str)> {
        let default = || Given { value: key.default.clone(), doubts: Doubts::new(), origin: None };
        let given = self.given.entry(key.name.clone()).or_insert_with(default);
        given.doubts.remove(&Some(field.to_owned()));
        // The file's line no longer holds the whole value.
        given.origin.take_if(|_| given.doubts.is_empty());
        let mut table = &mut given.value;
        if key.name == "sha256" && table.is_string() {
            *table = json!({"amd64": table, "arm64": table});
        }
        let mut name = field;
        while is_nested(key)
            && let Some((outer, inner)) = name.split_once('.')
        {
            (table, name) = (as_table(table)?.entry(outer).or_insert(Json::Null), inner);
        }
        Some((as_table(table)?, name))
    }
}

fn as_table(value: &mut Json) -> Option<&mut Map<String, Json>> {
    if value.is_null() {
        *value = Map::new().into();
    }
    value.as_object_mut()
}

/// Text stays text, unless the key takes a list or a table and the text is one.
fn whole(key: &Key, text: &str) -> Given {
    if let Some(entry) = collection(key, text) {
        return Given { doubts: read_doubts(key, &entry), value: entry.value, origin: None };
    }
    let quoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let text = quoted.filter(|inner| !inner.contains('"')).unwrap_or(text);
    Given { value: text.into(), doubts: Doubts::new(), origin: None }
}

fn collection(key: &Key, text: &str) -> Option<Entry> {
    if !(key.default.is_array() || key.default.is_object()) || !text.starts_with(['[', '{']) {
        return None;
    }
    let parsed = |file: &str, separator: &str| {
        let source = format!("{}{separator}{text}", key.name);
        Document::parse(file.into(), source.as_bytes()).ok()?.entries.pop()
    };
    parsed("a.toml", " = ").or_else(|| parsed("a.yml", ":\n  "))
}

fn has_no_fields(Key { name, .. }: &Key) -> Diagnostic {
    Diagnostic::error(code::INVALID_VALUE, format!("`{name}` is no table, so it has no fields"))
        .help(format!("give its whole value, with `--set {name}=VALUE`"))
}

fn no_such_field(key: &Key, field: &str, names: &[String]) -> Diagnostic {
    let shown = mask_tokens(&field[..field.floor_char_boundary(80)]);
    let help = match nearest(field, names.iter().map(String::as_str)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "check the name; if the field is gone already, leave this `--set` out".into(),
    };
    let message = format!("`{}` has no field `{shown}` to remove", key.name);
    Diagnostic::error(code::INVALID_VALUE, message).help(help)
}

#[cfg(test)]
mod tests {
    use alloy_host_desired::Stored;

    use super::*;

    fn on_stored(assignments: &[(&str, &str)]) -> Layers {
        let mut layers = Layers::from(&Stored {
            keys: [("sha256".to_owned(), json!("bare"))].into(),
            api_token_set: true,
            own_files: [("a.alloy".to_owned(), "digest".to_owned())].into(),
            ..Stored::default()
        });
        assignments.iter().for_each(|(key, text)| layers.add_assignment(key, text));
        layers
    }

    #[test]
    fn one_architectures_digest_leaves_the_other_the_bare_one() {
        let layers = on_stored(&[("sha256.arm64", "new")]);
        assert_eq!(layers.get("sha256").unwrap().value, json!({"amd64": "bare", "arm64": "new"}));
    }

    #[test]
    fn only_a_part_of_the_secrets_adds_to_the_stored_ones() {
        let adds = |key, text| on_stored(&[(key, text)]).adds_to_stored_secrets();
        assert!(adds("secret_env.A", "a") && adds("api_token", "a") && adds("secret_env-", "A"));
        assert!(!adds("secret_env", "{A = 'a'}") && !adds("region", "a"));
        assert_eq!(on_stored(&[("secret_env-", "A")]).removed_secrets, ["A".to_owned()].into());

        let mut on_files = Layers::default();
        on_files.add_assignment("secret_env.A", "a");
        assert!(!on_files.adds_to_stored_secrets());
    }

    #[test]
    fn kept_files_stay_until_they_are_replaced_or_removed() {
        let stay = |key, text| on_stored(&[(key, text)]).has_kept_files();
        assert!(stay("config_files.b.alloy", ""));
        assert!(!stay("config_files", "{}") && !stay("config_files-", "a.alloy"));
    }
}
