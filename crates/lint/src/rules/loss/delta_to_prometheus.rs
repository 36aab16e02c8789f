use alloy_host_model::Config;
use alloy_host_model::flow::{Graph, Node, Role, Signals};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "delta-to-prometheus",
    why: "`otelcol.exporter.prometheus` drops counters and histograms that hold deltas, which is \
          all that `otelcol.connector.count` makes.",
    bad: r#"otelcol.connector.count "spans" {
	output {
		metrics = [otelcol.exporter.prometheus.out.input]
	}
}

otelcol.exporter.prometheus "out" {
	forward_to = []
}
"#,
    good: r#"otelcol.connector.count "spans" {
	output {
		metrics = [otelcol.processor.deltatocumulative.sum.input]
	}
}

otelcol.processor.deltatocumulative "sum" {
	output {
		metrics = [otelcol.exporter.prometheus.out.input]
	}
}

otelcol.exporter.prometheus "out" {
	forward_to = []
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let makes_deltas = |node: &Node| match node.builtin() {
        "otelcol.connector.count" => true,
        "otelcol.connector.spanmetrics" => node.text("aggregation_temporality") == Some("DELTA"),
        _ => false,
    };
    let is_summed = |node: Node| {
        !matches!(node.role(), Role::Pass(_))
            || matches!(
                node.builtin(),
                "otelcol.processor.deltatocumulative" | "otelcol.processor.transform"
            )
    };
    for maker in
        Graph::of(config).with_role(|it| matches!(it, Role::Convert { .. })).filter(makes_deltas)
    {
        let mut reached = maker.downstream(Signals::METRICS, |node| !is_summed(node)).into_iter();
        if let Some(exporter) = reached.find(|node| node.builtin() == "otelcol.exporter.prometheus")
        {
            let message = format!(
                "`{}` makes deltas, which `{}` drops",
                maker.full_path(),
                exporter.full_path()
            );
            report
                .warning(maker.span(), message)
                .help("put an `otelcol.processor.deltatocumulative` between them");
        }
    }
}
