use crate::support::Project;

const MANIFESTS: &str = r#"apiVersion: v1
kind: ConfigMap
data:
  in.alloy: |
    loki.source.journal "host" {
      forward_to = [loki.echo.out.receiver]
      max_agee   = "1h"
    }
  out.alloy: "loki.echo \"out\" { }\nloki.echo \"spare\" { }\n"
  nginx.conf: |
    http { }
---
kind: List
items:
  - data:
      config: |-
        loki.echo "second" { }
    kind: ConfigMap
"#;

#[test]
fn findings_in_config_maps_have_the_places_of_the_outer_file() {
    for text in [MANIFESTS.to_owned(), format!("\u{feff}{}", MANIFESTS.replace('\n', "\r\n"))] {
        let output = Project::with(&[("k8s.yaml", &text)]).run("lint --format json");

        let expected = [
            "k8s.yaml:7 error unknown-argument",
            "k8s.yaml:9 warning never-fed",
            "k8s.yaml:17 warning never-fed",
        ];
        assert_eq!(output.found(), expected);
        let columns: Vec<_> =
            (0..3).map(|index| output.json()["diagnostics"][index]["column"].clone()).collect();
        assert_eq!(columns, [7, 38, 9]);
    }
}

#[test]
fn manifests_can_be_piped_in() {
    assert_eq!(Project::with(&[]).pipe("lint - --format json", MANIFESTS).found().len(), 3);
}

#[test]
fn helm_values_are_linted_as_far_as_helm_leaves_them() {
    let values = r#"alloy:
  configMap:
    content: |
      remotecfg {
        poll_frequency = "{{ .Values.poll }}"
        nmae           = "a"
      }
alloy-logs:
  extraConfig: |
    loki.process "p" { forward_to = [loki.write.of_the_chart.receiver] }
other:
  configMap:
    content: |
      {{- if .Values.on }}
      loki.echo "a" { }
      {{- end }}
"#;
    let expected = ["values.yaml:6 error unknown-argument", "values.yaml:14 note not-linted"];
    Project::with(&[("values.yaml", values)]).expect("", 1, &expected);
}

#[test]
fn other_yaml_is_passed_over_unless_it_is_named() {
    let project = Project::with(&[
        ("a.alloy", "logging { }"),
        ("template.yaml", "kind: ConfigMap\n{{- if }}\n  : ["),
        ("other.yml", "a: 1"),
        ("promtail", "server:\n  http_listen_port: 9080\n"),
    ]);

    project.expect("", 0, &[]);
    project.expect("other.yml", 0, &["other.yml:null warning not-linted"]);
    assert_eq!(project.run("lint template.yaml").exit, 1);
    assert_eq!(project.run("lint promtail").exit, 1);
}
