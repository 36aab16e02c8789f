//! `--set` on one field, on top of what a host has stored.

use test_support::{Package, TestHost, assert_has};

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn setting_one_field_keeps_those_on_the_host_until_one_is_removed() {
    let host = TestHost::boot();
    host.serve(Package::pinned());
    let spec = format!(
        "enabled = true\nsettle_time = '0s'\npreset = 'none'\nenvironment = {{A = 0x1F}}\n\
         config_files = {{'a.alloy' = 'logging {{ }}', 'b.txt' = 'b', 'c.txt' = 'c'}}\n{}",
        Package::pinned().spec()
    );
    host.apply(&spec).ok();
    let set = |assignments: &[&str]| {
        let sets = assignments.iter().flat_map(|assignment| ["--set", assignment]);
        host.alloy_host(&["apply"].into_iter().chain(sets).collect::<Vec<_>>()).report()
    };
    let installed = || host.run("cd /etc/alloy; grep . *");

    set(&["config_files.d.json=[1.10]", "config_files.b.txt=new", "environment.B=2"]).ok();

    assert_eq!(installed(), "a.alloy:logging { }\nb.txt:new\nc.txt:c\nd.json:[1.10]");
    let environment = host.run("tr '\\0' ' ' </proc/$(systemctl show -P MainPID alloy)/environ");
    assert_has(&environment, &[" A=0x1F", " B=2"]);

    assert_has(&set(&["config_files.c.txt/e=x"]).printed, &["would lie in a file"]);
    assert_has(&set(&["config_files-=c.tx"]).printed, &["did you mean `c.txt`?"]);
    set(&["config_files-=c.txt"]).ok();

    assert_eq!(installed(), "a.alloy:logging { }\nb.txt:new\nd.json:[1.10]");
    host.alloy_host(&["status"]).report().ok();
}
