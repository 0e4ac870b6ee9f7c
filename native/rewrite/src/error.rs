use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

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
    #[error("the Parquet file is damaged: {0}")]
    Damaged(String),
    /// The file is sound, but uses a part of Parquet that this crate lacks.
    #[error("Parquet files with {0} are not supported")]
    Unsupported(String),
    /// The caller's row numbers do not fit the file.
    #[error("{0}")]
    Rows(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn column(column: &str, detail: impl Display) -> Self {
        Self::Column { column: column.to_owned(), detail: detail.to_string() }
    }

    pub(crate) fn required(column: &str) -> Self {
        Self::column(column, "it is required, but is null or absent in some rows; give it a value in every row")
    }

    #[cold]
    pub(crate) fn damaged(detail: impl Display) -> Self {
        Self::Damaged(detail.to_string())
    }
}

/// Fails with [`Error::Damaged`] unless `sound`.
#[inline]
pub(crate) fn ensure(sound: bool, fault: &str) -> Result<()> {
    if sound { Ok(()) } else { Err(Error::damaged(fault)) }
}

/// Runs one of the `parquet` crate's decoders, which panic on some damaged input.
pub(crate) fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(Error::damaged("it cannot be decoded")))
}
