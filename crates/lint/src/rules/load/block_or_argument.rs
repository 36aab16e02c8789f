use alloy_host_model::catalogue::Type;
use alloy_host_model::{Config, history};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "block-or-argument",
    why: "A block and an argument that holds an object look alike, but Alloy takes only the one \
          that the component defines. A block has no `=`, and no commas.",
    bad: r#"prometheus.remote_write "cloud" {
	endpoint = { url = "https://metrics.example.com/api/v1/write" }
}"#,
    good: r#"prometheus.remote_write "cloud" {
	endpoint {
		url = "https://metrics.example.com/api/v1/write"
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for attribute in config.attributes() {
        if let Some(field) = attribute.field().filter(|field| field.ty().is_none())
            && !history::came_later(attribute.block(), field.name, history::State::is_block)
        {
            let (name, each) = (field.name, if field.repeats() { ", once for each" } else { "" });
            report
                .error(attribute.name_span(), format!("`{name}` is a block, not an argument"))
                .help(format!("write `{name} {{ ... }}`{each}, without `=` or commas"));
        }
    }
    for block in config.blocks().filter(|block| block.schema().is_none()) {
        let name = block.name();
        let Some(ty) = block.parent().and_then(|parent| parent.schema()?.field(name)?.ty()) else {
            continue;
        };
        if block.parent().is_some_and(|it| history::came_later(it, name, |it| !it.is_block())) {
            continue;
        }
        let help = match ty {
            Type::Map(_) | Type::Object(_) => {
                format!("write `{name} = {{ key = value, }}`, with a comma after each")
            }
            _ => format!("write `{name} = ` and a value of type {ty}"),
        };
        report.error(block.name_span(), format!("`{name}` is an argument, not a block")).help(help);
    }
}
