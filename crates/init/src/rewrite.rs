//! Edits of what `alloy convert` prints.

use alloy_host_lint::driver::fix;
use alloy_host_model::{Options, Source};
use alloy_host_preset::Files;
use alloy_host_syntax::{self as syntax, Block, Edit, Expr, ExprKind, Span, Statement, quote};

/// A journal job of Promtail or Grafana Agent.
pub struct JournalJob {
    /// Its cursor is stored under this name.
    pub name: String,
    /// The value of the `job` label that it gives. It is empty if it gives none.
    pub label: String,
}

/// The old positions file may be closed to Alloy, which then fails to start.
const NO_FILE: &str = "/dev/null";
const CARRIED: &str =
    "// With this, Alloy takes the positions that `positions_from` in alloy.toml carries over.";

pub fn edited(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| edit.span);
    let (mut new, mut done) = (String::new(), 0);
    for Edit { span, text: replacement } in &edits {
        if let Some(between) = text.get(done..span.start as usize) {
            new.extend([between, replacement]);
            done = span.end as usize;
        }
    }
    new + text.get(done..).unwrap_or_default()
}

/// Visits each attribute, with the blocks around it.
pub fn each_attribute<'t, 'a>(
    body: &'t [Statement<'a>],
    above: &mut Vec<&'t Block<'a>>,
    visit: &mut impl FnMut(&[&'t Block<'a>], &'t syntax::Attribute<'a>),
) {
    for statement in body {
        match statement {
            Statement::Attribute(attribute) => visit(above, attribute),
            Statement::Block(block) => {
                above.push(block);
                each_attribute(&block.body, above, visit);
                above.pop();
            }
        }
    }
}

fn components<'t, 'a>(
    file: &'t syntax::File<'a>,
) -> impl Iterator<Item = (&'t Block<'a>, &'a str)> {
    let blocks = file.body.iter().filter_map(Statement::as_block);
    blocks.filter_map(|block| Some((block, block.label?.text)))
}

/// Gives a new label to each component whose id one of the other files has.
pub fn without_clashes(text: &str, others: &Files, suffix: &str) -> String {
    let mut taken = Vec::new();
    for bytes in others.values() {
        let other = String::from_utf8_lossy(bytes);
        let file = syntax::parse(&other);
        taken.extend(
            components(&file).map(|(block, label)| format!("{}.{label}", block.name.as_str())),
        );
    }
    let file = syntax::parse(text);
    let mut edits = Vec::new();
    for (block, label) in components(&file) {
        let id = format!("{}.{label}", block.name.as_str());
        if !taken.contains(&id) {
            continue;
        }
        let mut addition = format!("_{suffix}");
        while taken.contains(&format!("{id}{addition}")) {
            addition += "_2";
        }
        edits.push(Edit { span: Span::empty(block.header().end - 1), text: addition.clone() });
        let mut rename = |expression: &Expr| {
            if let ExprKind::Path(path) = &expression.kind
                && path.as_str().starts_with(&format!("{id}."))
            {
                let end = path.span.start as usize + id.len();
                edits.push(Edit { span: Span::new(end, end), text: addition.clone() });
            }
        };
        each_attribute(&file.body, &mut Vec::new(), &mut |_, it| it.value.walk(&mut rename));
    }
    edited(text, edits)
}

/// `jobs` are in the order of the old config, as the converter's journal sources are.
pub fn with_old_positions_and_labels(text: &str, jobs: &[JournalJob]) -> String {
    let file = syntax::parse(text);
    let mut edits = Vec::new();
    for attribute in
        components(&file).filter_map(|(block, _)| block.attribute("legacy_positions_file"))
    {
        let text = format!("\n{CARRIED}\nlegacy_positions_file = {}", quote(NO_FILE));
        edits.push(Edit { span: attribute.span(), text });
    }
    let journals =
        components(&file).filter(|(block, _)| block.name.as_str() == "loki.source.journal");
    for ((block, label), job) in journals.zip(jobs) {
        let Some(receivers) = block.attribute("forward_to").map(|it| it.value.span) else {
            continue;
        };
        edits.push(Edit { span: receivers, text: format!("[loki.relabel.{label}_job.receiver]") });
        let position = format!(
            "\n{CARRIED}\nlegacy_position {{\nfile = {}\nname = {}\n}}\n}}",
            quote(NO_FILE),
            quote(&job.name)
        );
        let relabel = format!(
            include_str!("../templates/journal_job.alloy.txt"),
            label = label,
            receivers = receivers.text(text),
            id = quote(&regex::escape(&format!("loki.source.journal.{label}"))),
            job = quote(&job.label.replace('$', "$$")),
        );
        let end = block.span.end as usize;
        edits
            .push(Edit { span: Span::new(end - 1, end), text: format!("{position}\n\n{relabel}") });
    }
    edited(text, edits)
}

pub fn with_lint_fixes(text: &str) -> String {
    let lint = |sources: &[Source]| alloy_host_lint::lint(sources, &Options::default());
    let fixed = fix::apply_all(&[Source::new("converted.alloy", text)], lint);
    let fixed = fixed.and_then(|mut texts| String::from_utf8(texts.pop()?).ok());
    fixed.unwrap_or_else(|| text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_component_whose_id_is_taken_is_renamed_with_its_references() {
        let others = [("a.alloy".to_owned(), b"loki.write \"default\" { }".to_vec())].into();
        let text = "a.b \"c\" { to = [loki.write.default.receiver, loki.write.default_2.receiver] }\n\
                    loki.write \"default\" { }";
        let expected = "a.b \"c\" { to = [loki.write.default_old.receiver, loki.write.default_2.receiver] }\n\
                        loki.write \"default_old\" { }";
        assert_eq!(without_clashes(text, &others, "old"), expected);
    }
}
