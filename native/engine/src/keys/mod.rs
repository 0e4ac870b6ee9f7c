//! Record keys and partition paths, in Hudi's exact text.

pub mod bucket;
mod inverse;
mod joda;
mod kind;
mod partition;
mod resolve;
mod spelling;
mod text;
mod timestamp;
mod values;
mod zone;

use arrow_array::{RecordBatch, StringArray};
use arrow_buffer::OffsetBuffer;
pub use inverse::verbatim_fields;
pub use kind::GeneratorKind;
pub use partition::{DEFAULT_PARTITION, check_partition_path, url_decode};
pub use resolve::{Sample, Stored};
use serde::{Deserialize, Serialize};
pub use timestamp::{ScalarUnit, TimestampType};
pub use values::PathReader;
pub use zone::Zone;

use self::partition::Partitioner;
use self::text::{Cells, TimeSpelling};
use crate::{Error, Result};

/// Stand for a value in a key of several fields.
const NULL_PLACEHOLDER: &str = "__null__";
const EMPTY_PLACEHOLDER: &str = "__empty__";

/// Batches must have the table's types, because a value's text depends on its type.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyGenerator {
    kind: GeneratorKind,
    key: KeyFormat,
    partitioner: Partitioner,
    /// The JVM's zone on the driver, so that all tasks agree.
    zone: Zone,
    /// The timestamp options as the job spelled their values.
    timestamp_options: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct KeyFormat {
    fields: Vec<String>,
    /// Whether each value follows `field:`.
    labelled: bool,
    time: TimeSpelling,
}

impl KeyGenerator {
    /// Whether rows have keys of their own. If not, the writer generates them.
    pub fn has_keys(&self) -> bool {
        !self.key.fields.is_empty()
    }

    /// The top-level columns that [`Self::keys`] reads.
    pub fn key_columns(&self) -> Vec<String> {
        top_level(&self.key.fields)
    }

    /// The top-level columns that [`Self::partitions`] reads.
    pub fn partition_columns(&self) -> Vec<String> {
        top_level(self.partitioner.fields.iter().map(|field| &field.name))
    }

    /// Whether a partition path tells the whole values of the partition columns.
    pub fn paths_give_values(&self) -> bool {
        self.partitioner.fields.iter().all(|field| field.format.is_none() && !field.name.contains('.'))
    }

    /// The record key of each row, or `None` if keys are generated.
    pub fn keys(&self, batch: &RecordBatch) -> Result<Option<StringArray>> {
        self.has_keys().then(|| self.key.keys(batch, &self.zone)).transpose()
    }

    /// The distinct partition paths, and for each row the position of its own.
    pub fn partitions(&self, batch: &RecordBatch) -> Result<(Vec<String>, Vec<u32>)> {
        let (paths, rows) = self.partitioner.paths(batch, &self.zone)?;
        paths.iter().try_for_each(|path| self.partitioner.check(path))?;
        Ok((paths, rows))
    }
}

impl KeyFormat {
    fn keys(&self, batch: &RecordBatch, zone: &Zone) -> Result<StringArray> {
        let cells = |name: &String| Cells::of(batch, name, "record key", self.time, zone);
        let columns = self.fields.iter().map(cells).collect::<Result<Vec<_>>>()?;
        if let Some(strings) = columns[0].strings().filter(|_| !self.labelled) {
            let is_blank = columns[0].has_nulls() || strings.offsets().lengths().any(|length| length == 0);
            return if is_blank { Err(self.blank_key()) } else { Ok(strings.clone()) };
        }

        let (mut text, mut offsets) = (String::new(), Vec::with_capacity(batch.num_rows() + 1));
        offsets.push(0);
        for row in 0..batch.num_rows() {
            let mut is_blank = true;
            for (position, (name, column)) in self.fields.iter().zip(&columns).enumerate() {
                if self.labelled {
                    text.extend([if position == 0 { "" } else { "," }, name, ":"]);
                }
                let start = text.len();
                match column.write(row, &mut text) {
                    false => text.push_str(NULL_PLACEHOLDER),
                    true if text.len() == start => text.push_str(EMPTY_PLACEHOLDER),
                    true => is_blank = false,
                }
            }
            if is_blank {
                return Err(self.blank_key());
            }
            offsets.push(i32::try_from(text.len()).map_err(|_| Error::invalid("a batch's keys exceed 2 GiB"))?);
        }
        Ok(StringArray::try_new(OffsetBuffer::new(offsets.into()), text.into_bytes().into(), None)?)
    }

    fn blank_key(&self) -> Error {
        let fields = self.fields.join("`, `");
        let problem =
            if self.fields.len() == 1 { format!("field `{fields}` is") } else { format!("fields `{fields}` are all") };
        Error::invalid(format!("a row's record key {problem} null or empty; give such rows a key, or filter them out"))
    }
}

fn top_level<'a>(fields: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut columns: Vec<String> = Vec::new();
    for column in fields.into_iter().filter_map(|field| field.split('.').next()) {
        if !columns.iter().any(|known| known == column) {
            columns.push(column.to_owned());
        }
    }
    columns
}

#[cfg(test)]
mod tests;
