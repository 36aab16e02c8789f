//! What a well-behaved editor never sends.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

use std::io::{Cursor, Read, repeat};

use alloy_host_lsp::{Ending, serve};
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

fn framed(message: &Value) -> String {
    let body = message.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

/// How the server ended, and the responses.
fn talk(messages: &[Value]) -> (Ending, Vec<Value>) {
    let (input, mut output) = (messages.iter().map(framed).collect::<String>(), Vec::new());
    let ending = serve(Cursor::new(input), &mut output).unwrap();
    let mut rest = output.as_slice();
    let all = std::iter::from_fn(|| Message::read(&mut rest).unwrap());
    let responses = all.filter(|message| matches!(message, Message::Response(_)));
    (ending, responses.map(|response| json!(response)).collect())
}

fn refusal(input: impl Read + Send + 'static) -> String {
    serve(input, std::io::sink()).unwrap_err().to_string()
}

#[test]
fn each_request_is_answered_in_each_stage() {
    let nowhere = json!({"textDocument": {"uri": "file:///not/open"}, "position": {"line": 0, "character": 0}});
    let (ending, responses) = talk(&[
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
    assert_eq!((ending, codes), (Ending::Orderly, vec![-32002, 0, -32602, 0, -32601, 0, -32600]));
}

#[test]
fn huge_and_endless_inputs_are_refused_at_a_stated_limit() {
    let then_endless = |start: &'static str| refusal(start.as_bytes().chain(repeat(b'a')));
    assert!(then_endless("").contains("limit of 4 KB"));
    assert!(then_endless("Content-Length: 99999999999\r\n\r\n").contains("limit of 8 MB"));
    assert!(then_endless("Content-Length: 99999999999999999999\r\n\r\n").contains("of 8 MB"));
    assert!(refusal(Cursor::new("A: b\r\n".repeat(1000))).contains("limit of 4 KB"));

    let start = json!({"line": 0, "character": 0});
    let change = json!({"range": {"start": start, "end": start}, "text": "/".repeat(7 << 20)});
    let document = json!({"uri": "untitled:a", "version": 2});
    let params = json!({"textDocument": document, "contentChanges": [change]});
    let growth = framed(&notice("textDocument/didChange", params)).repeat(10);
    let input = framed(&request(1, "initialize", json!({}))) + &framed(&open("")) + &growth;
    assert!(refusal(Cursor::new(input)).contains("64 MB"));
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
            for method in [
                "completion",
                "hover",
                "references",
                "documentSymbol",
                "codeAction",
                "semanticTokens/full",
            ] {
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

/// The results of the requests, and then the codes and lines of the last diagnostics.
fn in_file(name: &str, text: &str, requests: &[(&str, Value)]) -> (Vec<Value>, Vec<String>) {
    let uri = format!("file:///no/such/directory/{name}");
    let document = json!({"uri": uri, "languageId": "any", "version": 1, "text": text});
    let mut messages = vec![
        request(0, "initialize", json!({})),
        notice("textDocument/didOpen", json!({"textDocument": document})),
    ];
    for (method, params) in requests {
        let mut params = params.clone();
        params["textDocument"] = json!({"uri": uri});
        messages.push(request(messages.len(), &format!("textDocument/{method}"), params));
    }
    let mut output = Vec::new();
    serve(Cursor::new(messages.iter().map(framed).collect::<String>()), &mut output).unwrap();
    let mut rest = output.as_slice();
    let all: Vec<_> =
        std::iter::from_fn(|| Message::read(&mut rest).unwrap()).map(|it| json!(it)).collect();
    let published = all.iter().rfind(|message| message.get("method").is_some()).unwrap();
    let brief =
        |it: &Value| format!("{} {}", it["range"]["start"]["line"], it["code"].as_str().unwrap());
    let found = published["params"]["diagnostics"].as_array().unwrap().iter().map(brief).collect();
    (all.into_iter().filter(|message| message.get("id").is_some()).skip(1).collect(), found)
}

#[test]
fn a_template_gets_findings_and_answers_but_no_formatting_or_renaming() {
    let text = "{% if é %}\nloki.echo \"out\" { }\n{% endif %}{% if é %}\nloki.source.journal \"{{ é }}\" {\n\
                forward_to = [loki.echo.out.receiver]\nmax_age = \"1d\"\npath = {{ p }}\n}\n{% endif %}\n";
    let at = |line, character| json!({"position": {"line": line, "character": character}, "newName": "a"});
    let line = json!({"start": {"line": 5, "character": 0}, "end": {"line": 5, "character": 0}});
    let requests = [
        ("hover", at(6, 1)),
        ("definition", at(4, 25)),
        ("codeAction", json!({"range": line, "context": {"diagnostics": []}})),
        ("formatting", json!({"options": {"tabSize": 4, "insertSpaces": false}})),
        ("rename", at(4, 25)),
    ];
    let (answers, found) = in_file("a.alloy.j2", text, &requests);

    assert_eq!(found, ["5 invalid-duration"]);
    assert!(answers[0]["result"].to_string().contains("`path`: string"), "{}", answers[0]);
    assert_eq!(answers[1]["result"][0]["range"]["start"], json!({"line": 1, "character": 11}));
    assert_eq!(answers[2]["result"][0]["title"], "Change to `\"24h\"`");
    assert_eq!(answers[3]["result"], Value::Null);
    assert!(answers[4].get("error").is_some());
}

#[test]
fn every_stage_of_typing_a_template_gets_answers() {
    let text = "#jinja2: lstrip_blocks: True\n{# é #}{% for é in a %}\nloki.echo \"🦀{{ \"é\" | f(1)\n}}\" { {{ b }} = {{ c }} }\n{% raw %}é{% endraw %}";
    for (end, _) in text.char_indices() {
        let (line, last) = text[..end].split('\n').enumerate().last().unwrap();
        let params = json!({"position": {"line": line, "character": last.encode_utf16().count()}});
        let methods =
            ["completion", "hover", "definition", "documentSymbol", "semanticTokens/full"];
        for typed in [&text[..end], text] {
            let (answers, _) =
                in_file("a.alloy.j2", typed, &methods.map(|it| (it, params.clone())));
            assert!(answers.iter().all(|answer| answer.get("error").is_none()), "{typed}");
        }
    }
}

#[test]
fn yaml_gets_only_the_findings_of_its_configs() {
    let text = "alloy_config: |\n  loki.ecko \"{{ a }}\" { }\n";
    assert_eq!(in_file("all.yml", text, &[]).1, ["1 unknown-component"]);
    assert_eq!(in_file("all.yml", "a: [", &[]).1, [""; 0]);
}
