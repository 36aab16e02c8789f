//! The secret file, between the spec and the host.

use test_support::{SECRET_FILE, assert_has};

use crate::*;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn setting_or_forgetting_a_secret_keeps_the_others() {
    let host = fresh();
    let both = own("secret_env = {A = 'first-a', B = 'first-b'}");
    host.apply(&both).ok();

    set(&host, &["secret_env.C=first-c"]).ok();
    set(&host, &["secret_env.A=second-a"]).ok();
    set(&host, &["secret_env-=B"]).ok();

    let kept = "A=\"second-a\"\nC=\"first-c\"\n";
    assert_eq!(host.read(SECRET_FILE), kept);
    let running = ["A", "B"].map(|name| variable_of(&host, "alloy", name));
    assert_eq!(running, [Some("second-a".into()), None]);
    assert!(!host.exists(SAVED) && host.files_holding("first-a").is_empty());
    assert_has(&set(&host, &["secret_env-=B"]).printed, &["has no variable B to remove"]);

    let forgetful = host.apply(&own("")).ok();
    assert_eq!(forgetful.codes_at("warning"), ["secret-orphaned"]);
    assert_eq!((host.read(SECRET_FILE), forgetful.changed()), (kept.into(), false));

    // This spec lacks C.
    let again = host.apply(&both).ok();
    assert_eq!(host.read(copies(&again)[0]), kept);
    assert_eq!(variable_of(&host, "alloy", "B").unwrap(), "first-b");

    set(&host, &["secret_env={}"]).ok();
    assert_eq!(host.read(SECRET_FILE), "");
    host.apply(&both).ok();
    host.apply(OFF).ok();
    assert!(!host.exists(SECRET_FILE));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_hosts_file_is_added_to_or_saved_and_a_stale_token_never_passes_as_its_own() {
    let host = fresh();
    let config = "config_files.'a.alloy' = 'local.file_match \"a\" { path_targets = [{a = sys.env(\"TOKEN\")}] }'";
    let theirs = "# from the vault\nTOKEN=hosts-token\nDB_PASSWORD=hosts-password\n";
    host.write(SECRET_FILE, theirs, 0o600);
    host.apply(&own(config)).ok();

    set(&host, &["secret_env.MORE=added"]).ok();
    let added = format!("{theirs}MORE=\"added\"\n");
    assert_eq!(host.read(SECRET_FILE), added);
    assert_eq!(set(&host, &["secret_env.TOKEN=other"]).codes(), ["secret-overwrite"]);
    let inventory = own(&format!("{config}\nsecret_env.TOKEN = 'inventorys-token'"));
    assert_eq!(host.apply(&inventory).codes(), ["secret-overwrite"]);

    let forced = format!("{inventory}overwrite_host_file = true");
    let (plan, applied) = (host.plan(&forced).ok(), host.apply(&forced).ok());

    let copy = format!("{SAVED}/1{SECRET_FILE}");
    for report in [plan, applied] {
        assert_has(
            warned(&report, "copy-saved", "message")[0],
            &["DB_PASSWORD, MORE, TOKEN", &copy],
        );
        assert_lacks(&report.printed, &["hosts-", "inventorys-"]);
    }
    host.apply(OFF).ok();
    assert_eq!(host.read(&copy), added);
    assert_eq!(host.run(&format!("stat -c '%U %a' {SAVED} {copy}")), "root 700\nroot 600");
    assert_eq!(host.apply(&own(config)).codes(), ["secret-orphaned"]);
    host.apply(&inventory).ok();
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_file_that_we_made_is_the_operators_once_it_is_edited() {
    let host = fresh();
    host.apply(&own("secret_env.A = 'ours'")).ok();
    host.run(&format!("echo B=by-hand >>{SECRET_FILE}"));
    set(&host, &[]).ok();

    host.apply(OFF).ok();

    assert_has(&host.read(SECRET_FILE), &["B=by-hand"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_value_that_was_pasted_into_a_config_is_never_printed() {
    let host = TestHost::with_sink();
    host.serve(package());
    host.run(&format!(
        "echo 'TENANT=plain-word' >>{SECRET_FILE}; echo DB_PASSWORD=sesame >>{SECRET_FILE}"
    ));
    let pasted = "local.file_match \"a\" { path_targets = [{a = \"plain-word\", b = \"sesame\"}] }";
    let inline = enabled(&format!("preset = 'host'\nbuffer = 'memory'\nextra_config = '{pasted}'"));
    let in_file = own(&format!("config_files.'a.alloy' = '{pasted}'"));
    let faulty = in_file.replace("path_targets", "path_target");

    for spec in [&inline, &in_file, &faulty] {
        for command in [&["render", "config"][..], &["plan"]] {
            for format in ["text", "json"] {
                let words = [&["alloy-host"], command, &["-f", "-", "--format", format]].concat();
                let printed = format!("{:?}", host.exec(&words).stdin(spec).output());
                assert_has(&printed, &["path_target"]);
                assert_lacks(&printed, &["plain-word", "sesame"]);
            }
        }
    }
    let applied = host.apply(&inline).ok();
    assert!(!can_read(&host, "ops", CONFIG));
    host.run(&format!("rm {CONFIG}"));
    let drift = status(&host);

    assert_has(&drift.printed, &["path_targets"]);
    assert_lacks(&(applied.printed + &drift.printed), &["plain-word", "sesame"]);
}
