//! The page index: Parquet's `ColumnIndex` and `OffsetIndex`.

use super::Chunk;
use crate::Result;
use crate::column::{Bounds, Kind};
use crate::thrift::{Reader, write_struct};

/// What a column index says of one page.
pub struct PageStatistics {
    pub nulls: usize,
    pub bounds: Bounds,
}

/// Nothing, if the index leaves something out or its bounds are not values of `kind`.
pub fn parse_column_index(bytes: &[u8], kind: Kind) -> Result<Option<Vec<PageStatistics>>> {
    let (mut only_nulls, mut mins, mut maxes, mut nulls) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    Reader::new(bytes).fields(|reader, id| {
        match id {
            1 => only_nulls = reader.list(Reader::bool)?,
            2 => mins = reader.list(Reader::binary)?,
            3 => maxes = reader.list(Reader::binary)?,
            5 => nulls = reader.list(Reader::int)?,
            _ => reader.skip()?,
        }
        Ok(())
    })?;
    let bound = |bytes: &[u8]| kind.width().is_none_or(|width| width == bytes.len()).then(|| bytes.to_vec());
    let page = |(index, only_nulls): (usize, &bool)| {
        let bounds = match only_nulls {
            true => Bounds::Empty,
            false => Bounds::Known { min: bound(mins.get(index)?)?, max: bound(maxes.get(index)?)? },
        };
        Some(PageStatistics { nulls: u32::try_from(*nulls.get(index)?).ok()? as usize, bounds })
    };
    Ok(only_nulls.iter().enumerate().map(page).collect())
}

/// Writes nothing if some page has no bounds.
pub fn write_column_index(chunk: &Chunk, out: &mut Vec<u8>) {
    const UNORDERED: i32 = 0;
    let bounds = chunk.pages.iter().map(|page| match &page.bounds {
        Bounds::Empty => Some((&[][..], &[][..])),
        Bounds::Unknown => None,
        Bounds::Known { min, max } => Some((&min[..], &max[..])),
    });
    let Some(bounds) = bounds.collect::<Option<Vec<_>>>() else { return };
    write_struct(out, |index| {
        index.bools(1, chunk.pages.iter().map(|page| page.bounds == Bounds::Empty));
        index.binaries(2, bounds.iter().map(|(min, _)| min));
        index.binaries(3, bounds.iter().map(|(_, max)| max));
        index.i32(4, UNORDERED);
        index.i64s(5, chunk.pages.iter().map(|page| page.nulls as u64));
    });
}

/// `offset` is where the chunk's first data page lies in the file.
pub fn write_offset_index(chunk: &Chunk, mut offset: u64, out: &mut Vec<u8>) {
    let mut first_row = 0;
    write_struct(out, |index| {
        index.structs(1, chunk.pages.iter(), |location, data| {
            location.i64(1, offset);
            location.i32(2, data.page.bytes.len() as i32);
            location.i64(3, first_row);
            offset += data.page.bytes.len() as u64;
            first_row += data.rows as u64;
        });
    });
}
