use alloy_host_model::catalogue::FUNCTIONS;
use alloy_host_model::history::{Name, Place, Use};
use alloy_host_model::{AlloyVersion, Config, history};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "not-in-version",
    why: "Each release of Alloy brings components, arguments, blocks and functions, and refuses \
          those of later ones. With `--alloy-version`, a config is held to that release.",
    bad: r#"// with --alloy-version 1.3
logging {
	level = sys.env("LOG_LEVEL")
}"#,
    good: r#"// with --alloy-version 1.3
logging {
	level = env("LOG_LEVEL")
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let Some(version) = history::older_version(config) else { return };
    history::visit_uses(config, &[version], &mut |used| {
        if let Some((message, help)) = fault(used, version) {
            report.error(used.at, message).help(help);
        }
    });
}

/// What holds for the newest release too is left to the rules that read the catalogue.
fn fault(used: &Use, version: AlloyVersion) -> Option<(String, String)> {
    let now = if is_in_catalogue(used) { used.state(history::newest()) } else { None };
    let Some(then) = used.state(version) else {
        let is_reported = now.is_none() && is_in_catalogue(used);
        return (used.is_written() && !is_reported).then(|| absence(used, version));
    };
    let (fault, help) = if used.is_left_out() && then.required {
        if now.is_some_and(|now| now.required) {
            return None;
        }
        ("is required".to_owned(), "add it")
    } else if let Some(misfit) = used.misfit(then) {
        if now.is_some_and(|now| used.misfit(now).is_some()) {
            return None;
        }
        (misfit.to_owned(), "write it as that release takes it")
    } else {
        if now.is_some_and(|now| now.syntax == then.syntax) {
            return None;
        }
        (format!("takes {}", used.wanted_type(then)?.noun()), "give it a value of that type")
    };
    Some((format!("{} {fault} in Alloy {version}", used.subject()), help.to_owned()))
}

/// Whether the catalogue knows the block that it stands in.
fn is_in_catalogue(used: &Use) -> bool {
    match used.place {
        Place::Block(block) => block.parent().is_none_or(|parent| parent.schema().is_some()),
        Place::Attribute(attribute) => attribute.block().schema().is_some(),
        Place::Omitted(block) => block.schema().is_some(),
        Place::Reference => true,
    }
}

fn absence(used: &Use, version: AlloyVersion) -> (String, String) {
    let message = format!("Alloy {version} lacks {}", used.subject());
    let Some(release) = used.name.and_then(|name| name.arrival(version)) else {
        return (message, "remove it, or correct the name".to_owned());
    };
    let otherwise = used.name.and_then(|name| predecessor(name, version));
    let otherwise = otherwise.map_or("remove it".to_owned(), |old| format!("write `{old}`"));
    (format!("{message}, which came in {release}"), format!("upgrade Alloy, or {otherwise}"))
}

/// The name that a function had in a version.
fn predecessor(function: &Name, version: AlloyVersion) -> Option<&'static str> {
    let name = function.name.strip_suffix("()")?;
    let old = FUNCTIONS.iter().find(|old| old.replacement().is_some_and(|new| new.name == name))?;
    history::top(&format!("{}()", old.name))?.at(version).map(|_| old.name)
}
