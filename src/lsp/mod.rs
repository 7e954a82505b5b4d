//! `cuxray lsp`: a language server that lays a workspace's build outputs over its open source files.
//!
//! One thread follows the disk and runs the queries (`worker`). The other answers the editor from the
//! latest results, so that no request waits for a large library.

mod analysis;
mod choice;
mod document;
mod editor;
mod output;
mod paths;
mod settings;
mod source;
mod worker;
mod workspace;

use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, bail, ensure};
use gen_lsp_types as lsp;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, from_value, json, to_value};

use editor::Editor;
use worker::Job;

/// Speaks the protocol on standard input and output, until the editor ends it.
pub fn serve() -> Result<()> {
    // The program's hook ends the process if a file changes under a parser. Here that file is read again.
    drop(std::panic::take_hook());
    let (connection, _threads) = Connection::stdio();
    let (id, params) = connection.initialize_start()?;
    connection.initialize_finish(id, introduction())?;

    let connection = Arc::new(connection);
    let editor = Arc::new(Editor::new(connection.clone(), &params["capabilities"]));
    let (jobs, queue) = mpsc::channel();
    jobs.send(Job::Configure(params["initializationOptions"].clone()))?;
    let folders = params["workspaceFolders"].as_array().into_iter().flatten();
    let uris = Vec::from_iter(folders.map(|it| &it["uri"]).chain([&params["rootUri"]]));
    for uri in uris.into_iter().filter_map(|it| it.as_str()?.parse().ok()) {
        jobs.send(Job::AddFolder(uri))?;
    }
    worker::start(editor.clone(), jobs.clone(), queue)?;

    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => return Ok(()),
            Message::Request(request) => editor.send(respond(&editor, request)),
            Message::Notification(it) if it.method == "exit" => break,
            Message::Notification(it) => match take_note(&editor, it) {
                Ok(new) => (new.into_iter().try_for_each(|job| jobs.send(job)))
                    .context("the thread that reads the builds has stopped")?,
                Err(error) => editor.log(format!("{error:#}")),
            },
            Message::Response(_) => {}
        }
    }
    bail!("the editor left without a `shutdown` request, or sent what is not a message")
}

fn introduction() -> Value {
    json!({
        "serverInfo": {"name": "cuxray", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "textDocumentSync": {"openClose": true, "change": lsp::TextDocumentSyncKind::Full, "save": true},
            "hoverProvider": true,
            "inlayHintProvider": true,
            "codeLensProvider": {},
            "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
        },
    })
}

fn respond(editor: &Editor, Request { id, method, params }: Request) -> Response {
    let result = match method.as_str() {
        "textDocument/hover" => {
            from_value(params).and_then(|it: lsp::TextDocumentPositionParams| {
                let hover = editor.with(&it.text_document.uri, |open| open.hover(it.position.line));
                to_value(hover)
            })
        }
        "textDocument/inlayHint" => from_value(params).and_then(|it: lsp::InlayHintParams| {
            to_value(editor.with(&it.text_document.uri, |open| open.hints(it.range)))
        }),
        "textDocument/codeLens" => from_value(params).and_then(|it: lsp::CodeLensParams| {
            to_value(editor.with(&it.text_document.uri, |open| open.lenses()))
        }),
        _ => {
            let why = format!("no method `{method}`");
            return Response::new_err(id, ErrorCode::MethodNotFound as i32, why);
        }
    };
    match result {
        Ok(value) => Response::new_ok(id, value),
        Err(error) => Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
    }
}

/// Gives what the worker must do about it.
fn take_note(editor: &Editor, Notification { method, params }: Notification) -> Result<Vec<Job>> {
    Ok(match method.as_str() {
        "textDocument/didOpen" => {
            let item = from_value::<lsp::DidOpenTextDocumentParams>(params)?.text_document;
            editor.open(item.uri.clone(), item.version, item.text);
            vec![Job::Open(item.uri)]
        }
        "textDocument/didChange" => {
            let change = (params["contentChanges"].as_array()).and_then(|all| all.last());
            let change = change.context("a change has no content")?;
            ensure!(change["range"].is_null(), "a change is not the whole text");
            let id: lsp::VersionedTextDocumentIdentifier =
                from_value(params["textDocument"].clone())?;
            let text = from_value(change["text"].clone())?;
            editor.edit(&id.text_document_identifier.uri, id.version, text);
            vec![Job::Edited]
        }
        "textDocument/didSave" => vec![Job::Saved],
        "textDocument/didClose" => {
            let id = from_value::<lsp::DidCloseTextDocumentParams>(params)?.text_document;
            editor.close(&id.uri);
            vec![Job::Close(id.uri)]
        }
        "workspace/didChangeConfiguration" => {
            let own = params["settings"].get("cuxray");
            Vec::from_iter(own.cloned().map(Job::Configure))
        }
        "workspace/didChangeWorkspaceFolders" => {
            let event = from_value::<lsp::DidChangeWorkspaceFoldersParams>(params)?.event;
            let removed = (event.removed.into_iter()).map(|it| Job::RemoveFolder(it.uri));
            let added = event.added.into_iter().map(|it| Job::AddFolder(it.uri));
            removed.chain(added).collect()
        }
        _ => Vec::new(),
    })
}
