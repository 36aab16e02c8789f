use alloy_host_model::history::{State, Use};
use alloy_host_model::{AlloyVersion, Config, Options, history};

use super::{changed_in, visit_upgrade};
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "upgrade-breaks",
    why: "With `--upgrade-to`: the config relies on something that the other release has removed, \
          requires, takes in another form or has put behind a flag, so that release won't load it.",
    bad: r#"// with --alloy-version 1.4 --upgrade-to 1.19
otelcol.exporter.logging "console" { }"#,
    good: r#"// with --alloy-version 1.4 --upgrade-to 1.19
loki.echo "console" { }"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    visit_upgrade(config, |used, from, to| {
        if let Some((message, help)) = fault(used, (from, to), config.options) {
            report.error(used.at, message).help(help);
        }
    });
    let Some(to) = config.options.upgrade_to else { return };
    let Some(first) = config.all_components().next() else { return };
    let newest = history::newest();
    if config.options.alloy_version.is_none() {
        report
            .error(first.span(), format!("the version to upgrade to {to} from is not stated"))
            .help("pass `--alloy-version`, or set `alloy_version` in alloy-host.toml");
    } else if (to.major, to.minor) > (newest.major, newest.minor) {
        report
            .warning(first.span(), format!("what changes after Alloy {newest} is not known"))
            .help(format!("read the release notes up to {to}, or upgrade alloy-host"));
    }
}

fn fault(
    used: &Use,
    way @ (from, to): (AlloyVersion, AlloyVersion),
    options: &Options,
) -> Option<(String, &'static str)> {
    const REWRITE: &str = "change it together with the upgrade";
    let (before, after) = (used.state(from), used.state(to));
    let says = |what: &str, release| format!("{} {what} in Alloy {release}", used.subject());
    if !used.is_written() {
        let required = |state: Option<&State>| state.is_some_and(|it| it.required);
        return (used.is_left_out() && required(after) && !required(before))
            .then(|| (says("is required", changed_in(used, way, required)), "add it"));
    }
    let before = before?;
    let Some(after) = after else {
        let is_later = used.name?.arrival(to).is_some_and(|release| from.includes(release));
        let what = if is_later { "does not exist yet" } else { "is removed" };
        let release = changed_in(used, way, |state| state.is_some());
        return Some((says(what, release), "replace it or remove it first"));
    };
    let is_refused = |state: &State| {
        if state.community { !options.community } else { state.stability < options.stability }
    };
    if let Some(misfit) = used.misfit(after)
        && used.misfit(before).is_none()
    {
        let release = changed_in(used, way, |state| used.misfit(state?));
        Some((says(misfit, release), REWRITE))
    } else if let Some(syntax) = used.wanted_type(after).filter(|it| before.syntax != Some(*it)) {
        let release = changed_in(used, way, |state| state?.syntax);
        Some((says(&format!("takes {}", syntax.noun()), release), REWRITE))
    } else if is_refused(after) && !is_refused(before) {
        let level =
            if after.community { "a community component" } else { after.stability.as_str() };
        let release = changed_in(used, way, |state| state.map(is_refused));
        Some((says(&format!("is {level}"), release), "run Alloy with the flag that allows it"))
    } else {
        None
    }
}
