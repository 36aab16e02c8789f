use std::sync::LazyLock;

use alloy_host_model::flow::labels::stages::{extracts, source_of};
use alloy_host_model::flow::labels::{Action, Relabel, Tracer};
use alloy_host_model::flow::{Graph, Node, Role, pattern};
use alloy_host_model::strings::re2;
use alloy_host_model::{Block, Config, Value};
use alloy_host_syntax::Location;
use rustc_hash::FxHashSet;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unbounded-label",
    why: "Each value of a label opens a stream or a series. An id, a time, a client's address or \
          a message takes ever new values, so limits are reached, and then data is refused.",
    bad: r#"loki.source.journal "host" {
	forward_to = [loki.process.fields.receiver]
}

loki.process "fields" {
	forward_to = [loki.echo.out.receiver]

	stage.logfmt {
		mapping = {"request_id" = ""}
	}

	stage.labels {
		values = {"request_id" = ""}
	}
}

loki.echo "out" { }
"#,
    good: r#"loki.source.journal "host" {
	forward_to = [loki.process.fields.receiver]
}

loki.process "fields" {
	forward_to = [loki.echo.out.receiver]

	stage.logfmt {
		mapping = {"request_id" = ""}
	}

	stage.structured_metadata {
		values = {"request_id" = ""}
	}
}

loki.echo "out" { }
"#,
    check,
};

/// What has an id of its own for each request, event or person.
const ID_OWNERS: &str = "trace span parent request req correlation session user enduser customer \
       order \
    transaction txn tx payment cart message msg query connection conn invocation thread visitor";

/// Whole names, in lower case and without their separators.
const NAMES: &str = "uuid guid tid pid traceparent timestamp time ts datetime timelocal epoch \
    message msg body line stacktrace email useremail ip clientip remoteip realip userip srcip \
    sourceip dstip ipaddr ipaddress remoteaddr clientaddr clientaddress xforwardedfor clientport \
    remoteport srcport url uri path request query querystring requesturi requesturl requestpath \
    httpurl httppath httptarget urlfull urlquery urlpath useragent httpuseragent referer \
    httpreferer dbstatement dbquerytext duration durationms latency latencyms requesttime \
    responsetime bytes bytessent bodybytessent";

/// What a log source knows of each line by itself.
const PER_LINE: [&str; 11] = [
    "__journal__pid",
    "__journal_syslog_pid",
    "__journal_message",
    "__journal__cmdline",
    "__syslog_message_proc_id",
    "__syslog_message_sequence",
    "__syslog_message_msg_counter",
    "__meta_kafka_message_offset",
    "__aws_firehose_request_id",
    "__gcp_message_id",
    "__heroku_drain_log_id",
];

fn is_unbounded(name: &str) -> bool {
    let mut plain = [0; 40];
    let letters = name.bytes().filter(u8::is_ascii_alphanumeric);
    let length =
        plain.iter_mut().zip(letters).map(|(to, from)| *to = from.to_ascii_lowercase()).count();
    let plain = std::str::from_utf8(&plain[..length]).unwrap_or_default();
    let owner = plain.strip_suffix("uuid").or(plain.strip_suffix("id"));
    let has_own_id = |owner: &str| {
        ID_OWNERS.split(' ').any(|it| owner == it || it.len() > 4 && owner.ends_with(it))
    };
    static KNOWN: LazyLock<FxHashSet<&str>> = LazyLock::new(|| NAMES.split(' ').collect());
    KNOWN.contains(plain) || owner.is_some_and(has_own_id)
}

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).nodes() {
        // `never-fed` tells of a component that gets no data, and so makes no labels.
        if !node.may_be_fed() && node.borrowers().next().is_none() {
            continue;
        }
        let mut found = |name: &str, at, help| {
            report
                .warning(
                    at,
                    format!(
                        "`{name}` takes ever new values, and each one opens a new stream or series"
                    ),
                )
                .help(help);
        };
        match node.builtin() {
            "loki.process" => {
                for stage in node.descendants() {
                    staged(node, stage, &mut |name, at| {
                        // `loki.write` sends no label that starts with `__`.
                        if !name.starts_with("__") && stays(node, name, 0) {
                            found(
                                name,
                                at,
                                "keep it with `stage.structured_metadata`, and not as a label",
                            );
                        }
                    });
                }
            }
            "loki.relabel" => {
                for (name, at) in Relabel::all(node).filter_map(|rule| copied(node, rule)) {
                    if node.runners().any(|runner| name.starts_with("__") || stays(runner, name, 0))
                    {
                        found(
                            name,
                            at,
                            "leave it out, or move it on with `stage.structured_metadata`",
                        );
                    }
                }
            }
            name if name.starts_with("otelcol.") => dimensions(node, &mut |name, at| {
                found(name, at, "leave it out; for a URL, `http.route` has few values");
            }),
            _ => {}
        }
    }
}

