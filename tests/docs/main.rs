//! The manual's links lead somewhere, the tests that it names exist, and its specs are valid.

#![allow(clippy::unwrap_used)]

use std::path::{Path, PathBuf};

use assert_cmd::Command;

fn files(directory: &str, suffix: &str) -> Vec<PathBuf> {
    let walk = ignore::Walk::new(directory).map(|entry| entry.unwrap().into_path());
    walk.filter(|path| path.extension().is_some_and(|found| found == suffix)).collect()
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn pages() -> Vec<PathBuf> {
    [files("docs", "md"), vec!["README.md".into()]].concat()
}

/// The text outside code blocks.
fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in pages() {
        let text: String = prose(&read(&page)).split('`').step_by(2).collect();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || {
                read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            if !target.exists() || !(wanted.is_empty() || has_anchor()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn every_page_can_be_reached_from_another() {
    let all: String = pages().iter().map(read).collect();
    for page in files("docs", "md") {
        assert!(all.contains(page.file_name().unwrap().to_str().unwrap()), "{}", page.display());
    }
}

#[test]
fn the_tests_that_hold_the_promises_exist() {
    let tests: String = files("tests", "rs").iter().map(read).collect();
    let page = read("docs/promises.md");
    let names: Vec<_> =
        page.split('`').skip(1).step_by(2).filter(|name| name.matches('_').count() > 3).collect();
    assert!(names.len() > 20);
    for name in names {
        assert!(tests.contains(&format!("fn {name}()")), "{name}");
    }
}

#[test]
fn the_example_specs_are_valid_and_the_example_secret_file_has_their_keys() {
    let manual = read("README.md") + &read("docs/operating.md");
    let blocks = |language: &str| {
        let blocks = manual.split("```").skip(1).step_by(2);
        blocks
            .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
            .collect::<Vec<_>>()
    };
    let (specs, secret) = (blocks("toml"), blocks("env").concat());
    assert!(specs.len() >= 2);
    for spec in specs {
        // With no spool, the config itself names every key.
        let mut render = Command::new(env!("CARGO_BIN_EXE_alloy-host"));
        let rendered = render
            .args(["render", "config", "--set", "buffer=memory", "-f", "-"])
            .write_stdin(spec)
            .assert()
            .success()
            .stderr("");
        let config = String::from_utf8_lossy(&rendered.get_output().stdout);
        for key in config.split("sys.env(\"").skip(1).map(|rest| rest.split_once('"').unwrap().0) {
            // The unit sets the salt.
            assert!(key == "ALLOY_HOST_SALT" || secret.contains(&format!("{key}=")), "{key}");
        }
    }
}
