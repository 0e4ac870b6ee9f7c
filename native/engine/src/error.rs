//! The engine's one error type.

use std::fmt::{self, Display};
use std::io;

use serde::{Deserialize, Serialize};

/// What went wrong, for callers that act on it. People read the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The job's options, schema or rows are wrong.
    InvalidInput,
    /// The job or the table asks for something that Parka lacks.
    Unsupported,
    NotFound,
    AlreadyExists,
    /// Another writer got in the way; the write can be tried again.
    Conflict,
    /// Spark computed a part of the DataFrame again and got other rows; the write starts over.
    InputChanged,
    /// Committed data cannot be read.
    Corrupt,
    Storage,
    Cancelled,
    /// A Spark job failed.
    Job,
    /// A fault in Parka.
    Internal,
}

type Source = Box<dyn std::error::Error + Send + Sync>;

/// The message is complete by itself: it names the option, column, key or file at fault, and the cause.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: Option<Source>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), source: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    pub fn corrupt(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Corrupt, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    #[must_use]
    pub fn with_source(mut self, source: impl Into<Source>) -> Self {
        self.source = Some(source.into());
        self
    }

    /// Says what was being done, in front of the message.
    #[must_use]
    pub fn context(mut self, context: impl Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

/// Converts a result's error and says what was being done.
pub trait Context<T> {
    fn context<D: Display>(self, describe: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context<D: Display>(self, describe: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| error.into().context(describe()))
    }
}

impl From<io::Error> for Error {
    /// An engine error that crossed an `io::Write` or a Parquet source comes back as it was.
    fn from(error: io::Error) -> Self {
        error.downcast::<Self>().unwrap_or_else(|error| {
            let kind = match error.kind() {
                io::ErrorKind::NotFound => ErrorKind::NotFound,
                io::ErrorKind::AlreadyExists => ErrorKind::AlreadyExists,
                _ => ErrorKind::Storage,
            };
            Self::new(kind, error.to_string()).with_source(error)
        })
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl From<parka_format::Error> for Error {
    fn from(error: parka_format::Error) -> Self {
        let kind = match error {
            parka_format::Error::Malformed { .. } => ErrorKind::Corrupt,
            parka_format::Error::Unsupported(_) => ErrorKind::Unsupported,
            parka_format::Error::Invalid(_) => ErrorKind::InvalidInput,
        };
        Self::new(kind, error.to_string())
    }
}

impl From<parka_rewrite::Error> for Error {
    fn from(error: parka_rewrite::Error) -> Self {
        match error {
            parka_rewrite::Error::Io(error) => error.into(),
            parka_rewrite::Error::Column { .. } => Self::invalid(error.to_string()),
            parka_rewrite::Error::Unsupported(_) => Self::unsupported(error.to_string()),
            parka_rewrite::Error::Rows { .. } => Self::internal(error.to_string()),
            _ => Self::corrupt(error.to_string()),
        }
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::internal(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(format!("a message between Parka's parts is malformed: {error}"))
    }
}
