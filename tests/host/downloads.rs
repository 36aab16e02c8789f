use crate::support::{Download, Package};
use crate::*;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_redirect_is_followed_and_a_passing_fault_is_retried() {
    for (download, requests) in [(Download::Redirected, 2), (Download::Unavailable(2), 3)] {
        let host = fresh();
        host.set_download(download);
        host.apply(&spec("")).ok();
        assert_eq!(host.requests().len(), requests);
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_download_that_is_cut_stalls_or_never_ends_changes_nothing() {
    let host = fresh();
    for download in [Download::Cut, Download::Stalled, Download::Unavailable(9)] {
        host.set_download(download);
        assert_apply_refused(&host, &spec("download_timeout = '1s'"), &["download-failed"]);
    }
    host.set_download(Download::Endless);
    host.leave_free(20 << 20);
    assert_apply_refused(&host, &spec(""), &["disk-full"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_missing_release_is_not_retried() {
    let host = fresh();
    let report = assert_apply_refused(
        &host,
        &with_version(&spec(""), Package::pinned(), "9.9.9"),
        &["download-failed"],
    );
    assert!(report.printed.contains("404"));
    assert_eq!(host.requests().len(), 1);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_proxy_variables_steer_the_download_and_never_our_loopback_checks() {
    let host = fresh();
    let apply = |no_proxy| {
        let command = host.alloy_host(&["apply", "-f", "-"]).stdin(spec(""));
        command
            .env("HTTPS_PROXY", "http://127.0.0.1:1")
            .env("HTTP_PROXY", "http://127.0.0.1:1")
            .env("NO_PROXY", no_proxy)
            .report()
    };
    assert_eq!(apply("other.test").codes(), ["download-failed"]);
    assert!(host.requests().is_empty());
    apply("releases.test").ok();
}
