//! Dates and timestamps that Spark wrote in its legacy calendar.
//!
//! Spark 2, and later ones in `LEGACY` mode, count days in the Julian calendar before 15 October 1582, and ignore the
//! local mean times that zones had before 1900. The footer says so. Such values are converted as Spark converts them,
//! to the day and the time of day that they were meant as.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Int64Type};
use arrow_array::{Array, ArrayRef, RecordBatch, make_array};
use arrow_schema::DataType;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use parquet::basic::Type;
use parquet::file::metadata::FileMetaData;

use crate::conform::ticks_per_second;
use crate::{Error, Result};

/// The footer key by which Spark knows that a file's writer was aware of the calendars.
pub const SPARK_VERSION_KEY: &str = "org.apache.spark.version";

const DAY: i64 = 86_400;
/// 15 October 1582, in days from 1970.
const FIRST_GREGORIAN_DAY: i64 = -141_427;
/// The beginning of 1900, in seconds from 1970.
const FIRST_STANDARD_SECOND: i64 = -2_208_988_800;

pub fn footer_value<'a>(metadata: &'a FileMetaData, key: &str) -> Option<&'a str> {
    let pair = metadata.key_value_metadata()?.iter().find(|pair| pair.key == key)?;
    Some(pair.value.as_deref().unwrap_or_default())
}

/// Which of a file's values are in the legacy calendar.
pub struct Rebase {
    dates: bool,
    timestamps: bool,
    zone: Option<String>,
}

impl Rebase {
    pub fn of(metadata: &FileMetaData) -> Self {
        let is_legacy = |first_aware: &str, key| {
            let version = footer_value(metadata, SPARK_VERSION_KEY);
            version.is_some_and(|version| version < first_aware || footer_value(metadata, key).is_some())
        };
        let dates = is_legacy("3.0.0", "org.apache.spark.legacyDateTime");
        // Spark writes all the timestamps of a file in one physical type.
        let is_int96 = metadata.schema_descr().columns().iter().any(|leaf| leaf.physical_type() == Type::INT96);
        let timestamps = if is_int96 { is_legacy("3.1.0", "org.apache.spark.legacyINT96") } else { dates };
        Self { dates, timestamps, zone: footer_value(metadata, "org.apache.spark.timeZone").map(str::to_owned) }
    }

    /// Whether values of a primitive type are converted.
    pub fn affects(&self, data_type: &DataType) -> bool {
        match data_type {
            DataType::Date32 => self.dates,
            DataType::Timestamp(_, Some(_)) => self.timestamps,
            _ => false,
        }
    }

    pub fn apply(&self, batch: RecordBatch) -> Result<RecordBatch> {
        if !self.dates && !self.timestamps || batch.num_columns() == 0 {
            return Ok(batch);
        }
        let columns = batch.columns().iter().map(|column| self.array(column)).collect::<Result<_>>()?;
        Ok(RecordBatch::try_new(batch.schema(), columns)?)
    }

    fn array(&self, array: &ArrayRef) -> Result<ArrayRef> {
        let data = array.to_data();
        Ok(match array.data_type() {
            nested if nested.is_nested() => {
                let children =
                    data.child_data().iter().map(|child| Ok(self.array(&make_array(child.clone()))?.to_data()));
                let children = children.collect::<Result<_>>()?;
                make_array(data.into_builder().child_data(children).build()?)
            }
            DataType::Date32 if self.dates => {
                let days = array.as_primitive::<Date32Type>();
                Arc::new(days.unary::<_, Date32Type>(|day| gregorian_day(day.into()) as i32))
            }
            timestamp @ DataType::Timestamp(unit, _) if self.affects(timestamp) => {
                let (stored, per_second) = (arrow_cast::cast(array, &DataType::Int64)?, ticks_per_second(*unit));
                let mut zone = None;
                let ticks = stored.as_primitive::<Int64Type>().iter().map(|ticks| {
                    let second = ticks.unwrap_or(0).div_euclid(per_second);
                    if second >= FIRST_STANDARD_SECOND {
                        return Ok(ticks);
                    }
                    let zone = match &mut zone {
                        Some(zone) => zone,
                        none => none.insert(self.zone()?),
                    };
                    Ok(ticks.map(|ticks| ticks.saturating_add(shift(second, zone).saturating_mul(per_second))))
                });
                let ticks = ticks.collect::<Result<arrow_array::Int64Array>>()?;
                make_array(ticks.into_data().into_builder().data_type(timestamp.clone()).build()?)
            }
            _ => array.clone(),
        })
    }

    /// The zone that the file was written in. Before 3.2 Spark did not record it, and it assumes the machine's.
    fn zone(&self) -> Result<TimeZone> {
        let Some(name) = &self.zone else { return Ok(TimeZone::system()) };
        let offset = name.trim_start_matches("GMT").trim_start_matches("UTC");
        let parser = jiff::fmt::temporal::DateTimeParser::new();
        let zone = parser.parse_time_zone(if matches!(offset, "" | "Z") { "+00" } else { offset });
        zone.map_err(|_| {
            Error::Unsupported(format!("timestamps before 1900 in Spark's legacy calendar and zone {name}"))
        })
    }
}

/// The day that has, in the Gregorian calendar, the date that `day` has in the hybrid one.
fn gregorian_day(day: i64) -> i64 {
    if day >= FIRST_GREGORIAN_DAY {
        return day;
    }
    // Years are counted from 1 March, so that a leap day is the last of its year. 29 February of a year that is a
    // leap year in the Julian calendar alone becomes 1 March, as in Spark.
    const JULIAN_1_MARCH_0: i64 = -719_470;
    let year = (4 * (day - JULIAN_1_MARCH_0) + 3).div_euclid(1461);
    day + 2 - year.div_euclid(100) + year.div_euclid(400)
}

/// The seconds to add to an instant before 1900, so that it shows the date and time that the legacy calendar showed.
fn shift(second: i64, zone: &TimeZone) -> i64 {
    // For those years Java's old zone class uses the standard offset of today: the least one of a recent year.
    let offset_at = |second| Timestamp::from_second(second).map_or(0, |at| zone.to_offset(at).seconds().into());
    let (january_2025, july_2025) = (1_735_689_600, 1_751_328_000);
    let local = second.saturating_add(offset_at(january_2025).min(offset_at(july_2025)));
    let local = gregorian_day(local.div_euclid(DAY)).saturating_mul(DAY).saturating_add(local.rem_euclid(DAY));
    let shown = jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0).checked_add(SignedDuration::from_secs(local));
    let instant = shown.and_then(|shown| zone.to_ambiguous_timestamp(shown).later());
    instant.map_or(local, |instant| instant.as_second()).saturating_sub(second)
}
