/// Why bytes could not be turned into a struct, or the reverse. Callers add the name of the file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The bytes are not what the format prescribes.
    #[error("malformed {what}: {detail}")]
    Malformed { what: &'static str, detail: String },
    /// The bytes are valid, but use a feature that Parka lacks.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// The value cannot be expressed in Hudi's format.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub fn malformed(what: &'static str, detail: impl ToString) -> Self {
        Self::Malformed { what, detail: detail.to_string() }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
