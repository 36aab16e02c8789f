//! The stages and the relabel rules within a component.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::mask::masked;
use alloy_host_model::Block;
use alloy_host_model::flow::{Node, Role};
use alloy_host_syntax::quote;

use super::Place;
use super::expression::{Writer, place};
use crate::{Config, Result, code};

#[derive(Clone, Debug, Default)]
pub struct Step {
    pub place: Place,
    pub effect: Effect,
    /// How many `stage.match` blocks it stands in.
    pub depth: usize,
    /// The text between its braces, less the stages within.
    pub body: String,
    /// Its attributes on one line, for people.
    pub settings: String,
    /// The extracted value that it reads.
    pub source: Option<String>,
    /// The extracted values that it turns into labels or metadata.
    pub promotes: Vec<String>,
    /// The values that it is to extract, each with its expression.
    pub extracts: Vec<(String, String)>,
    /// The config does not spell it out: a source or a sink does this by itself.
    pub is_implied: bool,
}

/// What a step can do to the data that reaches it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    #[default]
    Changes,
    /// It removes labels. A log entry that is left with none is dropped.
    RemovesLabels,
    /// It drops what it matches, and may change the rest.
    Drops,
    /// It drops what it does not match.
    Keeps,
    /// It drops by chance or by the clock, so two copies of it would not agree.
    Samples,
    /// It runs the stages within it on what it matches.
    Selects,
    JoinsLines,
    JoinsParts,
    /// It leaves the data as it is.
    Observes,
}

impl Effect {
    pub fn loses_data(self) -> bool {
        matches!(self, Self::Drops | Self::Keeps | Self::JoinsLines | Self::JoinsParts)
    }
}

impl Step {
    pub fn name(&self) -> &str {
        self.place.step.as_deref().unwrap_or_default()
    }

    pub fn as_rule(&self) -> String {
        format!("rule {{\n{}}}\n", self.body)
    }

    fn implied(of: &Place, name: &str, body: String) -> Self {
        let place = Place { step: Some(name.to_owned()), ..of.clone() };
        Self { place, body, is_implied: true, ..Self::default() }
    }

    /// The rule that adds an external label, unless the series has that label already.
    pub fn external_label(sink: &Place, name: &str, value: &str) -> Self {
        let (name, value) = (quote(name), quote(&value.replace('$', "$$")));
        let body = format!(
            "source_labels = [{name}]\nregex = \"\"\ntarget_label = {name}\nreplacement = {value}\n"
        );
        Self::implied(sink, "external_labels", body)
    }

    /// What a source does after its `relabel_rules`.
    pub fn drop_internal_labels(source: &Place) -> Self {
        let body = "action = \"labeldrop\"\nregex = \"__.*\"\n".to_owned();
        Self::implied(source, "the removal of __ labels", body)
    }

    fn of(node: Node, block: Block, name: String) -> Self {
        let config = node.graph.config;
        let written = block.attributes().map(|attribute| {
            let text = config.text(attribute.span().with(attribute.syntax().value.span));
            let lines: Vec<_> = text.lines().map(str::trim).collect();
            format!("{} = {}", attribute.name(), lines.join(" "))
        });
        Self {
            place: Place { step: Some(name), ..place(node, block.span()) },
            settings: masked(&written.collect::<Vec<_>>().join(", ")),
            ..Self::default()
        }
    }
}

pub fn rules(writer: &mut Writer, node: Node, within: Block, name: &str) -> Result<Vec<Step>> {
    let rule = |(number, block): (usize, Block)| {
        let effect = match block.text("action").map(str::to_lowercase).as_deref() {
            Some("keep" | "keepequal") => Effect::Keeps,
            Some("drop" | "dropequal") | None => Effect::Drops,
            Some("labeldrop" | "labelkeep") => Effect::RemovesLabels,
            Some(_) => Effect::Changes,
        };
        let body = writer.body(node, block, &[])?;
        Ok(Step { effect, body, ..Step::of(node, block, format!("{name} {number}")) })
    };
    (1..).zip(within.blocks(name)).map(rule).collect()
}

/// Whether a stage would truncate the metadata in which each entry carries its number.
fn cuts_marks(stage: Block) -> bool {
    stage.name() == "stage.truncate"
        && stage.blocks("rule").any(|rule| {
            rule.text("source_type") == Some("structured_metadata")
                && rule.attribute("sources").is_none()
                && rule.size("limit").is_some_and(|limit| limit < 10)
        })
}

