//! Takes secrets out of a config, and into the keys of the secret file.

use std::path::Path;

use alloy_host_host::identity::read_regular;
use alloy_host_lint::rules::security::SECRET_IN_FILE;
use alloy_host_model::{Options, Source, analyse};
use alloy_host_runtime::env_file::EnvFile;
use alloy_host_syntax::{self as syntax, Block, Edit, Expr, ExprKind, Span, quote};
use base64::Engine;

use crate::draft::Draft;
use crate::rewrite::{each_attribute, edited};

const DEFAULT_FILE: &str = "/etc/grafana-alloy.env";
const SPARE_FILE: &str = "/etc/alloy-host-secrets.env";

/// Replaces each secret that lint finds with a `sys.env` that gives the same text.
pub fn lift(text: &str, draft: &mut Draft) -> String {
    let options = Options { partial: true, ..Options::default() };
    let findings = analyse(&[Source::new("config.alloy", text)], &options, |config| {
        alloy_host_lint::check(config, [&SECRET_IN_FILE]).findings
    });
    let places = findings.iter().filter(|it| it.code == SECRET_IN_FILE.code && it.at.file == 0);
    let places: Vec<_> = places.map(|finding| finding.at.span).collect();
    let overlaps = |span: Span| places.iter().any(|it| it.start < span.end && span.start <= it.end);

    let file = syntax::parse(text);
    let mut edits = Vec::new();
    each_attribute(&file.body, &mut Vec::new(), &mut |above, attribute| {
        for (span, value) in literals(&attribute.value).into_iter().filter(|it| overlaps(it.0)) {
            let name = variable_name(above, attribute.name.text);
            // A variable holds one line, and a key has several.
            let text = if value.contains(char::is_control) {
                let encoded = base64::engine::general_purpose::STANDARD.encode(value);
                format!(
                    "encoding.from_base64(sys.env({}))",
                    quote(&draft.add_secret(&name, &encoded))
                )
            } else {
                format!("sys.env({})", quote(&draft.add_secret(&name, &value)))
            };
            edits.push(Edit { span, text });
        }
    });
    edited(text, edits)
}

/// Those that are not empty, and not the name of a variable.
fn literals(whole: &Expr) -> Vec<(Span, String)> {
    let (mut found, mut names) = (Vec::new(), Vec::new());
    whole.walk(&mut |part| match &part.kind {
        ExprKind::Call { callee, arguments, .. } => {
            if matches!(&callee.kind, ExprKind::Path(path) if matches!(path.as_str(), "sys.env" | "env")) {
                names.extend(arguments.iter().map(|argument| argument.span));
            }
        }
        ExprKind::String(text) => found.push((part.span, text.value().into_owned())),
        ExprKind::Number(number) => found.push((part.span, number.raw.to_owned())),
        _ => {}
    });
    found.retain(|(span, value)| !names.contains(span) && !value.is_empty());
    found
}

/// Such as `LOKI_WRITE_DEFAULT_PASSWORD`.
fn variable_name(above: &[&Block], attribute: &str) -> String {
    let component = above.iter().find(|block| block.name.as_str() != "declare");
    let id = component.map(|it| [it.name.as_str(), it.label.map_or("", |label| label.text)]);
    let words: Vec<_> =
        id.into_iter().flatten().chain([attribute]).filter(|it| !it.is_empty()).collect();
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' };
    words.join("_").chars().map(plain).take(90).collect()
}

/// The secret file that is on the host now. It is empty if there is none.
pub fn on_host(draft: &Draft) -> EnvFile {
    let path = draft.text("secret_file").unwrap_or(DEFAULT_FILE);
    EnvFile::parse(&read_regular(Path::new(path)).unwrap_or_default())
}

/// `apply` does not overwrite a secret file that somebody else wrote, so new secrets go into another.
pub fn choose_file(draft: &mut Draft) {
    let writes = draft.get("secret_env").is_some() || draft.text("api_token").is_some();
    if !writes
        || draft.get("secret_file").is_some()
        || Path::new(DEFAULT_FILE).symlink_metadata().is_err()
    {
        return;
    }
    if draft.text("preset") != Some("none") {
        let has_token = draft.text("api_token").is_some();
        for entry in on_host(draft).entries.iter().rev() {
            if !(has_token && entry.key == alloy_host_preset::spec::connection::TOKEN) {
                draft.add_variable(&entry.key, entry.value.expose(), true);
            }
        }
    }
    draft.set_default(
        "secret_file",
        SPARE_FILE,
        "/etc/grafana-alloy.env exists, and is left as it is.",
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_secret_leaves_the_config_and_keeps_its_value() {
        let config = r#"loki.write "a" {
	endpoint {
		url     = "https://ops:in-url@example.com/loki/api/v1/push"
		headers = {"Authorization" = "Bearer in-header", "X-Team" = "shop"}

		basic_auth {
			username = "ops"
			password = coalesce(sys.env("GIVEN"), "quo\"ted")
		}

		tls_config {
			key_pem = "first\nsecond"
		}
	}
}
"#;
        let mut draft = Draft::default();

        let lifted = lift(config, &mut draft);

        let expected = config
            .replace(
                r#""https://ops:in-url@example.com/loki/api/v1/push""#,
                r#"sys.env("LOKI_WRITE_A_URL")"#,
            )
            .replace(r#""Bearer in-header""#, r#"sys.env("LOKI_WRITE_A_HEADERS")"#)
            .replace(r#""quo\"ted""#, r#"sys.env("LOKI_WRITE_A_PASSWORD")"#)
            .replace(
                r#""first\nsecond""#,
                r#"encoding.from_base64(sys.env("LOKI_WRITE_A_KEY_PEM"))"#,
            );
        assert_eq!(lifted, expected);
        let stored = draft.get("secret_env").unwrap();
        assert_eq!(stored["LOKI_WRITE_A_PASSWORD"], "quo\"ted");
        assert_eq!(stored["LOKI_WRITE_A_KEY_PEM"], "Zmlyc3QKc2Vjb25k");
    }
}
