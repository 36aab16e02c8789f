//! `--set` on one field of a table.

use crate::scalars::words;
use crate::{Rendered, render_with};

fn render(spec: &str, set: &str) -> Rendered {
    render_with(spec, &["-f", "fixtures/specs/node.toml", "-f", "-", "--set", set])
}

#[test]
fn a_field_is_set_or_removed_and_the_others_stay() {
    let sets = ["fleet_attributes.b=new", "fleet_attributes-=c", "fleet_attributes.d=4"];
    assert_eq!(
        words("fleet_attributes: {a: 1, b: 2, c: 3}", &sets),
        words("fleet_attributes: {a: 1, b: new, d: 4}", &[])
    );
    let sets = ["profile.logs.lines_per_second=5", "profile-=logs.drop_labels"];
    assert_eq!(
        words("profile.logs = {drop = ['noise'], drop_labels = ['pod']}", &sets),
        words("profile.logs = {drop = ['noise'], lines_per_second = 5}", &[])
    );
}

#[test]
fn a_fields_text_is_taken_as_it_is() {
    let config = words("", &["fleet_attributes.a=[1.10]", "fleet_attributes.b=\"x\""]);
    assert!(config.contains(r#""a" = "[1.10]""#) && config.contains(r#""b" = "\"x\"""#));
}

#[test]
fn a_field_that_only_ansible_can_read_is_neither_lost_nor_taken_as_text() {
    for value in ["!vault abc", "'{{ a }}'"] {
        let spec = format!("grafana_alloy_fleet_attributes:\n  a: {value}\n  b: kept");
        let refused = render(&spec, "fleet_attributes.c=1");
        assert!(refused.first("help").contains("--set fleet_attributes.a="), "{}", refused.json);
        assert!(words(&spec, &["fleet_attributes.a=1"]).contains(r#""b" = "kept""#));
    }
    let whole = render("grafana_alloy_environment: '{{ all }}'", "environment.A=1");
    assert!(whole.first("message").contains("Jinja"), "{}", whole.json);
}

#[test]
fn a_field_that_is_not_there_is_refused() {
    let misspelt = render("environment.LEVEL = 'a'", "environment-=LEVL");
    assert_eq!((misspelt.exit, misspelt.first("help")), (1, "\"did you mean `LEVEL`?\"".into()));
    assert!(render("", "region.a=b").first("message").contains("`region` is no table"));
}
