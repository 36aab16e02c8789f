//! `start = false`, for baking an image.

use test_support::{Backend, SECRET_FILE};

use crate::{assert_has, fresh, own, put, said, status, tailing};

/// The host's own files as an image: nothing in it shows that systemd runs.
const CHROOT: &str = "mount --rbind / /mnt; mount -t tmpfs tmpfs /mnt/run";

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_image_is_baked_in_a_chroot_and_delivers_once_it_boots() {
    let host = fresh();
    let backend = Backend::start(&host);
    put(&host, "config.alloy", &tailing("/var/log/app.log", "tenant_id = sys.env(\"TENANT\")"));
    let apply = |mounts: &str, spec: &str| {
        let script = format!("{CHROOT}; {mounts} chroot /mnt alloy-host apply -f - --format json");
        host.exec(&["unshare", "-m", "sh", "-ec", &script]).stdin(spec).report()
    };
    let spec = own("start = false");
    assert_has(&said(&apply("", &own("")), "unsupported-host"), &["start = false"]);
    let bare = apply("mount -t tmpfs tmpfs /mnt/proc;", &spec);
    assert_has(&said(&bare, "unsupported-host"), &["/proc"]);

    let baked = apply("", &spec).ok();

    assert!(baked.codes_at("warning").contains(&"secret-missing"), "{baked:?}");
    assert!(!apply("", &spec).ok().changed());
    assert!(!host.apply(&spec).ok().changed());
    assert_eq!(
        [host.service("ActiveState"), host.service("UnitFileState")],
        ["inactive", "enabled"]
    );

    host.write(SECRET_FILE, "TENANT=booted\n", 0o600);
    host.write("/var/log/app.log", "first boot\n", 0o644);
    host.cut_power();
    backend.wait_for_log("first boot");
    assert_has(&backend.requests().concat(), &[" booted "]);
    status(&host).ok();
}
