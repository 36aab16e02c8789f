//! What a newcomer is told. None of these needs a host.

use assert_cmd::cargo::cargo_bin_cmd;
use test_support::{Output, Report, assert_has};

fn run(arguments: &[&str]) -> Report {
    Output::from(
        cargo_bin_cmd!("alloy-host").args(arguments).arg("--format=json").output().unwrap(),
    )
    .report()
}

#[test]
fn promtails_file_as_a_config_source_gets_one_error_that_names_init() {
    for source in ["fixtures/init/promtail.yml", "fixtures/init"] {
        let report = run(&[
            "render",
            "config",
            "--set=preset=none",
            &format!("--set=config_source={source}"),
        ]);
        assert_eq!(report.codes(), ["other-agents-config"]);
        assert_has(&report.printed, &["alloy-host init DIR --from"]);
    }
}

#[test]
fn a_config_with_no_preset_is_told_of_the_preset() {
    let report = run(&["render", "config", "--set=config_source=fixtures/own/config"]);
    assert_has(&report.printed, &["`region` is not set", r#"preset = \"none\""#]);
}

#[test]
fn a_missing_secret_names_the_keys_that_would_do_without_it() {
    let preflight = |keys: &[&str]| {
        let common = ["preflight", "--set=enabled=true", "--set=secret_file=/etc/no-such-file.env"];
        run(&[&common, keys].concat()).printed
    };
    let own = r#"--set=config_files.a.alloy=logging { level = sys.env("LEVEL") }"#;
    assert_has(&preflight(&["--set=region=a", own]), &[r#"preset = \"none\""#, "`environment`"]);
    assert_has(&preflight(&["--set=preset=host"]), &[r#"prom_auth = \"none\""#]);
}

#[test]
fn explain_takes_a_key_in_each_spelling() {
    for name in ["extra_groups", "grafana_alloy_extra_groups", "alloy_user_groups"] {
        assert_eq!(run(&["explain", name]).ok().json["key"]["name"], "extra_groups");
    }
    assert_has(&run(&["explain", "extra_group"]).printed, &["did you mean `extra_groups`?"]);
}

#[test]
fn init_overwrites_nothing_and_writes_nothing_for_a_mistake() {
    let scratch = tempfile::tempdir().unwrap();
    let [directory, broken] =
        ["new", "broken.yml"].map(|it| scratch.path().join(it).display().to_string());
    std::fs::write(&broken, "clients:\n  - url: a\n\tb: c\n").unwrap();
    for (argument, exit, code) in [
        ("--from=absent.yml", 2, "unreadable"),
        (&format!("--from={broken}"), 1, "not-converted"),
        ("--from=Cargo.toml", 1, "not-converted"),
        ("--set=prom_ulr=a", 1, "unknown-key"),
    ] {
        let report = run(&["init", &directory, argument]);
        assert_eq!((report.exit, report.codes()), (exit, vec![code]), "{report:?}");
        assert!(!std::fs::exists(&directory).unwrap());
    }

    std::fs::create_dir(&directory).unwrap();
    std::fs::write(format!("{directory}/alloy.toml"), "mine").unwrap();
    assert_eq!(run(&["init", &directory, "--from=fixtures/own/config"]).exit, 2);
    assert_eq!(std::fs::read_to_string(format!("{directory}/alloy.toml")).unwrap(), "mine");
}
