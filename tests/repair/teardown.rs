//! Teardown leaves nothing of ours, and all of theirs.

use crate::*;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_power_cut_in_the_first_unpack_leaves_nothing() {
    let host = TestHost::with_sink();
    let package = Package::whole();
    host.serve(package);
    let before = host.snapshot();
    let keys = spec("").replace(&Package::pinned().sha256, &package.sha256);
    let _run = host.alloy_host(&["apply", "-f", "-"]).stdin(keys).spawn();
    let freeze =
        "until test -e /usr/bin/alloy.dpkg-new; do sleep .01; done; kill -STOP $(pgrep -x dpkg)";
    host.run(&format!("timeout 300 sh -c '{freeze}'"));
    host.cut_power();
    assert!(host.exists("/usr/bin/alloy.dpkg-new"));

    host.apply("enabled = false").ok();

    assert_eq!(host.run("find /etc /usr -xdev -name '*.dpkg-new'"), "");
    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_adopted_host_gets_its_own_state_back_without_ours() {
    let host = fresh();
    host.install_by_hand(Package::pinned());
    host.write(CONFIG, "prometheus.remote_write \"theirs\" { }\n", 0o644);
    host.run("echo CUSTOM_ARGS=--disable-reporting >> /etc/default/alloy; systemctl start alloy");
    host.wait_until("ss -Htln | grep -q :12345");
    let state = || host.run("ls /var/lib/alloy/data");
    let theirs = state();
    host.apply(&spec("adopt = true")).ok();
    assert!(state().contains("prometheus.remote_write.cloud"));

    host.apply("enabled = false").ok();

    assert!(state() == theirs && theirs.contains("prometheus.remote_write.theirs"), "{}", state());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_nodes_config_keeps_its_acl_and_attributes() {
    let host = fresh();
    let path = "/etc/decdn/node.toml";
    host.write(path, "[observability]\nmetrics_port = 9090\n", 0o640);
    // The owner, user 4242, the group, the mask and the others, as the kernel stores an ACL.
    let acl =
        "0200000001000600ffffffff020004009210000004000400ffffffff10000400ffffffff20000000ffffffff";
    let python = |code: &str| host.run(&format!("python3 -c 'import os; f = \"{path}\"; {code}'"));
    python(&format!("os.setxattr(f, \"system.posix_acl_access\", bytes.fromhex(\"{acl}\"))"));
    let attributes = || python("print([(it, os.getxattr(f, it).hex()) for it in os.listxattr(f)])");
    let before = attributes();

    host.apply(&spec(&format!("node_config = '{path}'"))).ok();

    assert!(host.read(path).contains("otlp_endpoint") && before.contains(acl));
    assert_eq!(attributes(), before);
}
