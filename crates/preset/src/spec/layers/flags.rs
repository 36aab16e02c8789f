//! `custom_args`: flags of `alloy run` as one text, which stand for other keys.

use std::collections::BTreeMap;

use alloy_host_runtime::CommandLine;
use serde_json::Value as Json;

use super::{Given, Layers};
use crate::spec::keys;

/// The unit has these already.
const IN_THE_UNIT: [&str; 4] = [
    "--disable-reporting",
    "--server.http.enable-pprof=false",
    "--server.http.disable-support-bundle",
    "--storage.path=/var/lib/alloy/data",
];

impl Layers {
    /// Replaces `custom_args` with the keys that it stands for. `beside` is what the same file sets:
    /// such a key wins over its flag, unless it has its default, which a role passes on unasked.
    pub(super) fn expand_flags(&mut self, beside: &BTreeMap<&String, &Json>) {
        let Some(given) = self.get("custom_args").cloned() else { return };
        // What is no text of flags stays, and is refused when the spec is read.
        let line = given.value.as_str().and_then(CommandLine::of_flags);
        let Some(line) = line.filter(|line| line.positional.is_empty() && given.doubts.is_empty())
        else {
            return;
        };
        self.given.remove("custom_args");
        let stated = |name: &str| {
            let key = keys::find(name)?;
            beside.get(&key.name).copied().filter(|value| **value != key.default)
        };

        let mut values = Vec::new();
        let mut others = Vec::new();
        for flag in &line.flags {
            let key = match &*flag.name.text {
                "--server.http.listen-addr" => Some("server_http_addr"),
                "--stability.level" => Some("stability_level"),
                _ => None,
            };
            match key.zip(flag.value.as_ref()) {
                Some((key, _)) if stated(key).is_some() => {}
                Some((key, value)) => values.push((key, Json::from(&*value.text))),
                None if IN_THE_UNIT.contains(&&*flag.as_word()) => {}
                None => others.push(Json::from(flag.as_word())),
            }
        }
        if !others.is_empty() {
            match stated("extra_args") {
                Some(Json::Array(items)) => others.extend(items.iter().cloned()),
                Some(item) => others.push(item.clone()),
                None => {}
            }
            values.push(("extra_args", others.into()));
        }
        for (key, value) in values {
            self.replace(key, Given { value, ..given.clone() });
            self.from_flags.insert(key);
        }
    }

    /// Whether a flag of `custom_args` has set this key.
    pub fn is_from_flags(&self, key: &str) -> bool {
        self.from_flags.contains(key)
    }
}

#[cfg(test)]
mod tests {
    use crate::spec::example;

    #[test]
    fn flags_become_keys_in_any_spelling() {
        let checked = example(
            r#"custom_args = """--stability.level experimental --disable-reporting=true --cluster.enabled
                --cluster.name 'a b' --server.http.listen-addr=127.0.0.1:9"""
            extra_args = ["--cluster.node-name=n"]"#,
        );
        assert_eq!(checked.diagnostics, []);
        let stored = &checked.stored.keys;
        assert_eq!(stored["stability_level"], "experimental");
        assert_eq!(stored["server_http_addr"], "127.0.0.1:9");
        let others = ["--cluster.enabled", "--cluster.name=a b", "--cluster.node-name=n"];
        assert_eq!(stored["extra_args"], serde_json::json!(others));
        assert!(!stored.contains_key("custom_args"));
    }

    #[test]
    fn a_key_wins_over_its_flag_unless_it_has_its_default() {
        for (stated, expected) in
            [("public-preview", "public-preview"), ("generally-available", "experimental")]
        {
            let toml = format!(
                "custom_args = '--stability.level=experimental'\nstability_level = '{stated}'"
            );
            assert_eq!(example(&toml).spec.stability_level.as_str(), expected);
        }
    }

    #[test]
    fn each_refusal_names_the_text() {
        for text in ["--cluster.name 'a", "/etc/alloy", "--stability.level=x", "--storage.path /a"]
        {
            let found = example(&format!("custom_args = \"{text}\"")).diagnostics;
            assert!(found[0].message.contains("`key:custom_args`"), "{text}: {found:?}");
        }
    }
}
