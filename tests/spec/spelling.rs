//! A message names a key as its reader writes it.

use crate::render_with;

#[test]
fn the_help_is_spelled_as_the_file_or_as_the_caller_asks() {
    let toml = "region = 'US'\nloki_url = 'http://loki.test/push'";
    let yaml = "region: US\nloki_url: http://loki.test/push";
    let inventory = "decdn_region: US\ngrafana_alloy_loki_url: http://loki.test/push";
    for (spec, spelling, key, fix) in [
        (toml, None, "loki_url", "loki_allow_http = true"),
        (yaml, None, "loki_url", "loki_allow_http: true"),
        (inventory, None, "grafana_alloy_loki_url", "grafana_alloy_loki_allow_http: true"),
        (inventory, Some("--spelling=toml"), "loki_url", "loki_allow_http = true"),
        (
            yaml,
            Some("--spelling=alloy"),
            "alloy_spec.loki_url",
            "alloy_spec: {loki_allow_http: true}",
        ),
    ] {
        let arguments: Vec<_> = ["-f", "-"].into_iter().chain(spelling).collect();
        let rendered = render_with(spec, &arguments);
        assert!(
            rendered.first("message").starts_with(&format!("\"`{key}` is")),
            "{}",
            rendered.json
        );
        assert!(rendered.first("help").ends_with(&format!("set `{fix}`\"")), "{}", rendered.json);
    }
}
