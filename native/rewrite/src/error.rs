/// Why a file could not be read or written. Callers add the name of the file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The source or the sink failed. The caller's own error travels inside, unchanged.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Parquet(#[from] parquet::errors::ParquetError),
    #[error(transparent)]
    Arrow(#[from] arrow_schema::ArrowError),
    /// A column's values cannot be had as the type that was asked for.
    #[error("column `{column}`: {detail}")]
    Column { column: String, detail: String },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn column(column: &str, detail: impl std::fmt::Display) -> Self {
        Self::Column { column: column.to_owned(), detail: detail.to_string() }
    }

    pub(crate) fn required(column: &str) -> Self {
        Self::column(column, "it is required, but is null or absent in some rows; give it a value in every row")
    }
}
