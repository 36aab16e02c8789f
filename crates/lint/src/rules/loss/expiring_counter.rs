use alloy_host_model::flow::Graph;
use alloy_host_model::{Block, Config};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "expiring-counter",
    why: "`stage.metrics` deletes a series that has not changed for `max_idle_duration`, 5 minutes \
          by default. A counter of a rare event then starts at 1 each time, and `increase` sees \
          no rise. A gauge that is added to loses its total in the same way.",
    bad: r#"loki.process "app" {
	forward_to = []

	stage.regex {
		expression = `(?P<crash>out of memory)`
	}

	stage.metrics {
		metric.counter {
			name   = "crashes_total"
			source = "crash"
			action = "inc"
		}
	}
}
"#,
    good: r#"loki.process "app" {
	forward_to = []

	stage.regex {
		expression = `(?P<crash>out of memory)`
	}

	stage.metrics {
		metric.counter {
			name              = "crashes_total"
			source            = "crash"
			action            = "inc"
			max_idle_duration = "720h"
		}
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).processes() {
        for metric in node.descendants() {
            let kind = match metric.name() {
                "metric.counter" if counts_some_lines(metric) => "counter",
                "metric.gauge" if metric.text("action").is_some_and(|it| it != "set") => "gauge",
                _ => continue,
            };
            if metric.attribute("max_idle_duration").is_none() {
                report
                    .note(
                        metric.span(),
                        format!("this {kind} is deleted after 5 minutes with no match"),
                    )
                    .help("set `max_idle_duration` above the longest pause between two matches");
            }
        }
    }
}

/// A counter of every line is idle only when the whole log is, so it is not reported.
fn counts_some_lines(counter: Block) -> bool {
    let mut around = std::iter::successors(counter.parent(), |block| block.parent());
    counter.bool("match_all") == Some(false) || around.any(|it| it.name() == "stage.match")
}
