//! Times as people write them in options, turned into text that compares with instants.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use parka_format::instant::InstantTime;

use crate::options::{Opt, Options};
use crate::{Error, Result};

/// Below every instant, as Hudi spells it.
pub(super) fn earliest() -> InstantTime {
    InstantTime::parse("00000000000000").expect("these are digits")
}

pub(super) fn is_earliest(time: &InstantTime) -> bool {
    time.as_str().starts_with('0')
}

/// The option's time, if it is set, as [`bound`] or [`point`] reads it.
pub(super) fn given(
    options: &Options,
    option: &Opt<String>,
    zone: &TimeZone,
    read: fn(&str, &str, &TimeZone) -> Result<InstantTime>,
) -> Result<Option<InstantTime>> {
    options.given(option)?.filter(|text| !text.is_empty()).map(|text| read(option.key(), &text, zone)).transpose()
}

/// A bound of an incremental query. Digits compare as text, as in Hudi, so `000` and `2024` are bounds too.
pub(super) fn bound(option: &str, text: &str, zone: &TimeZone) -> Result<InstantTime> {
    if text.eq_ignore_ascii_case("earliest") {
        return Ok(earliest());
    }
    let digits = InstantTime::parse(text).filter(|_| text.len() <= 17 && epoch(text).is_none());
    digits.map_or_else(|| point(option, text, zone), Ok)
}

/// A point in time. `zone` is the one in which the table spells its instants.
pub(super) fn point(option: &str, text: &str, zone: &TimeZone) -> Result<InstantTime> {
    let parsed = match epoch(text) {
        Some(timestamp) => Some(spell(zone.to_datetime(timestamp))),
        None if InstantTime::parse(text).is_some() => compact(text),
        None => punctuated(text, zone),
    };
    parsed.as_deref().and_then(InstantTime::parse).ok_or_else(|| {
        Error::invalid(format!(
            "`{option}` is `{text}`, but must be an instant such as `20240131235959999`, a date such as `2024-01-31`, \
             or a time such as `2024-01-31 23:59:59.999`"
        ))
    })
}

fn spell(time: DateTime) -> String {
    format!("{}{:03}", time.strftime("%Y%m%d%H%M%S"), time.millisecond())
}

/// Seconds or milliseconds since the epoch. Read as the start of an instant, they would lie before the year 2000.
fn epoch(text: &str) -> Option<Timestamp> {
    let number = text.parse().ok().filter(|_| text.starts_with('1'))?;
    match text.len() {
        10 => Timestamp::from_second(number).ok(),
        13 => Timestamp::from_millisecond(number).ok(),
        _ => None,
    }
}

fn compact(digits: &str) -> Option<String> {
    let padded = format!("{digits:0<17}");
    let valid = matches!(digits.len(), 8 | 14 | 17) && DateTime::strptime("%Y%m%d%H%M%S", &padded[..14]).is_ok();
    valid.then_some(padded)
}

fn punctuated(text: &str, zone: &TimeZone) -> Option<String> {
    let text = text.replace('/', "-");
    let time = match text.parse::<Timestamp>() {
        Ok(timestamp) => zone.to_datetime(timestamp),
        Err(_) if text.contains(':') => text.parse().ok()?,
        Err(_) => return Some(spell(Date::strptime("%Y-%m-%d", &text).ok()?.to_datetime(Time::midnight()))),
    };
    // As in Hudi, a time without a fraction takes in its whole second.
    Some(spell(if text.contains('.') { time } else { time.with().millisecond(999).build().ok()? }))
}

#[cfg(test)]
mod tests {
    use jiff::tz::offset;

    use super::*;

    #[test]
    fn every_spelling_of_a_time_gives_its_instant() {
        let zone = TimeZone::fixed(offset(2));
        for (text, instant) in [
            ("20240131235958123", "20240131235958123"),
            ("20240131235958", "20240131235958000"),
            ("20240131", "20240131000000000"),
            ("2024-01-31", "20240131000000000"),
            ("2024/1/31", "20240131000000000"),
            ("2024-01-31 23:59:58", "20240131235958999"),
            ("2024-01-31 23:59:58.120", "20240131235958120"),
            ("2024-01-31T23:59:58.123456", "20240131235958123"),
            ("2024-01-31T21:59:58.123Z", "20240131235958123"),
            ("1706738398123", "20240131235958123"),
            ("1706738398", "20240131235958000"),
        ] {
            assert_eq!(point("key", text, &zone).unwrap().as_str(), instant, "{text}");
        }
    }

    #[test]
    fn text_that_is_no_time_is_refused_with_the_option() {
        for text in ["", "yesterday", "20241331235958123", "2024-02-30", "31/01/2024", "000", "202401312359581234"] {
            let message = point("as.of.instant", text, &TimeZone::UTC).unwrap_err().to_string();
            assert!(message.contains("`as.of.instant`"), "{message}");
        }
    }

    #[test]
    fn a_bound_may_be_any_start_of_an_instant() {
        for (text, expected) in [("000", "000"), ("2024013123", "2024013123"), ("Earliest", "00000000000000")] {
            assert_eq!(bound("key", text, &TimeZone::UTC).unwrap().as_str(), expected);
        }
    }
}
