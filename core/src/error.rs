//! What can go wrong: faults in some bytes, and the files that have them.

use std::{fmt, io};

crate::named! {
    /// The values of `problems.kind`.
    FaultKind {
        Unreadable = "unreadable",
        Changed = "changed",
        Empty = "empty",
        Truncated = "truncated",
        Corrupt = "corrupt",
        Unsupported = "unsupported",
        TooLarge = "too_large",
        NoCuda = "no_cuda",
        UnknownEncoding = "unknown_encoding",
        UnknownTarget = "unknown_target",
        NoPtxas = "no_ptxas",
        NotAssembled = "not_assembled",
        Narrowed = "narrowed",
    }
}

impl FaultKind {
    /// The kind with this name. One that only a later release knows is `Unsupported`.
    pub fn named(name: &str) -> Self {
        Self::from_name(name).unwrap_or(Self::Unsupported)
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

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

/// So that a fault can pass through the readers that are stacked on a stream.
impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        Self::other(fault)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let error = match error.downcast() {
            Ok(fault) => return fault,
            Err(error) => error,
        };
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

impl Problem {
    /// Of a file that the user named.
    pub fn named(path: impl fmt::Display, fault: Fault) -> Self {
        Self {
            path: path.to_string(),
            fault,
            in_named_input: true,
        }
    }
}

impl std::error::Error for Problem {}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&with_path(&self.path, &self.fault.message))
    }
}

pub fn with_path(path: &str, message: &str) -> String {
    one_line(&format!("{path}: {message}"))
}

/// A name with a line break in it must not pass for a message of its own.
pub fn one_line(text: &str) -> String {
    text.replace('\n', "\\n")
}
