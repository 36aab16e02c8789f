//! Bad input, and an Alloy that is absent or fails.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use test_support::eventually;

use crate::support::{APP, Project, TRY_APP, assert_has, each};

#[track_caller]
fn assert_refused(project: &Project, script: &str, (exit, code): (i32, &str), words: &[&str]) {
    let report = project.json(exit, script);
    assert_eq!(each(&report["diagnostics"], "/code"), [code], "{script}: {report}");
    assert_has(&report["diagnostics"].to_string(), words);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn what_is_wrong_in_the_call_is_refused_before_alloy_starts() {
    let project = Project::with(&[
        ("app.alloy", APP),
        ("broken.alloy", "loki.echo \"a\" {"),
        ("loop.alloy", &APP.replace("[loki.write.cloud.receiver]", "[loki.process.app.receiver]")),
        ("dns.alloy", &APP.replace("stage.drop {", "stage.template {\nsource = \"a\"\ntemplate = `{{ getHostByName .a }}`\n}\nstage.drop {")),
        ("remote.alloy", &(APP.replace("\"debug\"", "remote.http.list.content") + "remote.http \"list\" { url = \"http://127.0.0.1:1\" }")),
        ("cut.alloy", &APP.replace("stage.drop {", "stage.truncate {\nrule {\nlimit = \"1B\"\nsource_type = \"structured_metadata\"\n}\n}\nstage.drop {")),
        ("a.log", "GET /cart\n"),
        ("m.txt", "# TYPE up gauge\nup 1\n"),
        ("spy", "#!/bin/sh\ntouch \"$(dirname \"$0\")/started\""),
    ]);
    let metrics = "$FIXTURES/pipelines/metrics.alloy --at prometheus.scrape.node";
    for (arguments, verdict, words) in [
        (
            "app.alloy --at loki.proces.app --input a.log",
            (2, "no-such-component"),
            "did you mean `loki.process.app`",
        ),
        ("absent.alloy --at a.b --input a.log", (2, "unreadable"), "absent.alloy"),
        ("app.alloy --at loki.process.app --input absent.log", (2, "unreadable"), "absent.log"),
        ("app.alloy --at loki.process.app --input /dev/null", (2, "bad-sample"), "nothing to send"),
        (
            "app.alloy --at loki.process.app --input m.txt",
            (2, "bad-sample"),
            "looks like Prometheus text",
        ),
        (&format!("{metrics} --input a.log"), (2, "bad-sample"), "line 1 of a.log"),
        ("broken.alloy --at loki.echo.a --input a.log", (1, "syntax"), "broken.alloy"),
        ("loop.alloy --at loki.process.app --input a.log", (1, "cannot-follow"), "comes back"),
        ("cut.alloy --at loki.process.app --input a.log", (1, "cannot-follow"), "10 bytes"),
        ("dns.alloy --at loki.process.app --input a.log", (1, "calls-out"), "name server"),
        ("remote.alloy --at loki.process.app --input a.log", (1, "calls-out"), "remote.http.list"),
        (
            "$FIXTURES/pipelines/otlp.alloy --at otelcol.processor.k8sattributes.pods --input a.log",
            (1, "calls-out"),
            "--skip",
        ),
    ] {
        assert_refused(
            &project,
            &format!("alloy-host try --alloy spy {arguments}"),
            verdict,
            &[words],
        );
    }
    assert!(!project.path("started").exists());
    assert_refused(
        &project,
        &format!("{TRY_APP} --input a.log --alloy spy"),
        (2, "alloy-failed"),
        &["ended by itself"],
    );
    assert!(project.path("started").exists());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn what_alloy_does_not_load_is_named_in_the_users_config() {
    let project = Project::with(&[("app.alloy", &APP.replace("\"debug\"", "\"(\""))]);
    let words = ["loki.process.app", "missing closing", "\"file\":\"app.alloy\",\"line\":6"];
    assert_refused(&project, &format!("echo a | {TRY_APP} --input -"), (1, "not-loaded"), &words);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_alloy_that_crashes_or_hangs_at_its_start_is_ended_and_reported() {
    let hang = "#!/bin/sh\nexec /usr/bin/python3 -c 'import time; time.sleep(600)' \"$@\"";
    let project = Project::with(&[
        ("app.alloy", APP),
        ("crash", "#!/bin/sh\necho 'panic: oh no' >&2; exit 2"),
        ("hang", hang),
    ]);
    let script = format!("echo a | {TRY_APP} --input - --timeout 1 --alloy");
    assert_refused(
        &project,
        &format!("{script} crash"),
        (2, "alloy-failed"),
        &["exit status: 2", "panic: oh no"],
    );
    assert_refused(
        &project,
        &format!("{script} hang"),
        (2, "alloy-failed"),
        &["did not get ready", "the limit is 1 s"],
    );
}

/// Signals `try` or its Alloy in the middle of a sample, and gives how it ended.
fn interrupted(signal: Signal, of_alloy: bool) -> std::process::Output {
    let project = Project::with(&[("app.alloy", APP)]);
    let mut command = project.command(&format!("exec {TRY_APP} --input - >out"));
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut sample = child.stdin.take().unwrap();
    sample.write_all("a\n".repeat(1001).as_bytes()).unwrap();
    eventually("the first part", || {
        std::fs::read_to_string(project.path("out")).ok().filter(|out| {
            assert!(!out.contains("error["), "{out}");
            out.contains("1000: a")
        })
    });
    let alloy =
        std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", child.id())).unwrap();
    let victim = if of_alloy { alloy.trim().parse().unwrap() } else { child.id() as i32 };
    assert_eq!(project.left_behind(), 2);
    kill(Pid::from_raw(victim), signal).unwrap();
    let _open = (!of_alloy).then_some(sample);
    let status = child.wait().unwrap();
    assert_eq!(project.left_behind(), 0);
    std::process::Output { status, stdout: project.read("out").into(), stderr: Vec::new() }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn ctrl_c_leaves_nothing_behind() {
    assert_eq!(interrupted(Signal::SIGINT, false).status.signal(), Some(Signal::SIGINT as i32));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_alloy_that_crashes_or_hangs_in_a_sample_is_ended_and_reported() {
    for (signal, words) in [
        (Signal::SIGKILL, "Alloy ended by itself"),
        (Signal::SIGSTOP, "Alloy did not answer; the limit is 30 s"),
    ] {
        let output = interrupted(signal, true);
        assert_eq!(output.status.code(), Some(2));
        assert_has(&String::from_utf8_lossy(&output.stdout), &[words]);
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn without_an_alloy_the_pinned_one_can_be_fetched() {
    let wrapper = format!("#!/bin/sh\nexec {} \"$@\"", test_support::alloy_binary().display());
    let control =
        "Package: alloy\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n";
    let project = Project::with(&[
        ("app.alloy", APP),
        ("deb/usr/bin/alloy", &wrapper),
        ("deb/DEBIAN/control", control),
    ]);
    let version =
        project.run("alloy-host schema").stdout.parse::<serde_json::Value>().unwrap()["properties"]
            ["version"]["default"]
            .take();
    let build = format!(
        "v={version}; rm .bin/alloy; mkdir v$v; chmod 755 deb/DEBIAN; dpkg-deb -b deb v$v/alloy-$v-1.$(dpkg --print-architecture).deb >&2; sha256sum v$v/*"
    );
    let digest = project.run(&build).stdout[..64].to_owned();
    project.write("pin.toml", &format!("sha256 = {{ amd64 = '{digest}', arm64 = '{digest}' }}"));
    let (attempt, fetch) = (
        format!("echo a | {TRY_APP} --input -"),
        "alloy-host try --fetch-alloy --set release_base=file://$PWD",
    );

    assert_refused(&project, fetch, (1, "digest-mismatch"), &[&digest]);
    assert_refused(&project, &attempt, (2, "no-alloy"), &["--fetch-alloy"]);
    assert_eq!(project.json(0, &format!("{fetch} -f pin.toml"))["changed"], true);
    assert_eq!(project.json(0, &attempt)["outputs"][0]["line"], "a");
    assert_eq!(project.run("ls -A .cache/alloy-host").stdout.lines().count(), 1);
}
