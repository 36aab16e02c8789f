use alloy_host_model::Config;

use super::out_of_range::{quantity_text, shown};
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "scrape-timeout",
    why: "Alloy won't load a scrape whose time-out, 10s unless set, is above its interval.",
    bad: r#"prometheus.scrape "app" {
	targets         = []
	forward_to      = []
	scrape_interval = "5s"
}"#,
    good: r#"prometheus.scrape "app" {
	targets         = []
	forward_to      = []
	scrape_interval = "5s"
	scrape_timeout  = "5s"
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for scrape in config.components("prometheus.scrape") {
        let Some(written) = scrape.value("scrape_timeout").or(scrape.value("scrape_interval"))
        else {
            continue;
        };
        let Some(interval) = scrape.duration("scrape_interval") else { continue };
        let Some(timeout) = scrape.duration("scrape_timeout") else { continue };
        if timeout > interval {
            let [timeout, interval] =
                ["scrape_timeout", "scrape_interval"].map(|name| shown(*scrape, name));
            let most = quantity_text(*scrape, "scrape_interval");
            report
                .error(
                    written.at,
                    format!("the time-out, {timeout}, is above the interval, {interval}"),
                )
                .help(format!("set `scrape_timeout` to \"{most}\" or less"));
        }
    }
}
