//! Where Hudi's releases and write paths spell a key or a path differently and record nothing, the stored rows decide.
//! Any other spelling would make a second copy of each row.

use arrow_array::cast::AsArray;
use arrow_array::{Array, StringArray};
use arrow_schema::DataType;
use parka_format::schema::RECORD_KEY;

use super::partition::Partitioner;
use super::resolve::{Sample, Stored, type_of};
use super::text::TimeSpelling;
use super::{GeneratorKind, KeyFormat, KeyGenerator};
use crate::{Error, Result};

impl KeyGenerator {
    pub(super) fn follow_stored_spelling(
        &mut self,
        stored: Stored,
        kind_is_guessed: bool,
        types_are_guessed: bool,
    ) -> Result<()> {
        let is_instant = |name: &String| matches!(type_of(stored.schema, name), Some(DataType::Timestamp(_, Some(_))));
        let mut keys = vec![self.key.clone()];
        if self.key.fields.len() == 1 && (self.kind == GeneratorKind::Complex || kind_is_guessed) {
            keys.push(KeyFormat { labelled: !self.key.labelled, ..self.key.clone() });
        }
        if self.key.fields.iter().any(is_instant) {
            let time = if self.key.time == TimeSpelling::Ticks { TimeSpelling::Clock } else { TimeSpelling::Ticks };
            keys.extend(keys.clone().into_iter().map(|key| KeyFormat { time, ..key }));
        }
        let mut partitioners = vec![self.partitioner.clone()];
        if self.partitioner.fields.iter().any(|field| field.format.is_none() && is_instant(&field.name)) {
            let times = [TimeSpelling::Ticks, TimeSpelling::Clock, TimeSpelling::Sql];
            partitioners.extend(times.map(|time| Partitioner { time, ..self.partitioner.clone() }));
        }
        let (checks_keys, checks_paths) = (keys.len() > 1, partitioners.len() > 1 || types_are_guessed);
        if !checks_keys && !checks_paths {
            return Ok(());
        }
        let mut columns = [self.key_columns(), self.partition_columns(), vec![RECORD_KEY.to_owned()]].concat();
        columns.sort();
        columns.dedup();
        let Some(Sample { partition, rows }) = (stored.sample)(&columns)? else { return Ok(()) };

        if let Some(texts) =
            rows.column_by_name(RECORD_KEY).and_then(|keys| keys.as_string_opt()).filter(|_| checks_keys)
        {
            self.key = best(keys, texts, "record key", |key| key.keys(&rows, &self.zone))?;
        }
        if checks_paths {
            let texts = StringArray::new_repeated(partition, rows.num_rows());
            self.partitioner = best(partitioners, &texts, "partition path", |partitioner| {
                let (paths, positions) = partitioner.paths(&rows, &self.zone)?;
                Ok(StringArray::from_iter_values(positions.into_iter().map(|position| &paths[position as usize])))
            })?;
        }
        Ok(())
    }
}

/// The first of the candidates that reproduce the most of `stored`.
fn best<T>(
    candidates: Vec<T>,
    stored: &StringArray,
    what: &str,
    spell: impl Fn(&T) -> Result<StringArray>,
) -> Result<T> {
    let (mut best, mut most, mut example) = (None, 0, None);
    for candidate in candidates {
        let made = spell(&candidate)?;
        let matches = made.iter().zip(stored).filter(|(made, stored)| made == stored).count();
        example.get_or_insert_with(|| made.value(0).to_owned());
        if matches > most {
            (best, most) = (Some(candidate), matches);
        }
    }
    best.ok_or_else(|| {
        Error::invalid(format!(
            "a stored row has the {what} `{}`, but this job would give it `{}`; use the key generator options, the \
             field types (`field:TIMESTAMP`) and the JVM time zone with which the table was written",
            if stored.is_null(0) { "" } else { stored.value(0) },
            example.unwrap_or_default()
        ))
    })
}
