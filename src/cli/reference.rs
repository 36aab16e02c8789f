//! Generates `docs/reference/` from the code. `UPDATE=1 cargo test reference` rewrites the pages.

use alloy_host_lint::rules;
use alloy_host_preset::spec::{keys, schema};
use serde_json::Value as Json;

use super::{EXIT_CODES, describe, explain};

const NOTICE: &str = "<!-- Generated from the code by `UPDATE=1 cargo test reference`. -->";

fn cell(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
}

fn spec() -> String {
    let mut page = format!(
        "# Spec keys\n\n{NOTICE}\n\nIn an inventory a key has the prefix `{}`, unless its row names another variable. \
         [Operating a host](../operating.md#the-spec) has the forms of values.\n\n\
         | key | type | default | meaning |\n|---|---|---|---|\n",
        keys::PREFIX
    );
    for key in keys::all() {
        let schema = (key.schema)();
        let choices = schema["enum"]
            .as_array()
            .map(|choices| choices.iter().filter_map(Json::as_str).collect::<Vec<_>>().join(", "));
        let kind = choices.unwrap_or_else(|| {
            schema["type"].to_string().replace(['[', ']', '"'], "").replace(',', " or ")
        });
        let default = match &key.default {
            Json::String(text) if text.is_empty() => String::new(),
            Json::String(text) => format!("`{}`", cell(text)),
            other => format!("`{}`", other.to_string().replace(',', ", ")),
        };
        let variable = if key.variable.starts_with(keys::PREFIX) {
            String::new()
        } else {
            format!(" In an inventory: `{}`.", key.variable)
        };
        page +=
            &format!("| `{}` | {kind} | {default} | {}{variable} |\n", key.name, cell(&key.about));
    }
    page
}

fn commands() -> String {
    let mut page = format!("# Commands\n\n{NOTICE}\n\nExit codes:\n\n```text\n{EXIT_CODES}\n```\n");
    for mut command in describe::commands() {
        let help = command.render_help().to_string();
        let lines: Vec<_> = help.lines().map(str::trim_end).collect();
        page += &format!(
            "\n## {}\n\n```text\n{}\n```\n",
            command.get_bin_name().unwrap(),
            lines.join("\n")
        );
    }
    page
}

fn codes() -> String {
    let mut page = format!(
        "# Codes\n\n{NOTICE}\n\n`alloy-host explain CODE` prints one. Lint rules have [their own page](rules.md).\n"
    );
    for (title, topics) in explain::SECTIONS {
        page += &format!("\n## {title}\n\n| code | meaning |\n|---|---|\n");
        page.extend(
            topics.iter().map(|topic| format!("| `{}` | {} |\n", topic.code, cell(topic.why))),
        );
    }
    page
}

fn lint_rules() -> String {
    let mut page =
        format!("# Lint rules\n\n{NOTICE}\n\nEach example runs as a test of its rule.\n");
    for rule in rules::all() {
        let (bad, good) = (rule.bad.trim(), rule.good.trim());
        page += &format!(
            "\n## {}\n\n{}\n\nBad:\n\n```alloy\n{bad}\n```\n\nGood:\n\n```alloy\n{good}\n```\n",
            rule.code, rule.why
        );
    }
    page
}

#[test]
fn the_reference_pages_are_current() {
    let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference");
    for (name, page) in [
        ("spec.md", spec()),
        ("commands.md", commands()),
        ("codes.md", codes()),
        ("rules.md", lint_rules()),
        ("spec.schema.json", format!("{:#}\n", schema::schema())),
    ] {
        if std::env::var_os("UPDATE").is_some() {
            std::fs::create_dir_all(&directory).unwrap();
            std::fs::write(directory.join(name), &page).unwrap();
        }
        let is_current =
            std::fs::read_to_string(directory.join(name)).is_ok_and(|kept| kept == page);
        assert!(is_current, "docs/reference/{name} is stale: run `UPDATE=1 cargo test reference`");
    }
}
