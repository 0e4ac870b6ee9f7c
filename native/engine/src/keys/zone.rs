//! Time zones as Java names them, and the calendar beyond the year 9999.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Serialize};

use crate::options::Value;

pub(super) const MILLIS_PER_DAY: i64 = 86_400_000;
/// The calendar repeats after 400 years, weekdays and all.
const CYCLE_YEARS: i64 = 400;
const CYCLE_MILLIS: i64 = 146_097 * MILLIS_PER_DAY;
/// This many cycles from 1970 are within jiff's range, and beyond every zone's last change of rules.
const CYCLES_IN_RANGE: i64 = 18;

/// Java's abbreviations that the time zone database lacks.
const ABBREVIATIONS: [(&str, &str); 12] = [
    ("AET", "Australia/Sydney"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("PST", "America/Los_Angeles"),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Zone(pub(super) TimeZone);

impl Value for Zone {
    /// Java takes a name that it does not know for GMT, `UTC+8` and `+08:00` among them. Those are refused.
    fn parse(text: &str) -> Option<Self> {
        let upper = text.to_ascii_uppercase();
        let zone = match upper.strip_prefix("GMT") {
            Some("") => TimeZone::UTC,
            Some(offset) => TimeZone::fixed(gmt_offset(offset)?),
            None if upper == "UTC" || upper == "Z" => TimeZone::UTC,
            None => {
                let name = ABBREVIATIONS.iter().find(|(short, _)| *short == upper).map_or(text, |(_, name)| name);
                TimeZone::get(name).ok()?
            }
        };
        Some(Self(zone))
    }

    fn expected() -> String {
        "a time zone such as `UTC`, `Asia/Tokyo` or `GMT+8:00`".into()
    }
}

/// `+8`, `+0800` or `+8:00`.
fn gmt_offset(text: &str) -> Option<Offset> {
    let (sign, digits) =
        text.strip_prefix('+').map(|rest| (1, rest)).or(text.strip_prefix('-').map(|rest| (-1, rest)))?;
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() > 2 => digits.split_at_checked(digits.len() - 2)?,
        None => (digits, "0"),
    };
    let (hours @ 0..24, minutes @ 0..60) = (hours.parse::<i32>().ok()?, minutes.parse::<i32>().ok()?) else {
        return None;
    };
    Offset::from_seconds(sign * (hours * 3600 + minutes * 60)).ok()
}

impl TryFrom<String> for Zone {
    type Error = jiff::Error;

    fn try_from(text: String) -> Result<Self, jiff::Error> {
        DateTimeParser::new().parse_time_zone(text).map(Self)
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        DateTimePrinter::new().time_zone_to_string(&zone.0).unwrap_or_default()
    }
}

/// An instant on a zone's clock, in any year that Java can spell.
pub(super) struct Moment {
    /// Right in all but its year.
    pub clock: DateTime,
    /// What to add to a year of `clock`.
    pub years_ahead: i64,
    pub offset: Offset,
}

impl Moment {
    pub fn at(millis: i64, zone: &TimeZone) -> Self {
        let cycles = millis / CYCLE_MILLIS;
        let excess = cycles - cycles.clamp(-CYCLES_IN_RANGE, CYCLES_IN_RANGE);
        let instant = Timestamp::from_millisecond(millis - excess * CYCLE_MILLIS).unwrap_or_default();
        let offset = zone.to_offset(instant);
        Self { clock: offset.to_datetime(instant), years_ahead: excess * CYCLE_YEARS, offset }
    }

    pub fn year(&self) -> i64 {
        i64::from(self.clock.year()) + self.years_ahead
    }
}
