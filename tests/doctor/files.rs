//! Log files, as Alloy's user sees them inside its sandbox.

use crate::scene::*;
use crate::support::{Backend, TestHost};

const SOURCES: &str = r#"extra_config = '''
local.file_match "app" {
	path_targets = [{
		__path__         = "/var/log/app/**/*.{log,txt}",
		__path_exclude__ = "/var/log/app/private.log",
	}]
	sync_period = "1s"
}

loki.source.file "app" {
	targets    = array.concat(local.file_match.app.targets, [{__path__ = "/var/log/app/other.log"}])
	forward_to = [loki.write.cloud.receiver]
}
'''
node_enabled = false"#;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_file_is_tried_and_the_fix_that_is_given_works() {
    let host = &TestHost::with_alloy_release();
    let backend = Backend::start(host);
    host.apply(&spec(SOURCES)).ok();
    // A gate refuses a path that the sandbox hides, so only an edit by hand brings one.
    host.run("sed -i s,/var/log/app/other.log,/tmp/app.log, /etc/alloy/config.alloy");
    host.run("curl -sf -X POST 127.0.0.1:12345/-/reload");
    let assert_unreadable = |words: &str| {
        let report = doctor(host, &[]);
        assert_error(&report, "file-unreadable", words);
        assert_eq!(first_broken(&report), ["logs: files"]);
    };
    assert_eq!(doctor(host, &[]).ok().codes_at("warning"), ["file-unreadable"], "there is none");

    host.write("/var/log/app/open.log", "an open line\n", 0o644);
    host.write("/var/log/app/private.log", "excluded\n", 0o600);
    assert_eq!(link(&doctor(host, &[]).ok(), "logs", "files")["state"], "ok");

    host.write("/tmp/app.log", "hidden\n", 0o644);
    assert_unreadable("sandbox hides /tmp/app.log (1 of 2 files");
    host.run("rm /tmp/app.log");

    // Alloy does not even find this one.
    host.write("/var/log/app/web/access.txt", "a closed line\n", 0o644);
    host.run("chmod 711 /var/log/app/web");
    assert_unreadable("setfacl -m u:alloy:rX /var/log/app/web`");
    host.run("chmod 700 /var/log/app/web");
    assert_unreadable("setfacl -m u:alloy:rX /var/log/app/web`");

    host.run("groupadd web; cd /var/log/app/web; chgrp web *; chmod 640 *; chmod 755 .");
    assert_unreadable(r#"add \"web\" to `extra_groups`"#);
    host.apply(&spec(&format!("{SOURCES}\nextra_groups = ['web']"))).ok();
    assert_eq!(link(&doctor(host, &[]).ok(), "logs", "files")["state"], "ok");
    backend.wait_for_log("a closed line");

    let as_user = discreet(host.alloy_host(&["doctor"]).user("ops"));
    assert_eq!(link(&as_user, "logs", "files")["state"], "unchecked");
}
