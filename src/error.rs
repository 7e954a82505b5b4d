//! The errors that end a query.

pub use cuxray_core::error::*;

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
    /// A source file could not be compiled.
    #[error("{}: {said}", one_line(path))]
    #[non_exhaustive]
    Compiler {
        /// The file.
        path: String,
        /// Why not, and from the second line on all that the compiler said.
        said: String,
    },
    /// A statement is wrong, refused, or failed while it ran.
    #[error("{0}")]
    Query(String),
    /// The query was cancelled.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Says which query a mistake is in, if that has a name.
    pub(crate) fn in_query(self, name: &str) -> Self {
        match self {
            Self::Query(why) if !name.is_empty() => Self::Query(format!("{name}: {why}")),
            other => other,
        }
    }
}

impl From<Problem> for Error {
    fn from(Problem { path, fault, .. }: Problem) -> Self {
        match (fault.kind, fault.message) {
            (FaultKind::NotAssembled, said) => Self::Compiler { path, said },
            (_, message) => Self::Input { path, message },
        }
    }
}