fn stage_effect(stage: Block) -> Effect {
    match stage.name() {
        "stage.match" if stage.children().next().is_some() => Effect::Selects,
        "stage.match" | "stage.drop" | "stage.split_json" => Effect::Drops,
        "stage.json" if stage.bool("drop_malformed") != Some(false) => Effect::Drops,
        "stage.sampling" | "stage.limit" => Effect::Samples,
        "stage.multiline" => Effect::JoinsLines,
        "stage.cri" => Effect::JoinsParts,
        "stage.metrics" => Effect::Observes,
        _ => Effect::Changes,
    }
}

/// Every stage, rule and processor that the config runs, under the names that a plan gives them.
pub fn all_steps(config: &Config) -> Result<Vec<(Place, Effect)>> {
    config.with_graph(|graph| {
        let mut all = Vec::new();
        for node in graph.nodes().filter(|node| node.runs()) {
            let at = |block: Block, step| Place { step, ..place(node, block.span()) };
            let mut rules = |within: Block, name| {
                let numbered = (1..).zip(within.blocks(name));
                all.extend(numbered.map(|(number, rule)| {
                    (at(rule, Some(format!("{name} {number}"))), Effect::Changes)
                }));
            };
            match (node.builtin(), node.role()) {
                ("loki.relabel" | "prometheus.relabel" | "discovery.relabel", _) => {
                    rules(**node, "rule")
                }
                ("prometheus.remote_write", _) => {
                    node.blocks("endpoint").for_each(|it| rules(it, "write_relabel_config"))
                }
                ("loki.process", _) => {
                    let stages =
                        node.descendants().filter(|block| block.name().starts_with("stage."));
                    all.extend(stages.map(|stage| {
                        (at(stage, Some(stage.name().to_owned())), stage_effect(stage))
                    }));
                }
                ("otelcol.processor.batch" | "otelcol.processor.memory_limiter", _) => {}
                (name, Role::Pass(_) | Role::Convert { .. }) if !name.starts_with("pyroscope.") => {
                    all.push((at(**node, None), Effect::Changes));
                }
                _ => {}
            }
        }
        Ok(all)
    })
}

/// Each `stage.match` is followed by the stages within it.
pub fn stages(writer: &mut Writer, node: Node, within: Block, depth: usize) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for block in within.children() {
        let effect = stage_effect(block);
        let body = match effect {
            Effect::Selects => writer.attributes(node, block, &[])?,
            Effect::JoinsLines => writer.body(node, block, &["max_wait_time"])?,
            _ => writer.body(node, block, &[])?,
        };
        if matches!(block.name(), "stage.template" | "stage.replace")
            && body.contains("getHostByName")
        {
            let message = format!("{} would ask a name server, so it is not run", block.name());
            let help =
                format!("`--skip {}` leads the sample around its component", node.full_path());
            return Err(place(node, block.span())
                .mark(Diagnostic::error(code::CALLS_OUT, message).help(help)));
        }
        if cuts_marks(block) {
            let message =
                "can't follow entries through a `limit` of under 10 bytes on all metadata";
            let error = Diagnostic::error(code::CANNOT_FOLLOW, message)
                .help("name the `sources` that it is for");
            return Err(place(node, block.span()).mark(error));
        }
        let wanted = block.value("expressions").or(block.value("mapping"));
        let extracts = wanted.iter().flat_map(|map| map.members()).filter_map(|member| {
            Some((member.key.text.to_owned(), member.value.text()?.to_owned()))
        });
        let promotes =
            block.value("values").into_iter().flat_map(|map| map.members()).map(|member| {
                member
                    .value
                    .text()
                    .filter(|name| !name.is_empty())
                    .unwrap_or(member.key.text)
                    .to_owned()
            });
        steps.push(Step {
            promotes: promotes.collect(),
            effect,
            depth,
            body,
            source: block.value("source").and_then(|source| source.text()).map(str::to_owned),
            extracts: extracts.collect(),
            ..Step::of(node, block, block.name().to_owned())
        });
        if effect == Effect::Selects {
            steps.extend(stages(writer, node, block, depth + 1)?);
        }
    }
    Ok(steps)
}
