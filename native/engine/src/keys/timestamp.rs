//! Partition values that are times: the TimestampBased generator, and Custom's `TIMESTAMP` fields.

use jiff::civil::{DateTime, date};
use jiff::tz::{AmbiguousOffset, TimeZone};
use serde::{Deserialize, Serialize};

use super::joda::Pattern;
use super::text::{Cells, Values};
use super::zone::{MILLIS_PER_DAY, Zone};
use crate::options::keys::{
    CONSISTENT_TIMESTAMPS, INPUT_FORMAT_DELIMITER, INPUT_FORMATS, INPUT_ZONE, OUTPUT_FORMAT, OUTPUT_ZONE, SCALAR_UNIT,
    TIMESTAMP_TYPE, ZONE,
};
use crate::options::{Options, choices};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimestampType {
    UnixTimestamp,
    EpochMilliseconds,
    EpochMicroseconds,
    Scalar,
    DateString,
}

choices!(TimestampType {
    UnixTimestamp = "UNIX_TIMESTAMP",
    EpochMilliseconds = "EPOCHMILLISECONDS",
    EpochMicroseconds = "EPOCHMICROSECONDS",
    Scalar = "SCALAR",
    DateString = "DATE_STRING" | "MIXED",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScalarUnit {
    Nanoseconds,
    Microseconds,
    Milliseconds,
    Seconds,
    Minutes,
    Hours,
    Days,
}

choices!(ScalarUnit {
    Nanoseconds = "NANOSECONDS",
    Microseconds = "MICROSECONDS",
    Milliseconds = "MILLISECONDS",
    Seconds = "SECONDS",
    Minutes = "MINUTES",
    Hours = "HOURS",
    Days = "DAYS",
});

impl ScalarUnit {
    fn to_millis(self, value: i64) -> i64 {
        match self {
            Self::Nanoseconds => value / 1_000_000,
            Self::Microseconds => value / 1000,
            Self::Milliseconds => value,
            Self::Seconds => value.saturating_mul(1000),
            Self::Minutes => value.saturating_mul(60_000),
            Self::Hours => value.saturating_mul(3_600_000),
            Self::Days => value.saturating_mul(MILLIS_PER_DAY),
        }
    }
}

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TimeFormat {
    input: Input,
    /// Whether a timestamp column is taken for what it is. If not, its stored number is read in the input's unit.
    reads_instants: bool,
    output: Pattern,
    output_zone: Option<Zone>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Input {
    Number(ScalarUnit),
    Text { patterns: Vec<Pattern>, described: String, zone: Option<Zone> },
}

impl TimeFormat {
    pub fn from_options(options: &Options) -> Result<Self> {
        let zone = |option| Ok::<_, Error>(options.given(&ZONE)?.or(options.given(option)?));
        let input = match options.get(&TIMESTAMP_TYPE)? {
            TimestampType::UnixTimestamp => Input::Number(ScalarUnit::Seconds),
            TimestampType::EpochMilliseconds => Input::Number(ScalarUnit::Milliseconds),
            TimestampType::EpochMicroseconds => Input::Number(ScalarUnit::Microseconds),
            TimestampType::Scalar => Input::Number(options.get(&SCALAR_UNIT)?),
            TimestampType::DateString => {
                let described = options.get(&INPUT_FORMATS)?;
                let patterns = described
                    .split(&delimiter(options)?)
                    .map(str::trim)
                    .map(Pattern::for_parsing)
                    .collect::<Result<_, _>>();
                let patterns =
                    patterns.map_err(|problem| Error::invalid(problem).context(quoted(INPUT_FORMATS.key())))?;
                Input::Text { patterns, described, zone: zone(&INPUT_ZONE)? }
            }
        };
        let output = Pattern::for_printing(&options.get(&OUTPUT_FORMAT)?);
        Ok(Self {
            input,
            reads_instants: options.get(&CONSISTENT_TIMESTAMPS)?,
            output: output.map_err(|problem| Error::invalid(problem).context(quoted(OUTPUT_FORMAT.key())))?,
            output_zone: zone(&OUTPUT_ZONE)?,
        })
    }

    pub fn write(&self, field: &str, cells: &Cells, row: usize, jvm_zone: &TimeZone, out: &mut String) -> Result<()> {
        let output_zone = self.output_zone.as_ref().map(|zone| &zone.0);
        let misfit = |expected: &str| {
            Error::invalid(format!(
                "the partition field `{field}` must be {expected}, given `{}`",
                TIMESTAMP_TYPE.key()
            ))
        };
        let millis = match (&self.input, &cells.values) {
            // Hudi takes null for the number 1.
            (Input::Number(unit), _) if cells.is_null(row) => unit.to_millis(1),
            (_, Values::Instant { ticks, per_milli }) if self.reads_instants && !cells.is_null(row) => {
                ticks[row] / per_milli
            }
            (Input::Number(unit), values) => unit.to_millis(number(values, row).ok_or_else(|| misfit("a number"))?),
            (Input::Text { patterns, described, zone }, _) => {
                let zone = zone.as_ref().map(|zone| &zone.0);
                let mut stand_in = String::new();
                let text = if cells.is_null(row) {
                    patterns[0].print(1, zone.or(output_zone).unwrap_or(&TimeZone::UTC), &mut stand_in);
                    &stand_in
                } else {
                    cells.strings().ok_or_else(|| misfit("a string"))?.value(row)
                };
                let (millis, parsed_zone) = parse(patterns, text, zone.unwrap_or(jvm_zone)).ok_or_else(|| {
                    Error::invalid(format!(
                        "`{text}` in the partition field `{field}` is no time of the form `{described}` (`{}`)",
                        INPUT_FORMATS.key()
                    ))
                })?;
                self.output.print(millis, output_zone.or(zone).or(parsed_zone.as_ref()).unwrap_or(jvm_zone), out);
                return Ok(());
            }
        };
        self.output.print(millis, output_zone.unwrap_or(jvm_zone), out);
        Ok(())
    }
}

fn quoted(key: &str) -> String {
    format!("`{key}`")
}

fn delimiter(options: &Options) -> Result<String> {
    let regex = options.get(&INPUT_FORMAT_DELIMITER)?;
    let (mut literal, mut characters) = (String::new(), regex.chars());
    while let Some(character) = characters.next() {
        let plain = match character {
            '\\' => characters.next().filter(|escaped| !escaped.is_alphanumeric()),
            _ => Some(character).filter(|character| !".*+?|^$()[{".contains(*character)),
        };
        literal.push(plain.ok_or_else(|| {
            Error::unsupported(format!("`{}` is `{regex}`, but must be plain text", INPUT_FORMAT_DELIMITER.key()))
        })?);
    }
    Ok(if literal.is_empty() { ",".into() } else { literal })
}

/// What Java's `longValue` gives. A date counts its days.
fn number(values: &Values, row: usize) -> Option<i64> {
    match values {
        Values::Integer(values) | Values::Date(values) | Values::Instant { ticks: values, .. } => Some(values[row]),
        Values::Float(values) => Some(values[row] as i64),
        Values::Double(values) => Some(values[row] as i64),
        Values::Decimal(values, scale) => Some((values[row] / 10i128.pow(scale.unsigned_abs().into())) as i64),
        Values::Text(_) | Values::Binary(_) | Values::Boolean(_) => None,
    }
}

/// The instant, and the zone that the text itself gives.
fn parse(patterns: &[Pattern], text: &str, zone: &TimeZone) -> Option<(i64, Option<TimeZone>)> {
    let (clock, stated) = patterns.iter().find_map(|pattern| pattern.parse(text))?;
    let offset = stated.unwrap_or_else(|| match zone.to_ambiguous_timestamp(clock).offset() {
        AmbiguousOffset::Unambiguous { offset } => offset,
        AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => before,
    });
    Some((
        clock.duration_since(EPOCH).as_millis() as i64 - i64::from(offset.seconds()) * 1000,
        stated.map(TimeZone::fixed),
    ))
}
