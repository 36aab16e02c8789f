//! `alloy-host explain`: one gate, rule, spec key or Alloy component, or a list of them all.

use alloy_host_diagnostic::report::{Report, Spelling};
use alloy_host_diagnostic::text::nearest;
use alloy_host_diagnostic::{Diagnostic, Topic, code};
use alloy_host_lint::rules;
use alloy_host_model::catalogue::nested;
use alloy_host_model::{catalogue, history};
use alloy_host_preset::spec::keys::{self, Key};
use alloy_host_preset::spec::spelling;
use serde::Serialize;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A diagnostic's code, such as `secret-mode`, a spec key or a role's variable, such as `adopt`, a component, such as `loki.write`, or a block, such as `stage.regex`
    name: Option<String>,
}

/// Every code that is not a lint rule, by the commands that report it.
pub const SECTIONS: &[(&str, &[Topic])] = &[
    ("Gates and failures of the installer", code::TOPICS),
    ("Findings of doctor and the probes", alloy_host_diagnostic::doctor_code::TOPICS),
    ("Findings of cloud and credentials", alloy_host_cloud::TOPICS),
    ("Findings of lint about its inputs and settings", alloy_host_lint::driver::TOPICS),
    ("Findings of lint in units and env files", alloy_host_lint::install::TOPICS),
    ("Findings of fmt", super::fmt::TOPICS),
    ("Findings of try and test", alloy_host_trial::code::TOPICS),
];

#[derive(Serialize)]
struct Explanation {
    code: &'static str,
    why: &'static str,
    bad: Option<&'static str>,
    good: Option<&'static str>,
}

fn explanations() -> impl Iterator<Item = Explanation> {
    let topics = SECTIONS.iter().flat_map(|(_, topics)| *topics);
    let topics =
        topics.map(|&Topic { code, why }| Explanation { code, why, bad: None, good: None });
    topics.chain(rules::all().map(|rule| Explanation {
        code: rule.code,
        why: rule.why,
        bad: Some(rule.bad),
        good: Some(rule.good),
    }))
}

pub fn run(args: &Args) -> Report {
    let Some(name) = args.name.as_deref() else { return list() };
    if let Some(found) = explanations().find(|found| found.code == name) {
        let example = |title, text: Option<&str>| {
            let lines = |text: &str| {
                text.trim().lines().map(|line| format!("    {line}\n")).collect::<String>()
            };
            text.map(|text| format!("\n{title}:\n\n{}", lines(text))).unwrap_or_default()
        };
        let text = format!(
            "{name}\n\n{}\n{}{}",
            found.why,
            example("Bad", found.bad),
            example("Good", found.good)
        );
        return Report::default().text(text).detail("explanation", found);
    }
    if let Some(key) = keys::find(name).or_else(|| spelling::key_of_alloy_role(name)) {
        return describe_key(key);
    }
    let (component, changes) = (catalogue::describe(name), history::changes(name));
    if component.is_some() || !changes.is_empty() {
        let mut text = component.as_ref().map_or(format!("{name}\n"), ToString::to_string);
        let labels = alloy_host_model::components::facts(name).labels();
        let labels: Vec<_> = labels.map(|label| label.to_string()).collect();
        if !labels.is_empty() {
            text += "\nLabels that it sets:\n";
        }
        text.extend(labels.iter().map(|label| format!("  {label}\n")));
        if !changes.is_empty() {
            text += "\nHistory since Alloy 1.0.0:\n";
        }
        text.extend(changes.iter().map(|change| format!("  {change}\n")));
        let report = Report::default().text(text).detail("labels", labels);
        return report.detail("component", component).detail("history", changes);
    }
    let blocks = nested::find(name);
    if let [block] = blocks.as_slice()
        && let Some(block) = block.describe()
    {
        return Report::default().text(block.to_string()).detail("component", block);
    }
    if !blocks.is_empty() {
        let mut paths: Vec<_> = blocks.iter().map(|block| block.path.as_str()).collect();
        paths.sort_unstable();
        let rows: String = paths.iter().map(|path| format!("  {path}\n")).collect();
        let text = format!("`{name}` differs from place to place. Explain one of these:\n\n{rows}");
        return Report::default().text(text).detail("components", paths);
    }
    let blocks = nested::all();
    let blocks = blocks.iter().flat_map(|block| [block.name(), block.path.as_str()]);
    let known = explanations().map(|found| found.code).chain(catalogue::names());
    let known = known.map(|name| -> &str { name }).chain(blocks);
    let known = known.chain(keys::all().iter().flat_map(|key| [&*key.name, &*key.variable]));
    let help = match nearest(name, known) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`alloy-host explain` lists them".into(),
    };
    let message = format!("`{name}` is no gate, rule, key, component or block");
    Report::usage(Diagnostic::error(code::USAGE, message).help(help))
}

fn describe_key(key: &Key) -> Report {
    let in_alloy_role = spelling::spelled(&format!("`key:{}`", key.name), Spelling::AlloyRole);
    let mut text = format!("{}\n\n{}\n\n", key.name, key.about);
    if let Some(choices) = (key.schema)()["enum"].as_array() {
        let choices: Vec<_> = choices.iter().map(ToString::to_string).collect();
        text += &format!("  values               {}\n", choices.join(", "));
    }
    text += &format!("  default              {}\n", key.default);
    text += &format!("  role grafana_alloy   {}\n", key.variable);
    text += &format!("  role alloy           {}\n", in_alloy_role.replace('`', ""));
    let json = serde_json::json!({
        "name": key.name,
        "variable": key.variable,
        "default": key.default,
        "description": key.about,
    });
    Report::default().text(text).detail("key", json)
}

fn list() -> Report {
    let row = |code: &str, why: &str| {
        let first = why.split_inclusive(". ").next().unwrap_or(why).split_whitespace();
        format!("  {code:<26} {}\n", first.collect::<Vec<_>>().join(" "))
    };
    let mut text = String::new();
    for (title, topics) in SECTIONS {
        text += &format!("{title}\n");
        text.extend(topics.iter().map(|topic| row(topic.code, topic.why)));
        text += "\n";
    }
    text += "Lint rules\n";
    text.extend(rules::all().map(|rule| row(rule.code, rule.why)));
    text += "\nSpec keys\n";
    text.extend(keys::all().iter().map(|key| row(&key.name, &key.about)));
    text += "\nAlloy's components and blocks\n";
    text.extend(catalogue::names().map(|name| format!("  {name}\n")));
    Report::default()
        .text(text)
        .detail("explanations", Vec::from_iter(explanations()))
        .detail("components", Vec::from_iter(catalogue::names()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_code_has_one_explanation() {
        let mut seen = std::collections::BTreeSet::new();
        let repeated: Vec<_> = super::explanations()
            .map(|found| found.code)
            .filter(|code| !seen.insert(*code))
            .collect();
        assert_eq!(repeated, [""; 0]);
    }
}
