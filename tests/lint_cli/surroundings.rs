//! What the files around a config change about its findings.

use crate::support::Project;

const CONFIG: &str = "alloy/config.alloy";

/// It listens on line 3, has a loopback target on line 9, and sends a token on line 15.
const STACK: &str = r#"prometheus.receive_http "apps" {
	http {
		listen_address = "0.0.0.0"
	}
	grpc { listen_address = "127.0.0.1" }
	forward_to = [prometheus.remote_write.store.receiver]
}
prometheus.scrape "alloy" {
	targets    = [{"__address__" = "localhost:12345"}]
	forward_to = [prometheus.remote_write.store.receiver]
}

prometheus.remote_write "store" {
	endpoint {
		url          = "http://store:8428/api/v1/write"
		bearer_token = sys.env("TOKEN")
	}
}
"#;

const LISTENER: &str = "alloy/config.alloy:3 note open-listener";
const ON_A_HOST: [&str; 3] = [
    LISTENER,
    "alloy/config.alloy:9 warning loopback-instance",
    "alloy/config.alloy:15 warning credentials-over-http",
];

const ON_ONE_HOST: [&str; 3] =
    [LISTENER, "alloy/config.alloy:9 note loopback-instance", ON_A_HOST[2]];

/// A Compose file in which Alloy's service has this tag and these lines.
fn compose(tag: &str, lines: &str) -> String {
    format!("services:\n  store:\n    image: db\n  alloy:\n    image: grafana/alloy:{tag}\n{lines}")
}

const MOUNT: &str = "    volumes:\n      - ./alloy/config.alloy:/etc/alloy/config.alloy:ro\n";

#[test]
fn a_compose_stack_keeps_its_traffic_to_itself() {
    let long_form = "    volumes:\n      - {type: bind, source: ./alloy, target: /etc/alloy}\n";
    let as_config = "    configs: [main]\nconfigs:\n  main:\n    file: alloy/config.alloy\n";
    let saved_on_windows = format!("\u{feff}{}", compose("latest", MOUNT).replace('\n', "\r\n"));
    for (path, text) in [
        ("compose.yaml", compose("latest", MOUNT)),
        ("compose.yaml", saved_on_windows),
        ("compose.yaml", compose("latest", &format!("{MOUNT}    command: [\n      run\n    ]\n"))),
        ("docker-compose.prod.yml", compose("latest", long_form)),
        ("compose.yaml", compose("latest", as_config)),
        ("deploy/compose.yaml", compose("latest", &MOUNT.replace("./", "../"))),
    ] {
        Project::with(&[(CONFIG, STACK), (path, &text)]).expect(CONFIG, 0, &[]);
    }
}

#[test]
fn a_compose_file_that_does_not_run_the_config_changes_nothing() {
    let mounts_the_host = compose("latest", "    volumes: ['/:/rootfs:ro']\n");
    for text in [&mounts_the_host, "services: [alloy", ""] {
        Project::with(&[(CONFIG, STACK), ("compose.yaml", text)]).expect(CONFIG, 0, &ON_A_HOST);
    }
}

#[test]
fn the_search_ends_at_the_top_of_the_repository() {
    let above = compose("latest", MOUNT);
    let files = [(CONFIG, STACK), ("alloy/.git/HEAD", ""), ("compose.yaml", &above)];
    Project::with(&files).expect(CONFIG, 0, &ON_ONE_HOST);
}

#[test]
fn a_shared_instance_is_a_warning_where_several_hosts_may_run_the_config() {
    let project = Project::with(&[(CONFIG, STACK), (".git/HEAD", "")]);
    project.expect(CONFIG, 0, &ON_ONE_HOST);

    project.write("ansible.cfg", "");
    project.expect(CONFIG, 0, &ON_A_HOST);
}

#[test]
fn a_listener_counts_on_the_hosts_network_and_under_the_policy() {
    let on_host = compose("latest", &format!("{MOUNT}    network_mode: host\n"));
    Project::with(&[(CONFIG, STACK), ("compose.yaml", &on_host)]).expect(CONFIG, 0, &[LISTENER]);

    let project = Project::with(&[(CONFIG, STACK), ("compose.yaml", &compose("latest", MOUNT))]);
    let refusal = "alloy/config.alloy:3 error open-listener";
    project.expect(&format!("--policy loopback {CONFIG}"), 1, &[refusal]);
}

#[test]
fn a_silencer_is_not_unused_because_of_the_files_around() {
    let config = format!("// alloy-host: ignore-file open-listener\n{STACK}");
    let files = [(CONFIG, &*config), ("compose.yaml", &compose("latest", MOUNT))];
    Project::with(&files).expect(CONFIG, 0, &[]);
}

