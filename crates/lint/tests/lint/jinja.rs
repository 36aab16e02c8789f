//! Our renderings against Ansible's own, which `scripts/confirm-templates` writes.

use std::path::Path;

use alloy_host_jinja::{Dialect, Plan, Template};
use alloy_host_lint::driver::template::read_given;
use alloy_host_model::load::files_in;

#[test]
fn templates_render_as_in_ansible() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lint/jinja");
    let variables = read_given(&[cases.join("vars.yml")]).unwrap().unwrap();
    let templates = files_in(&cases, "j2").unwrap();
    assert!(!templates.is_empty());
    for path in templates {
        let text = std::fs::read_to_string(&path).unwrap();
        let rendering =
            Template::parse(&text, Dialect::File).unwrap().render(&variables, &Plan::default());

        let shown = |piece: &alloy_host_jinja::Piece| {
            if piece.is_unknown() { "<unknown>".into() } else { piece.text.to_string() }
        };
        let ours: String = rendering.pieces.iter().map(shown).collect();
        let theirs = std::fs::read_to_string(path.with_extension("txt")).unwrap();
        let difference = alloy_host_diagnostic::text::diff("rendering", Some(&theirs), Some(&ours));
        // Ansible may differ in the number of line breaks at the very end.
        assert!(ours.trim_end() == theirs.trim_end(), "{}:\n{difference}", path.display());
    }
}
