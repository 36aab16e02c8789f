//! What a well-behaved editor never sends.

use lsp_server::Message;
use serde_json::{Value, json};

fn request(id: usize, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn notice(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

fn open(text: &str) -> Value {
    let document = json!({"uri": "untitled:a", "languageId": "alloy", "version": 1, "text": text});
    notice("textDocument/didOpen", json!({"textDocument": document}))
}

fn run(input: String) -> std::process::Output {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_alloy-host"));
    command.args(["lsp", "--stdio"]).write_stdin(input).output().unwrap()
}

/// The exit code, and the responses.
fn talk(messages: &[Value]) -> (i32, Vec<Value>) {
    let frame = |body: String| format!("Content-Length: {}\r\n\r\n{body}", body.len());
    let output = run(messages.iter().map(Value::to_string).map(frame).collect());
    let mut rest = output.stdout.as_slice();
    let all = std::iter::from_fn(|| Message::read(&mut rest).unwrap());
    let responses = all.filter(|message| matches!(message, Message::Response(_)));
    (output.status.code().unwrap(), responses.map(|response| json!(response)).collect())
}

#[test]
fn each_request_is_answered_in_each_stage() {
    let nowhere = json!({"textDocument": {"uri": "file:///not/open"}, "position": {"line": 0, "character": 0}});
    let (exit, responses) = talk(&[
        request(1, "textDocument/hover", nowhere.clone()),
        request(2, "initialize", json!({})),
        notice("textDocument/didOpen", json!("nonsense")),
        request(3, "textDocument/hover", json!({})),
        request(4, "textDocument/hover", nowhere.clone()),
        request(5, "textDocument/moniker", json!({})),
        request(6, "shutdown", Value::Null),
        request(7, "textDocument/hover", nowhere),
        notice("exit", Value::Null),
    ]);
    let codes: Vec<_> =
        responses.iter().map(|response| response["error"]["code"].as_i64().unwrap_or(0)).collect();
    assert_eq!((exit, codes), (0, vec![-32002, 0, -32602, 0, -32601, 0, -32600]));
}

#[test]
fn an_end_without_a_shutdown_exits_1_and_junk_exits_2() {
    assert_eq!(talk(&[request(1, "initialize", json!({}))]).0, 1);
    let junk = run("hello\r\n\r\n".to_owned());
    assert_eq!((junk.status.code(), junk.stdout.len()), (Some(2), 0));
}

#[test]
fn every_stage_of_typing_a_config_gets_answers() {
    let text = "declare \"d\" {\r\n export \"é\" { value = f(1)[0].a }\n}\nd \"🦀\" { }\nforeach \"f\" {\n\
                template { loki.write \"w\" { external_labels = {a = d.x.é + `b`} } }\n}";
    let mut messages = vec![request(0, "initialize", json!({}))];
    for (end, _) in text.char_indices() {
        let (line, last) = text[..end].split('\n').enumerate().last().unwrap();
        let position = json!({"line": line, "character": last.encode_utf16().count()});
        let params = json!({
            "textDocument": {"uri": "untitled:a"},
            "position": position,
            "range": {"start": position, "end": {"line": 99, "character": 99}},
            "context": {"diagnostics": [], "includeDeclaration": true, "triggerKind": 1},
        });
        for typed in [&text[..end], text] {
            messages.push(open(typed));
            for method in ["completion", "hover", "references", "documentSymbol", "codeAction"] {
                messages.push(request(
                    messages.len(),
                    &format!("textDocument/{method}"),
                    params.clone(),
                ));
            }
        }
    }
    let (_, responses) = talk(&messages);
    assert_eq!(
        responses.len(),
        messages.iter().filter(|message| message.get("id").is_some()).count()
    );
    assert!(responses.iter().all(|response| response.get("error").is_none()));
}