#[test]
fn a_backend_on_loopback_is_out_of_reach_from_a_compose_service() {
    let config = r#"loki.source.journal "host" { forward_to = [loki.write.local.receiver] }
loki.write "local" {
	endpoint { url = "http://localhost:3100/loki/api/v1/push" }
}
"#;
    let project = Project::with(&[(CONFIG, config)]);
    project.expect(CONFIG, 0, &[]);

    project.write("compose.yaml", compose("latest", MOUNT));
    project.expect(CONFIG, 0, &["alloy/config.alloy:3 warning unreachable-address"]);

    project.write("compose.yaml", compose("latest", &format!("{MOUNT}    network_mode: host\n")));
    project.expect(CONFIG, 0, &[]);
}

#[test]
fn a_variable_counts_unless_something_fills_it_in() {
    let config = "remotecfg {\n\tid   = \"${CLUSTER}\"\n\tname = \"$REGION\"\n}\n";
    let kustomization = "configMapGenerator:\n  - name: alloy\n    files: [config.alloy]\n";
    let flux =
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nspec:\n  postBuild:\n    substitute: {}\n";
    let braced = "alloy/config.alloy:2 warning unexpanded-variable";
    let bare = "alloy/config.alloy:3 warning unexpanded-variable";
    let project = Project::with(&[(CONFIG, config), ("alloy/kustomization.yaml", kustomization)]);
    project.expect(CONFIG, 0, &[braced, bare]);

    project.write("clusters/home/apps.yaml", flux);
    project.expect(CONFIG, 0, &[bare]);

    let exempt =
        "generatorOptions:\n  annotations:\n    kustomize.toolkit.fluxcd.io/substitute: disabled\n";
    project.write("alloy/kustomization.yaml", format!("{kustomization}{exempt}"));
    project.expect(CONFIG, 0, &[braced, bare]);

    project.write("start.sh", "envsubst \\\n  < alloy/config.alloy > /run/alloy.conf\n");
    project.expect(CONFIG, 0, &[]);
}

#[test]
fn a_finding_that_does_not_hold_for_the_pinned_image_is_left_out() {
    let config = "logging {\n\tlevel = env(\"LEVEL\")\n}\n";
    let deprecated = ["alloy/config.alloy:2 warning deprecated"];
    let dockerfile = "FROM grafana/alloy:v1.3.1\nCOPY alloy/ /etc/alloy/\n";
    let project = Project::with(&[(CONFIG, config), ("Dockerfile", dockerfile)]);
    project.expect(CONFIG, 0, &[]);
    project.expect(&format!("--alloy-version 1.19 {CONFIG}"), 0, &deprecated);

    project.write("compose.yaml", compose("latest", MOUNT));
    project.expect(CONFIG, 0, &deprecated);
}

#[test]
fn a_component_that_a_file_beside_it_feeds_is_fed() {
    let sink = "loki.echo \"out\" { }\n";
    let source = "loki.source.journal \"host\" { forward_to = [loki.echo.out.receiver] }\n";
    let project = Project::with(&[("sink.alloy", sink), ("source.alloy", source)]);
    project.expect("sink.alloy", 0, &[]);

    project.write("source.alloy", format!("{source}{sink}"));
    project.expect("sink.alloy", 0, &["sink.alloy:1 warning never-fed"]);
}

#[test]
fn the_fix_of_the_journals_job_makes_it_arrive() {
    let source = |rules| {
        format!(
            "loki.source.journal \"host\" {{\n{rules}\tlabels = {{job = \"system\"}}\n\
             \tforward_to = [loki.process.only.receiver]\n}}\n\
             loki.process \"only\" {{\n\tforward_to = [loki.echo.out.receiver]\n\
             \tstage.match {{\n\t\tselector = `{{job=\"system\"}} |= \"debug\"`\n\
             \t\taction = \"drop\"\n\t}}\n}}\nloki.echo \"out\" {{ }}\n"
        )
    };
    let own_rules = "loki.relabel \"unit\" {\n\tforward_to = []\n\trule {\n\
        \t\tsource_labels = [\"__journal__systemd_unit\"]\n\t\ttarget_label = \"unit\"\n\t}\n}\n";
    for config in [source(""), source("\trelabel_rules = loki.relabel.unit.rules\n") + own_rules] {
        let project = Project::with(&[("a.alloy", &config)]);
        assert_eq!(project.run("lint --format json a.alloy").found().len(), 2);

        project.expect("--fix a.alloy", 0, &[]);

        assert!(project.read("a.alloy").contains("replacement  = \"system\""));
    }
}

#[test]
fn a_function_beside_a_secret_keeps_its_name() {
    let config =
        "remotecfg {\n\tbearer_token = join([\"plum-orchard\", sys.env(\"A\")], \"\")\n}\n";
    let shown = Project::with(&[("a.alloy", config)]).run("lint a.alloy").stdout;
    assert!(shown.contains("`join` is deprecated") && !shown.contains("plum-orchard"), "{shown}");
}
