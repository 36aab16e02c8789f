use crate::support::{SECRET_FILE, TOKEN, TestHost};
use crate::*;

const RECORD: &str = "/etc/grafana-alloy.env.sha256";

fn with_token(token: &str, more: &str) -> String {
    spec(&format!(
        "api_token = '{token}'\nprom_url = 'https://prometheus.test/push'\nprom_username = 1\n\
         otlp_endpoint = 'https://otlp.test/otlp'\nlogs_enabled = false\n{more}"
    ))
}

fn token_of_spool(host: &TestHost) -> String {
    let environment = host.run(&format!("cat /proc/{}/environ", host.spool("MainPID")));
    environment.split('\0').find_map(|pair| pair.strip_prefix("GC_API_TOKEN=")).unwrap().to_owned()
}

/// `status` compares our reading of each value with what systemd gave the process.
#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_file_is_read_as_systemd_reads_it() {
    let host = fresh();
    let rest = host.read(SECRET_FILE).replace(TOKEN, "first");
    for (lines, token) in [
        ("GC_API_TOKEN=crlf\r\nOTHER=a b\r\n", "crlf"),
        ("  GC_API_TOKEN = \"double\\\"\\$x\\y\"  \n; comment\n# comment\n", "double\"$x\\y"),
        ("GC_API_TOKEN='single\\\"#'\nOTHER='two\nlines'", "single\\\"#"),
        ("GC_API_TOKEN=early\nGC_API_TOKEN=joi\\\nned=='\nOTHER=\"a\" 'b'\n", "joined=='"),
    ] {
        host.write(SECRET_FILE, format!("{rest}{lines}"), 0o600);
        assert!(host.apply(&spec("")).ok().changed());
        assert_eq!(token_of_spool(&host), token);
        assert_eq!(status(&host).ok().json["secret_changed"], false, "{lines}");
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn what_systemd_would_misread_is_refused_by_line() {
    let host = fresh();
    let rest = host.read(SECRET_FILE).replace(&format!("GC_API_TOKEN={TOKEN}\n"), "");
    let by_systemd = format!(
        "systemd-run -qP --wait -p EnvironmentFile={SECRET_FILE} printenv GC_API_TOKEN | tr '\\n' $"
    );
    for (text, line) in [
        (format!("{rest}export GC_API_TOKEN={TOKEN}\n"), 6),
        (format!("\u{feff}GC_API_TOKEN={TOKEN}\n{rest}"), 1),
        (format!("{rest}GC_API_TOKEN={TOKEN} # prod\n"), 6),
        (format!("{rest}GC_API_TOKEN=\"{TOKEN}\" # prod\n"), 6),
        (format!("{rest}GC_API_TOKEN=\"{TOKEN}\nOTHER=1\n"), 6),
    ] {
        host.write(SECRET_FILE, &text, 0o600);

        let report = host.apply(&spec(""));

        let first = &report.json["diagnostics"][0];
        assert_eq!(
            (report.exit, &first["code"], &first["line"]),
            (1, &"secret-syntax".into(), &line.into())
        );
        assert!(!report.printed.contains(TOKEN));
        assert_ne!(host.run(&by_systemd), format!("{TOKEN}$"), "systemd reads it well: {text}");
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
pub fn a_new_secret_restarts_what_reads_it_and_a_comment_nothing() {
    let host = installed();
    host.run(&format!("echo '# rotated yearly' >> {SECRET_FILE}"));
    assert_eq!(host.apply(&spec("")).ok().changes(), [format!("write {RECORD}")]);

    host.run(&format!("sed -i s/{TOKEN}/glc_rotated/ {SECRET_FILE}"));
    assert_eq!(status(&host).codes(), ["secret-changed"]);
    let report = host.apply(&spec("")).ok();

    assert_eq!(
        report.changes(),
        ["restart alloy-host-spool.service".into(), format!("write {RECORD}")]
    );
    assert_eq!(token_of_spool(&host), "glc_rotated");
    let digest = host.run(&format!("sha256sum < {SECRET_FILE}"));
    assert!(!report.printed.contains(&digest[..16]));
    assert_eq!(host.files_holding(&digest[..64]), [RECORD]);

    for edit in ["echo OTHER=1 >>", "sed -i /OTHER/d"] {
        host.run(&format!("{edit} {SECRET_FILE}"));
        let report = host.apply(&spec("")).ok();
        assert_eq!(report.changes(), ["restart alloy.service".into(), format!("write {RECORD}")]);
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_inventory_token_goes_into_the_secret_file_and_nowhere_else() {
    let host = TestHost::boot_with(&["--sink"]);
    host.serve(support::Package::pinned());
    let before = host.snapshot();

    for token in [TOKEN, "glc_second\"$\\token"] {
        let reports = [
            host.plan(&with_token(token, "")).ok(),
            host.apply(&with_token(token, "")).ok(),
            status(&host).ok(),
        ];
        assert_eq!(token_of_spool(&host), token);
        assert!(reports.iter().all(|report| !report.printed.contains("glc_")));
        assert_eq!(host.files_holding(&token[..10]), [SECRET_FILE]);
        assert!(!host.alloy_host(&["apply"]).report().ok().changed());
    }

    assert_eq!(
        host.run(&format!("stat -c '%U:%G %a' {SECRET_FILE}; cut -c-10 {RECORD}")),
        "root:root 600\ninventory"
    );
    assert!(host.files_holding(TOKEN).is_empty());
    host.apply(OFF).ok();
    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_inventory_and_the_host_never_overwrite_each_other() {
    let host = fresh();
    assert_refused(&host, &with_token("glc_new", ""), &["secret-overwrite"]);
    host.apply(&with_token("glc_new", "overwrite_host_file = true")).ok();
    assert_eq!(host.read(SECRET_FILE), "GC_API_TOKEN=\"glc_new\"\n");

    assert_refused(&host, &with_token("", ""), &["secret-orphaned"]);
    host.run(&format!("rm {RECORD}"));
    host.apply(&with_token("", "")).ok();
    assert_refused(&host, &with_token("glc_newer", ""), &["secret-overwrite"]);

    host.apply(OFF).ok();
    assert!(host.exists(SECRET_FILE));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_failed_rotation_puts_the_old_token_back() {
    let host = TestHost::boot_with(&["--sink"]);
    host.serve(support::Package::pinned());
    host.apply(&with_token(TOKEN, "")).ok();
    let before = host.snapshot();
    let broken = "extra_config = 'local.file \"a\" { filename = sys.env(\"GC_API_TOKEN\") }'";

    assert_eq!(host.apply(&with_token("glc_next", broken)).exit, 3);

    host.snapshot().assert_same(&before);
    assert_eq!(token_of_spool(&host), TOKEN);
}
