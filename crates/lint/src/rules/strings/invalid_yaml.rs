use std::fs::File;
use std::path::Path;

use alloy_host_model::strings::yaml;
use alloy_host_model::strings::yaml::Shape;
use alloy_host_model::{Config, Value};

use super::check_attribute;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "invalid-yaml",
    why: "The blackbox, SNMP, SQL Server and statsd exporters take YAML, in a string or a file, and \
          won't load if it has a mistake. All but statsd also refuse a key that they do not know.",
    bad: r#"prometheus.exporter.blackbox "web" {
	config = "{modules: {up: {prober: http, time_out: 5s}}}"
}"#,
    good: r#"prometheus.exporter.blackbox "web" {
	config = "{modules: {up: {prober: http, timeout: 5s}}}"
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for component in config.all_components() {
        let (shape, inline, file) = match component.builtin().strip_prefix("prometheus.exporter.") {
            Some("blackbox") => (&yaml::BLACKBOX, "config", "config_file"),
            Some("snmp") => (&yaml::SNMP, "config", "config_file"),
            Some("mssql") => (&yaml::MSSQL, "query_config", ""),
            Some("statsd") => (&yaml::STATSD, "", "mapping_config_path"),
            _ => continue,
        };
        check_attribute(*component, inline, "YAML", &|text| yaml::check(text, shape), report);
        if config.options.read_imports
            && let Some(path) = component.value(file)
        {
            check_file(config, path, shape, report);
        }
    }
}

/// A file that is not on this machine may well be on Alloy's, and is passed over.
fn check_file(
    config: &Config,
    value: &Value,
    shape: &'static Shape,
    report: &mut Report,
) -> Option<()> {
    let name = value.text()?;
    let path = Path::new(config.files().get(value.at.file as usize)?.name).parent()?.join(name);
    // Opening a pipe or a device could block for ever.
    if !path.is_file() {
        return None;
    }
    let bytes = File::open(path).and_then(alloy_host_syntax::read).ok()?;
    let text = alloy_host_syntax::decode(&bytes).ok()?;
    let fault = yaml::check(text, shape).err()?;
    let line = text[..fault.at.start].matches('\n').count() + 1;
    let message = format!("invalid YAML in line {line} of {name}: {}", fault.message);
    report.error(value.at, message).help(fault.help);
    Some(())
}
