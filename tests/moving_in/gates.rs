//! `adopt = true` with a spec that was written by hand.

use test_support::{Backend, Package, TestHost, assert_has};

use crate::*;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn what_a_takeover_would_lose_is_refused_with_its_key_and_the_rest_is_kept() {
    let host = TestHost::boot();
    let backend = Backend::start(&host);
    host.install_by_hand(Package::pinned());
    let config = format!(
        r#"loki.source.file "app" {{
	targets               = [{{__path__ = "/var/log/app.log", env = coalesce(sys.env("STAGE"), "dev")}}]
	forward_to            = [loki.write.default.receiver]
	legacy_positions_file = "/tmp/positions.yaml"
}}

loki.write "default" {{
	endpoint {{
		url = "{LOKI}"
	}}
}}
"#
    );
    host.write("/etc/alloy/config.alloy", config, 0o644);
    host.write("/etc/alloy/old.alloy", "loki.echo \"old\" { }\n", 0o644);
    host.write("/etc/alloy/token", "private", 0o644);
    host.write("/tmp/positions.yaml", "positions:\n  /var/log/app.log: \"10\"\n", 0o600);
    host.run(
        r#"install -m 640 -g adm /dev/null /var/log/app.log; printf 'line-sent\nline-new\n' >>/var/log/app.log
           printf 'STAGE=production\nCUSTOM_ARGS="--disable-reporting --cluster.name=a --server.http.listen-addr=:12345"\n' >>/etc/default/alloy
           systemctl -q enable alloy; cp -a /etc/alloy /srv/alloy"#,
    );
    let spec = format!(
        "enabled = true\nadopt = true\npreset = 'none'\nconfig_source = '/srv/alloy'\nsettle_time = '0s'\n{}",
        Package::pinned().spec()
    );
    let untouched = host.snapshot();

    let refused = host.apply(&spec);

    assert_eq!((refused.exit, refused.codes()), (1, vec!["not-kept"; 4]), "{refused:?}");
    let keys = [
        "environment.STAGE",
        "extra_args",
        r#"allow_listeners = [\"0.0.0.0:12345\"]"#,
        "remove /srv/alloy/old.alloy",
    ];
    assert_has(&refused.printed, &keys);
    host.snapshot().assert_same(&untouched);

    let spec = spec
        + "environment.STAGE = 'production'\nextra_args = []\nserver_http_addr = '127.0.0.1:12345'\n";
    host.run("rm /srv/alloy/old.alloy");
    host.apply(&spec).ok();
    assert_eq!(backend.wait_for_log("line-new").labels()["env"], "production");
    assert_eq!(backend.logs().len(), 1, "Promtail's position counts");

    let can_read = || host.exec(&["cat", "/etc/alloy/token"]).user("ops").output().exit == 0;
    assert!(!can_read());
    host.run("rm /srv/alloy/token");
    host.apply(&spec).ok();
    assert!(host.exists("/etc/alloy/token") && !can_read());
}
