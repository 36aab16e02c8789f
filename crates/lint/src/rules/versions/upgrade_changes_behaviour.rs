use alloy_host_model::{Config, history};
use rustc_hash::FxHashSet;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "upgrade-changes-behaviour",
    why: "With `--upgrade-to`: a release on the way names one of the config's components among \
          the breaking changes in its changelog. Such a change, to a metric's name or a label's \
          value, may show in no argument.",
    bad: r#"// with --alloy-version 1.11 --upgrade-to 1.12
prometheus.exporter.statsd "apps" { }"#,
    good: r#"// with --alloy-version 1.11 --upgrade-to 1.12
prometheus.exporter.unix "host" { }"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let Some((from, to)) = config.options.upgrade() else { return };
    let mut seen = FxHashSet::default();
    for component in config.all_components().filter(|it| seen.insert(it.builtin())) {
        let name = component.builtin();
        let is_on_the_way = |release: &_| from.includes(*release) != to.includes(*release);
        let existed = history::top(name).is_none_or(|it| it.at(from).and(it.at(to)).is_some());
        for release in history::breaking(name).filter(is_on_the_way).filter(|_| existed) {
            let message = format!("Alloy {release} names `{name}` among its breaking changes");
            report
                .note(component.name_span(), message)
                .help(format!("read https://github.com/grafana/alloy/releases/tag/v{release}"));
        }
    }
}
