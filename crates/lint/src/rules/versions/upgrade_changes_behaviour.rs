use alloy_host_model::flow::Graph;
use alloy_host_model::{AlloyVersion, Config, history};
use rustc_hash::FxHashSet;

use crate::rules::overwritten::WrittenLabel;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "upgrade-changes-behaviour",
    why: "With `--upgrade-to`: a release on the way names one of the config's components among \
          the breaking changes in its changelog. Such a change, to a metric's name or a label's \
          value, may show in no argument. An upgrade to 1.19.0, 1.19.1 or 1.19.2 also replaces the \
          `job` that a journal source has in its `labels`, which is a warning with a fix.",
    bad: r#"// with --alloy-version 1.11 --upgrade-to 1.12
prometheus.exporter.statsd "apps" { }"#,
    good: r#"// with --alloy-version 1.11 --upgrade-to 1.12
prometheus.exporter.unix "host" { }"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let Some((from, to)) = config.options.upgrade() else { return };
    overwritten_labels(config, from, to, report);
    let mut seen = FxHashSet::default();
    for component in config.all_components().filter(|it| seen.insert(it.builtin())) {
        let name = component.builtin();
        let is_in_both = history::top(name).is_none_or(|it| it.at(from).and(it.at(to)).is_some());
        if !is_in_both {
            continue;
        }
        let is_on_the_way = |release: &_| from.includes(*release) != to.includes(*release);
        for release in history::breaking(name).filter(is_on_the_way) {
            let message = format!("Alloy {release} names `{name}` among its breaking changes");
            report
                .note(component.name_span(), message)
                .help(format!("read https://github.com/grafana/alloy/releases/tag/v{release}"));
        }
    }
}

fn overwritten_labels(config: &Config, from: AlloyVersion, to: AlloyVersion, report: &mut Report) {
    for label in Graph::of(config).sources().filter_map(WrittenLabel::of) {
        match (label.is_overwritten_in(Some(from)), label.is_overwritten_in(Some(to))) {
            (false, true) => label.warn(report),
            (true, false) => label.note_return(to, report),
            _ => {}
        }
    }
}
