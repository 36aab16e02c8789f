//! What OpenTelemetry's components do to one attribute. What is not understood breaks the proof.

use alloy_host_model::flow::{Node, Role, Signals, pattern};
use alloy_host_model::{Block, Value};
use alloy_host_syntax::Str;

use super::{Effect, Level};

pub(super) fn effect(node: Node, signal: Signals, level: Level, key: &str) -> Effect {
    let lists = |name| node.texts(name).map(|keys| keys.contains(&key));
    match node.builtin().trim_start_matches("otelcol.processor.") {
        _ if !matches!(node.role(), Role::Pass(_)) => Effect::Breaks,
        "transform" => transform(node, signal, level, key),
        "attributes" if level == Level::Record => {
            let always = node.block("include").or(node.block("exclude")).is_none();
            node.blocks("action").fold(Effect::Keeps, |all, it| all.then(action(it, key, always)))
        }
        "groupbyattrs" => Effect::keeps_if(lists("keys") == Some(false)),
        "redaction" => Effect::keeps_if(lists("ignored_keys") == Some(true)),
        "resourcedetection" if level == Level::Resource => {
            Effect::keeps_if(node.bool("override") == Some(false))
        }
        "discovery" if level == Level::Resource => {
            Effect::keeps_if(node.text("operation_type") == Some("insert"))
        }
        "span" if level == Level::Record => {
            Effect::keeps_if(node.descendants().all(|it| it.name() != "to_attributes"))
        }
        _ => Effect::Keeps,
    }
}

fn action(action: Block, key: &str, always: bool) -> Effect {
    let is_constant = action.value("value").is_some();
    match (action.text("action"), action.text("key"), action.text("pattern")) {
        (Some("insert"), ..) => Effect::Keeps,
        (Some("upsert"), Some(own), _) if own == key && is_constant && always => Effect::Sets,
        (Some("upsert" | "update"), Some(own), _) => Effect::keeps_if(own != key || is_constant),
        (Some("extract"), _, Some(pattern)) => {
            Effect::keeps_if(!pattern.contains(&format!("<{key}>")))
        }
        (_, Some(own), Some("")) => Effect::keeps_if(own != key),
        _ => Effect::Breaks,
    }
}

fn transform(node: Node, signal: Signals, level: Level, key: &str) -> Effect {
    let (name, record) = match signal {
        Signals::METRICS => ("metric", "datapoint"),
        Signals::LOGS => ("log", "log"),
        _ => ("trace", "span"),
    };
    let owner = if level == Level::Resource { "resource" } else { record };
    // Alloy runs the `statements` block last, wherever it stands.
    let inferred = node.blocks("statements").map(|block| (block, block.value(name)));
    let grouped =
        node.children().filter(|block| block.name().strip_suffix("_statements") == Some(name));
    let mut effect = Effect::Keeps;
    for (block, list) in grouped.map(|block| (block, block.value("statements"))).chain(inferred) {
        let Some(statements) = list.map_or(Some(&[][..]), Value::list) else {
            effect = Effect::Breaks;
            continue;
        };
        let context = block.text("context").unwrap_or_default();
        let is_conditional =
            block.value("conditions").is_some_and(|it| it.list().is_none_or(|all| !all.is_empty()));
        // A statement of an inner context runs only for data that has such an item.
        let always = !is_conditional && context != "spanevent";
        let edit = Edit { node, key, owner, is_own_context: context == owner };
        for statement in statements {
            effect = effect.then(match edit.effect(&node.sketch(statement)) {
                Effect::Sets if !always => Effect::Keeps,
                effect => effect,
            });
        }
    }
    effect
}

struct Edit<'a> {
    node: Node<'a>,
    key: &'a str,
    /// The context whose attributes matter.
    owner: &'a str,
    is_own_context: bool,
}

impl Edit<'_> {
    fn effect(&self, statement: &str) -> Effect {
        let Some((editor, arguments)) = statement.split_once('(') else { return Effect::Breaks };
        let (editor, arguments) = (editor.trim(), arguments.trim_start());
        let qualified = arguments.strip_prefix(self.owner).and_then(|rest| rest.strip_prefix('.'));
        let path = qualified.or(self.is_own_context.then_some(arguments));
        let Some(rest) = path.and_then(|path| path.strip_prefix("attributes")) else {
            let regroups = editor.starts_with("aggregate_on_") && self.owner == "datapoint";
            return Effect::keeps_if(!regroups || self.is_quoted_in(arguments));
        };
        let Some(index) = rest.trim_start().strip_prefix('[') else {
            return self.on_all(editor, rest.trim_start().trim_start_matches(',').trim_start());
        };
        match string(index) {
            Some((key, _)) if key != self.key => Effect::Keeps,
            Some((_, rest)) if editor == "set" => {
                let value =
                    rest.strip_prefix(']').and_then(|rest| rest.trim_start().strip_prefix(','));
                match value
                    .and_then(string)
                    .and_then(|(text, rest)| Some((text, rest.strip_prefix(')')?)))
                {
                    Some((text, "")) if !text.is_empty() => Effect::Sets,
                    constant => {
                        Effect::keeps_if(constant.is_some_and(|(text, _)| !text.is_empty()))
                    }
                }
            }
            _ => Effect::Breaks,
        }
    }

    /// An editor that is given all the attributes, and then `arguments`.
    fn on_all(&self, editor: &str, arguments: &str) -> Effect {
        let first = string(arguments).map(|(text, _)| text);
        let finds = |regex: String| {
            pattern::matches(self.node.graph, &format!(".*(?:{regex}).*"), self.key)
        };
        Effect::keeps_if(match editor {
            "delete_key" => first.is_some_and(|key| key != self.key),
            "delete_matching_keys" => first.and_then(finds) == Some(false),
            "keep_matching_keys" => first.and_then(finds) == Some(true),
            "keep_keys" | "limit" => self.is_quoted_in(arguments),
            "merge_maps" => arguments.contains("\"insert\")"),
            _ => false,
        })
    }

    fn is_quoted_in(&self, arguments: &str) -> bool {
        let arguments = arguments.split(" where ").next().unwrap_or_default();
        arguments.contains(&format!("\"{}\"", self.key))
    }
}

/// The string that starts `text`, and what follows it.
fn string(text: &str) -> Option<(String, &str)> {
    let text = text.trim();
    let mut escaped = false;
    let closes = |character| {
        let closes = character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        closes
    };
    let (raw, rest) = text.split_at(text.strip_prefix('"')?.find(closes)? + 2);
    Some((Str { raw }.value().into_owned(), rest.trim_start()))
}
