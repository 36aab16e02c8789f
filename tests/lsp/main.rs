//! The language server as a process, and in a real editor. Its crate tests the protocol.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod neovim;

#[test]
fn a_shutdown_exits_0_an_end_without_one_1_and_junk_2() {
    let run = |input: String| {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_alloy-host"));
        command.args(["lsp", "--stdio"]).write_stdin(input).output().unwrap()
    };
    let request = |method: &str| {
        let body = format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "{method}"}}"#);
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    };
    assert_eq!(run(request("initialize") + &request("shutdown")).status.code(), Some(0));
    assert_eq!(run(request("initialize")).status.code(), Some(1));
    let junk = run("hello\r\n\r\n".to_owned());
    assert_eq!((junk.status.code(), junk.stdout.len()), (Some(2), 0));
}