/// Visits the unbounded labels that a stage makes.
fn staged(node: Node, stage: Block, visit: &mut dyn FnMut(&str, Location)) {
    match stage.name() {
        "stage.labels" => {
            for entry in stage.value("values").map_or(&[][..], Value::members) {
                let (name, Some(source)) =
                    (entry.key.text, source_of(entry.key.text, &entry.value))
                else {
                    continue;
                };
                let earlier = node
                    .descendants()
                    .take_while(|it| it.span() != stage.span() && node.graph.spend(1));
                if !is_unbounded(name) && !is_unbounded(source) {
                    continue;
                }
                let setter = earlier.filter(|it| extracts(*it, source) != Some(false)).last();
                let is_metadata = stage.text("source_type") == Some("structured_metadata");
                if is_metadata || setter.is_some_and(|setter| takes_any_value(setter, source)) {
                    visit(name, entry.value.at.with(entry.key.span));
                }
            }
        }
        "stage.regex" | "stage.pattern" if stage.bool("labels_from_groups") == Some(true) => {
            let Some(value) = stage.value("expression").or(stage.value("pattern")) else { return };
            let text = value.text().unwrap_or_default();
            let names: Vec<_> = match stage.name() {
                "stage.regex" => re2::check(text).iter().flat_map(re2::Groups::named).collect(),
                _ => text.split('<').filter_map(|it| Some(it.split_once('>')?.0)).collect(),
            };
            names
                .into_iter()
                .filter(|name| is_unbounded(name) && takes_any_value(stage, name))
                .for_each(|name| visit(name, value.at));
        }
        _ => {}
    }
}

/// A file's name has few values, as has a group that lists its own. A template may have cut them
/// down.
fn takes_any_value(setter: Block, name: &str) -> bool {
    let group = setter.text("expression").and_then(|it| it.split_once(&format!("<{name}>")));
    let choices = group.and_then(|(_, rest)| pattern::choices(rest.split_once(')')?.0));
    let lists_values = choices.is_some_and(|mut all| all.all(|choice| choice.rest.is_none()));
    !lists_values && setter.name() != "stage.template" && setter.text("source") != Some("filename")
}

/// The label into which a rule copies what is different on each line.
fn copied<'a>(node: Node<'a>, rule: Relabel<'a>) -> Option<(&'a str, Location)> {
    let name = match rule.action? {
        Action::LabelMap if rule.regex?.contains("__journal_") => {
            PER_LINE.into_iter().find(|label| rule.matches(node, label) == Some(true))?
        }
        Action::Replace => {
            let is_per_line =
                rule.sources?.iter().filter_map(Value::text).any(|it| PER_LINE.contains(&it));
            let is_whole =
                pattern::matches_everything(rule.regex?) || pattern::bare(rule.regex?) == ".+";
            rule.target.filter(|name| {
                is_per_line && is_whole && !name.starts_with("__") && rule.uses_groups(node)
            })?
        }
        _ => return None,
    };
    Some((name, rule.block.span()))
}

/// Visits the unbounded attributes that an OpenTelemetry component makes labels of.
fn dimensions(node: Node, visit: &mut dyn FnMut(&str, Location)) {
    let mut names = |value: Option<&Value>| {
        for value in value.into_iter().flat_map(|it| it.list().unwrap_or(std::slice::from_ref(it)))
        {
            let all = value.text().unwrap_or_default().split(',').map(str::trim);
            all.filter(|name| is_unbounded(name)).for_each(|name| visit(name, value.at));
        }
    };
    match node.builtin() {
        "otelcol.connector.servicegraph" => names(node.value("dimensions")),
        "otelcol.connector.spanlogs" => names(node.value("labels")),
        "otelcol.connector.spanmetrics"
            if node.number("aggregation_cardinality_limit").is_none_or(|it| it == 0.0) =>
        {
            node.descendants()
                .filter(|it| it.name().ends_with("dimension"))
                .for_each(|it| names(it.value("name")));
        }
        "otelcol.connector.count" => node.descendants().for_each(|it| names(it.value("key"))),
        "otelcol.processor.attributes" => {
            let is_hint = |it: &Block| {
                matches!(it.text("key"), Some("loki.attribute.labels" | "loki.resource.labels"))
            };
            node.blocks("action").filter(is_hint).for_each(|hint| names(hint.value("value")));
        }
        _ => {}
    }
}

/// Whether a label that a node sets is still there at a sink.
fn stays(node: Node, name: &str, depth: u8) -> bool {
    let goes_on = |next: Node| match next.role() {
        Role::Pass(_) if next.builtin().starts_with("loki.") => {
            depth < 32 && stays(next, name, depth + 1)
        }
        Role::Pass(_) => false,
        _ => true,
    };
    let counts = || node.descendants().any(|stage| stage.name() == "stage.metrics");
    !Tracer::new(name).leaving(node).origins.is_empty()
        && (node.outputs().any(|edge| edge.to().is_none_or(goes_on)) || counts())
}
