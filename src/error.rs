//! What can go wrong: errors that end a query, and problems that spoil only one file or image.

use std::{fmt, io};

/// Why a session could not give an answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input that was asked for by name cannot be used.
    #[error("{}", with_path(path, message))]
    #[non_exhaustive]
    Input {
        /// The file, reaching into archives as `x.whl!pkg/_C.so`.
        path: String,
        /// The cause.
        message: String,
    },
    /// A statement is wrong, refused, or failed while it ran.
    #[error("{0}")]
    Query(String),
    /// The query was cancelled.
    #[error("cancelled")]
    Cancelled,
}

/// The values of `problems.kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    Unreadable,
    Empty,
    Truncated,
    Corrupt,
    Unsupported,
    TooLarge,
    NoCuda,
    UnknownEncoding,
    UnknownTarget,
    NoPtxas,
    NotAssembled,
}

impl FaultKind {
    /// The kind with this name. One that only a later release knows is `Unsupported`.
    pub fn named(name: &str) -> Self {
        serde_json::from_value(name.into()).unwrap_or(Self::Unsupported)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Unreadable => "unreadable",
            Self::Empty => "empty",
            Self::Truncated => "truncated",
            Self::Corrupt => "corrupt",
            Self::Unsupported => "unsupported",
            Self::TooLarge => "too_large",
            Self::NoCuda => "no_cuda",
            Self::UnknownEncoding => "unknown_encoding",
            Self::UnknownTarget => "unknown_target",
            Self::NoPtxas => "no_ptxas",
            Self::NotAssembled => "not_assembled",
        }
    }

    /// Whether the file is sound, and only some facts about its code are NULL.
    pub fn is_gap(self) -> bool {
        matches!(
            self,
            Self::UnknownEncoding | Self::UnknownTarget | Self::NoPtxas | Self::NotAssembled
        )
    }
}

/// What is wrong with some bytes. Parsers know no path; [`Problem`] adds it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    pub fn truncated(detail: impl fmt::Display) -> Self {
        Self::new(FaultKind::Truncated, format!("truncated: {detail}"))
    }

    pub fn corrupt(detail: impl fmt::Display) -> Self {
        Self::new(FaultKind::Corrupt, format!("corrupt: {detail}"))
    }

    pub fn unsupported(detail: impl fmt::Display) -> Self {
        Self::new(FaultKind::Unsupported, format!("unsupported: {detail}"))
    }

    pub fn too_large(detail: impl fmt::Display) -> Self {
        Self::new(FaultKind::TooLarge, format!("over a limit: {detail}"))
    }

    /// Says where in the file the fault lies.
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{place}: {}", self.message))
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let message = match error.kind() {
            io::ErrorKind::NotFound => "no such file or folder".to_owned(),
            _ => format!("cannot be read: {error}"),
        };
        Self::new(FaultKind::Unreadable, message)
    }
}

/// A fault and the file that has it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub path: String,
    pub fault: Fault,
    /// A problem of a file that the user named is an error; any other is a warning.
    pub in_named_input: bool,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&with_path(&self.path, &self.fault.message))
    }
}

fn with_path(path: &str, message: &str) -> String {
    one_line(&format!("{path}: {message}"))
}

/// A name with a line break in it must not pass for a message of its own.
pub fn one_line(text: &str) -> String {
    text.replace('\n', "\\n")
}

impl From<Problem> for Error {
    fn from(Problem { path, fault, .. }: Problem) -> Self {
        let message = fault.message;
        Self::Input { path, message }
    }
}
