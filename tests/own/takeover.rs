//! `adopt = true` on a host that runs a config directory of its own.

use test_support::{Backend, Package};

use crate::{SOURCE, assert_has, enabled, fresh, own, refusal, said, tailing};

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn adoption_names_the_pipelines_that_would_stop_and_how_to_keep_them() {
    let host = fresh().and_secret();
    let backend = Backend::start(&host);
    host.run(&format!("dpkg -i {}", Package::pinned().deb_on_host));
    host.write("/etc/alloy/config.alloy", "logging { }\n", 0o644);
    host.write("/etc/alloy/app.alloy", tailing("/var/log/app.log", ""), 0o644);
    let defaults = "CONFIG_FILE=/etc/alloy\nCUSTOM_ARGS=--disable-reporting\n";
    host.write("/etc/default/alloy", defaults, 0o644);
    host.write("/var/log/app.log", "before\n", 0o644);
    host.run("systemctl enable --now alloy");
    backend.wait_for_log("before");
    let before = host.snapshot();

    let plan = host.plan(&enabled("adopt = true\nregion = 'US'")).ok();

    let pipeline = "loki.source.file.app to loki.write.backend";
    assert_has(&said(&plan, "pipelines-stop"), &[pipeline, "alloy-host init DIR"]);
    let in_place = own("adopt = true").replace(SOURCE, "/etc/alloy");
    assert_has(&refusal(&host, &in_place, "invalid-value"), &["cp -a /etc/alloy"]);

    host.run(&format!("cp -a /etc/alloy {SOURCE}; rm {SOURCE}/config.alloy"));
    let report = host.apply(&own("adopt = true")).ok();
    assert!(!report.codes_at("warning").contains(&"pipelines-stop"), "{report:?}");
    assert_eq!(host.run("ls /etc/alloy"), "app.alloy");
    assert!(!host.apply(&own("adopt = true")).ok().changed());
    host.run("echo after >>/var/log/app.log");
    backend.wait_for_log("after");
    assert_eq!(backend.logs().len(), 2, "its place in the file is kept");

    host.apply("enabled = false").ok();
    host.snapshot().without("/srv/").assert_same(&before);
}
