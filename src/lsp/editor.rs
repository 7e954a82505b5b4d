//! The client, and the documents that it has open. Both threads share it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex};

use gen_lsp_types::{Diagnostic, MessageType, PublishDiagnosticsParams, ShowMessageParams};
use lsp_server::{Connection, Message, Notification, Request};
use serde_json::Value;
use url::Url;

use super::analysis::Results;
use super::document::Document;
use crate::render::terminal_safe;
use crate::sync::lock;

pub struct Editor {
    connection: Arc<Connection>,
    documents: Mutex<HashMap<Url, Document>>,
    /// The requests that make this client ask for hints and lenses again.
    refreshes: Vec<String>,
    requests_sent: AtomicI32,
}

impl Editor {
    pub fn new(connection: Arc<Connection>, capabilities: &Value) -> Self {
        let refreshes = (["inlayHint", "codeLens"].into_iter())
            .filter(|feature| capabilities["workspace"][feature]["refreshSupport"] == true)
            .map(|feature| format!("workspace/{feature}/refresh"));
        Self {
            connection,
            documents: Mutex::default(),
            refreshes: refreshes.collect(),
            requests_sent: 0.into(),
        }
    }

    pub fn open(&self, uri: Url, version: i32, text: String) {
        lock(&self.documents).insert(uri, Document::new(version, text));
    }

    pub fn edit(&self, uri: &Url, version: i32, text: String) {
        self.change(uri, |document| document.edit(version, text));
    }

    pub fn close(&self, uri: &Url) {
        let mut documents = lock(&self.documents);
        documents.remove(uri);
        self.publish(uri, None, Vec::new());
    }

    pub fn show(&self, uri: &Url, results: Results) {
        self.change(uri, |document| document.show(results));
        for method in &self.refreshes {
            let id = self.requests_sent.fetch_add(1, Ordering::Relaxed);
            self.send(Request::new(id.into(), method.clone(), ()));
        }
    }

    pub fn with<T>(&self, uri: &Url, read: impl FnOnce(&Document) -> T) -> Option<T> {
        lock(&self.documents).get(uri).map(read)
    }

    pub fn warn(&self, message: String) {
        self.tell("window/showMessage", message);
    }

    pub fn log(&self, message: String) {
        self.tell("window/logMessage", message);
    }

    pub fn send(&self, message: impl Into<Message>) {
        // If the client has gone, the loop over its messages is about to end.
        let _ = self.connection.sender.send(message.into());
    }

    /// It publishes under the lock, so that older diagnostics cannot overtake newer ones.
    fn change(&self, uri: &Url, change: impl FnOnce(&mut Document)) {
        if let Some(document) = lock(&self.documents).get_mut(uri) {
            change(document);
            self.publish(uri, Some(document.version), document.diagnostics());
        }
    }

    fn publish(&self, uri: &Url, version: Option<i32>, diagnostics: Vec<Diagnostic>) {
        let params = PublishDiagnosticsParams::new(uri.clone(), version, diagnostics);
        let method = "textDocument/publishDiagnostics".into();
        self.send(Notification::new(method, params));
    }

    fn tell(&self, method: &str, message: String) {
        let params = ShowMessageParams {
            kind: MessageType::Warning,
            // VS Code makes a link of `[text](target)` in a message.
            message: format!("cuxray: {}", terminal_safe(&message).replace("](", "] (")),
        };
        self.send(Notification::new(method.into(), params));
    }
}
