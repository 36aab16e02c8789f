//! Takes each message to the feature that answers it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use alloy_host_lint::driver::inputs::Kind;
use alloy_host_syntax::{self as syntax, Span};
use lsp_server::{ErrorCode, Notification, Request, Response};
use lsp_types::notification::{self as notices, Notification as _};
use lsp_types::request::{self as requests, Request as _};
use lsp_types::{PublishDiagnosticsParams, TextDocumentPositionParams, Uri};
use serde_json::{Value, json};

use super::position::{Encoding, Positions};
use super::workspace::{OpenConfig, Workspace, as_alloy};
use super::{completion, diagnostics, highlight, hover, names, outline};

type Answer = Result<Value, (ErrorCode, String)>;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Lifecycle {
    #[default]
    Starting,
    Running,
    ShutDown,
}

#[derive(Default)]
pub struct Server {
    lifecycle: Lifecycle,
    workspace: Workspace,
    takes_snippets: bool,
    /// Files whose diagnostics are out of date. They may have been closed since.
    stale: BTreeSet<Uri>,
}

impl Server {
    pub fn is_shut_down(&self) -> bool {
        self.lifecycle == Lifecycle::ShutDown
    }

    pub fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        let answer = match (self.lifecycle, method.as_str()) {
            (Lifecycle::Starting, requests::Initialize::METHOD) => Ok(self.initialize(&params)),
            (Lifecycle::Starting, _) => {
                Err((ErrorCode::ServerNotInitialized, "send `initialize` first".into()))
            }
            (Lifecycle::ShutDown, _) => {
                Err((ErrorCode::InvalidRequest, "the server is shut down".into()))
            }
            (Lifecycle::Running, requests::Shutdown::METHOD) => {
                self.lifecycle = Lifecycle::ShutDown;
                Ok(Value::Null)
            }
            (Lifecycle::Running, method) => self.feature(method, params),
        };
        match answer {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        }
    }

    /// Reads only what it needs, so that an oddity elsewhere in the parameters does no harm.
    fn initialize(&mut self, params: &Value) -> Value {
        let client = &params["capabilities"];
        let encodings = client["general"]["positionEncodings"].as_array();
        let is_utf8 = encodings.is_some_and(|offered| offered.contains(&"utf-8".into()));
        self.workspace.encoding = if is_utf8 { Encoding::Utf8 } else { Encoding::Utf16 };
        self.takes_snippets =
            client["textDocument"]["completion"]["completionItem"]["snippetSupport"] == true;
        self.lifecycle = Lifecycle::Running;
        json!({
            "serverInfo": {"name": "alloy-host", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "positionEncoding": if is_utf8 { "utf-8" } else { "utf-16" },
                "textDocumentSync": {
                    "openClose": true,
                    "change": lsp_types::TextDocumentSyncKind::INCREMENTAL,
                    "save": true,
                },
                "completionProvider": {"triggerCharacters": [".", "\"", "["]},
                "hoverProvider": true,
                "definitionProvider": true,
                "referencesProvider": true,
                "renameProvider": {"prepareProvider": true},
                "documentSymbolProvider": true,
                "workspaceSymbolProvider": true,
                "documentFormattingProvider": true,
                "codeActionProvider": {"codeActionKinds": ["quickfix"]},
                "semanticTokensProvider": {
                    "legend": {"tokenTypes": highlight::KINDS, "tokenModifiers": []},
                    "full": true,
                },
            },
        })
    }

    fn feature(&self, method: &str, params: Value) -> Answer {
        use requests::*;
        match method {
            Completion::METHOD => call::<Completion>(params, |params| {
                let (open, offset) = self.cursor(&params.text_document_position)?;
                Some(completion::complete(&open, offset, self.takes_snippets).into())
            }),
            HoverRequest::METHOD => call::<HoverRequest>(params, |params| {
                let (open, offset) = self.cursor(&params.text_document_position_params)?;
                hover::hover(&open, offset)
            }),
            GotoDefinition::METHOD => call::<GotoDefinition>(params, |params| {
                let (open, offset) = self.cursor(&params.text_document_position_params)?;
                names::definition(&open, offset).map(Into::into)
            }),
            References::METHOD => call::<References>(params, |params| {
                let (open, offset) = self.cursor(&params.text_document_position)?;
                names::references(&open, offset, params.context.include_declaration)
            }),
            PrepareRenameRequest::METHOD => call::<PrepareRenameRequest>(params, |params| {
                let (open, offset) = self.cursor(&params)?;
                names::prepare_rename(&open, offset)
            }),
            Rename::METHOD => self.rename(parse(params)?),
            DocumentSymbolRequest::METHOD => call::<DocumentSymbolRequest>(params, |params| {
                let (text, positions) = self.document(&params.text_document.uri)?;
                Some(outline::symbols(&syntax::parse(&text).body, &positions).into())
            }),
            WorkspaceSymbolRequest::METHOD => call::<WorkspaceSymbolRequest>(params, |params| {
                let configs = self.configs(self.workspace.documents.keys());
                Some(lsp_types::WorkspaceSymbolResponse::Nested(outline::search(
                    &configs,
                    &params.query,
                )))
            }),
            SemanticTokensFullRequest::METHOD => {
                call::<SemanticTokensFullRequest>(params, |params| {
                    let (text, positions) = self.document(&params.text_document.uri)?;
                    Some(highlight::tokens(&text, positions.text, self.workspace.encoding).into())
                })
            }
            Formatting::METHOD => call::<Formatting>(params, |params| {
                let (text, positions) = self.document(&params.text_document.uri)?;
                // Formatting a template could change what it renders.
                if self.workspace.documents.get(&params.text_document.uri)?.kind() != Kind::Alloy {
                    return None;
                }
                let formatted = syntax::format(&text).ok()?;
                if formatted == text {
                    return Some(Vec::new());
                }
                Some(vec![positions.edit(Span::new(0, text.len()), formatted)])
            }),
            CodeActionRequest::METHOD => call::<CodeActionRequest>(params, |params| {
                Some(diagnostics::fixes(
                    &self.workspace.config_of(&params.text_document.uri)?,
                    params.range,
                ))
            }),
            _ => Err((ErrorCode::MethodNotFound, format!("`{method}` is not supported"))),
        }
    }

    fn rename(&self, params: lsp_types::RenameParams) -> Answer {
        let Some((open, offset)) = self.cursor(&params.text_document_position) else {
            return Ok(Value::Null);
        };
        let edit = names::rename(&open, offset, &params.new_name);
        edit.map(|edit| json!(edit)).map_err(|cause| (ErrorCode::RequestFailed, cause))
    }

    /// An open file's text as Alloy, and the positions in its real text. `None` for YAML.
    fn document(&self, uri: &Uri) -> Option<(Cow<'_, str>, Positions<'_>)> {
        let document = self.workspace.documents.get(uri)?;
        let kind = document.kind();
        if !holds_only_alloy(kind) {
            return None;
        }
        Some((
            as_alloy(&document.text, kind),
            Positions::new(&document.text, self.workspace.encoding),
        ))
    }

    fn cursor(&self, params: &TextDocumentPositionParams) -> Option<(OpenConfig<'_>, u32)> {
        let open = self.workspace.config_of(&params.text_document.uri)?;
        if !holds_only_alloy(open.kind) {
            return None;
        }
        let offset = open.positions(open.current).offset(params.position);
        Some((open, offset))
    }

    /// The configs of some open files, each once.
    fn configs<'u>(&self, uris: impl IntoIterator<Item = &'u Uri>) -> Vec<OpenConfig<'_>> {
        let mut configs: Vec<OpenConfig> = Vec::new();
        for uri in uris {
            if !configs.iter().flat_map(|open| &open.members).any(|member| member.uri == *uri) {
                configs.extend(self.workspace.config_of(uri));
            }
        }
        configs
    }

    /// A notification has no answer, so one that can't be read is dropped.
    pub fn handle_notification(
        &mut self,
        Notification { method, params }: Notification,
    ) -> std::io::Result<()> {
        if self.lifecycle == Lifecycle::Running {
            let _ = self.apply(&method, params);
        }
        self.workspace.check_size()
    }

    fn apply(&mut self, method: &str, params: Value) -> Result<(), (ErrorCode, String)> {
        match method {
            notices::DidOpenTextDocument::METHOD => {
                let opened = parse::<lsp_types::DidOpenTextDocumentParams>(params)?.text_document;
                self.stale.insert(opened.uri.clone());
                self.workspace.open(opened.uri, opened.text, opened.version, &opened.language_id);
            }
            notices::DidChangeTextDocument::METHOD => {
                let lsp_types::DidChangeTextDocumentParams { text_document, content_changes } =
                    parse(params)?;
                self.workspace.change(&text_document.uri, text_document.version, content_changes);
                if self.workspace.documents.contains_key(&text_document.uri) {
                    self.stale.extend(self.workspace.affected_by(&text_document.uri).cloned());
                    self.stale.insert(text_document.uri);
                }
            }
            notices::DidCloseTextDocument::METHOD => {
                let closed = parse::<lsp_types::DidCloseTextDocumentParams>(params)?.text_document;
                self.stale.extend(self.workspace.documents.keys().cloned());
                self.workspace.documents.remove(&closed.uri);
            }
            // Any open file may import the one that has changed on disk.
            notices::DidSaveTextDocument::METHOD | notices::DidChangeWatchedFiles::METHOD => {
                self.stale.extend(self.workspace.documents.keys().cloned());
            }
            _ => {}
        }
        Ok(())
    }

    #[allow(clippy::mutable_key_type, reason = "nothing changes a parsed `Uri`")]
    pub fn stale_diagnostics(&mut self) -> Vec<Notification> {
        let stale = std::mem::take(&mut self.stale);
        let closed = stale.iter().filter(|uri| !self.workspace.documents.contains_key(uri));
        let cleared =
            closed.map(|uri| PublishDiagnosticsParams::new(uri.clone(), Vec::new(), None));
        let configs = self.configs(&stale);
        let all = cleared.chain(configs.iter().flat_map(diagnostics::publish));
        all.map(|params| Notification::new(notices::PublishDiagnostics::METHOD.into(), params))
            .collect()
    }
}

/// Other kinds of file get only diagnostics and their fixes.
fn holds_only_alloy(kind: Kind) -> bool {
    matches!(kind, Kind::Alloy | Kind::Template)
}

fn parse<P: serde::de::DeserializeOwned>(params: Value) -> Result<P, (ErrorCode, String)> {
    serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

fn call<R: requests::Request>(
    params: Value,
    answer: impl FnOnce(R::Params) -> R::Result,
) -> Answer {
    Ok(json!(answer(parse(params)?)))
}
