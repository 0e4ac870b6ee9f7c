//! A leaf column in memory, in Parquet's terms: levels and physical values.

mod bounds;
mod cells;
mod dictionary;
mod shred;
mod steps;
mod values;

pub use bounds::Bounds;
pub use cells::{Cells, Cursor, count};
pub use dictionary::{Dictionary, INDEX_WIDTH, indices};
use parquet::basic::Type;
pub use shred::shred;
pub use steps::{Change, RowEdits};
pub use values::{Values, bytes_at};

/// What a leaf's values are, as far as encoding and ordering them goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Boolean,
    Int32,
    Int64,
    Float,
    Double,
    #[default]
    Text,
    Binary,
    Fixed(usize),
    /// Two's complement in so many bytes, most significant first.
    Decimal(usize),
}

impl Kind {
    /// The bytes that each value takes in memory, unless they vary.
    pub fn width(self) -> Option<usize> {
        match self {
            Self::Boolean => Some(1),
            Self::Int32 | Self::Float => Some(4),
            Self::Int64 | Self::Double => Some(8),
            Self::Text | Self::Binary => None,
            Self::Fixed(width) | Self::Decimal(width) => Some(width),
        }
    }

    pub fn physical(self) -> Type {
        match self {
            Self::Boolean => Type::BOOLEAN,
            Self::Int32 => Type::INT32,
            Self::Int64 => Type::INT64,
            Self::Float => Type::FLOAT,
            Self::Double => Type::DOUBLE,
            Self::Text | Self::Binary => Type::BYTE_ARRAY,
            Self::Fixed(_) | Self::Decimal(_) => Type::FIXED_LEN_BYTE_ARRAY,
        }
    }
}

/// A primitive column of a file.
#[derive(Clone, Debug, Default)]
pub struct Leaf {
    pub path: Vec<String>,
    pub kind: Kind,
    pub max_def: u8,
    pub max_rep: u8,
    /// Its values are known to differ.
    pub unique: bool,
    /// Its readers do not know the delta encodings.
    pub without_deltas: bool,
}
