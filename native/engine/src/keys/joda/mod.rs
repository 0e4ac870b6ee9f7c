//! Joda-Time's patterns, which Hudi's timestamp options are written in. Names of months and days are English.

mod parse;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::text::write_padded;
use super::zone::Moment;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const HALF_DAYS: [&str; 2] = ["AM", "PM"];

/// All of Joda's letters but `z`, a zone's name in words.
const PRINTED: &str = "GCYxweEyDMdaKhHkmsSZ";
/// Without eras, centuries and week dates.
const PARSED: &str = "YEyDMdaKhHkmsSZ";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pattern(Vec<Token>);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Token {
    Literal(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
}

impl Pattern {
    /// The error says what is wrong with the pattern.
    pub fn for_printing(pattern: &str) -> Result<Self, String> {
        Self::new(pattern, |letter, _| PRINTED.contains(letter))
    }

    pub fn for_parsing(pattern: &str) -> Result<Self, String> {
        Self::new(pattern, |letter, count| PARSED.contains(letter) && (letter != 'Z' || count < 3))
    }

    fn new(pattern: &str, is_known: impl Fn(char, usize) -> bool) -> Result<Self, String> {
        let (mut tokens, mut is_quoted) = (Vec::new(), false);
        let mut characters = pattern.chars().peekable();
        while let Some(character) = characters.next() {
            if character == '\'' && characters.next_if_eq(&'\'').is_none() {
                is_quoted = !is_quoted;
            } else if is_quoted || !character.is_ascii_alphabetic() {
                tokens.push(Token::Literal(character));
            } else {
                let count = 1 + std::iter::from_fn(|| characters.next_if_eq(&character)).count();
                if !is_known(character, count) {
                    let field = character.to_string().repeat(count);
                    return Err(format!("`{field}` in `{pattern}` is not supported; put plain text in single quotes"));
                }
                tokens.push(Token::Field(character, count));
            }
        }
        if tokens.is_empty() { Err("a pattern is empty".into()) } else { Ok(Self(tokens)) }
    }

    pub fn print(&self, millis: i64, zone: &TimeZone, out: &mut String) {
        let moment = Moment::at(millis, zone);
        let clock = moment.clock;
        for token in &self.0 {
            match *token {
                Token::Literal(character) => out.push(character),
                Token::Field('G', _) => out.push_str(if moment.year() > 0 { "AD" } else { "BC" }),
                Token::Field('a', _) => out.push_str(HALF_DAYS[usize::from(clock.hour() >= 12)]),
                Token::Field('M', count @ 3..) => out.push_str(name(MONTHS[clock.month() as usize - 1], count)),
                Token::Field('E', count) => {
                    out.push_str(name(WEEKDAYS[clock.weekday().to_monday_zero_offset() as usize], count));
                }
                Token::Field('S', count) => {
                    let end = out.len() + count;
                    write_padded(out, clock.millisecond(), 3);
                    (3..count).for_each(|_| out.push('0'));
                    out.truncate(end);
                }
                Token::Field('Z', 3..) if zone.iana_name().is_some() => out.extend(zone.iana_name()),
                Token::Field('Z', count) => {
                    let minutes = moment.offset.seconds().abs() / 60;
                    out.push(if moment.offset.is_negative() { '-' } else { '+' });
                    write_padded(out, minutes / 60, 2);
                    out.push_str(if count > 1 { ":" } else { "" });
                    write_padded(out, minutes % 60, 2);
                }
                Token::Field(letter @ ('y' | 'Y' | 'x'), 2) => {
                    write_padded(out, number(letter, &moment).abs() % 100, 2)
                }
                Token::Field(letter, count) => write_padded(out, number(letter, &moment), count),
            }
        }
    }
}

fn name(full: &str, count: usize) -> &str {
    if count < 4 { &full[..3] } else { full }
}

fn number(letter: char, moment: &Moment) -> i64 {
    let (clock, hour) = (moment.clock, i64::from(moment.clock.hour()));
    match letter {
        'y' => moment.year(),
        'Y' => moment.year().abs(),
        'C' => moment.year().abs() / 100,
        'x' => i64::from(clock.iso_week_date().year()) + moment.years_ahead,
        'w' => clock.iso_week_date().week().into(),
        'e' => clock.weekday().to_monday_one_offset().into(),
        'D' => clock.day_of_year().into(),
        'M' => clock.month().into(),
        'd' => clock.day().into(),
        'H' => hour,
        'k' => (hour + 23) % 24 + 1,
        'K' => hour % 12,
        'h' => (hour + 11) % 12 + 1,
        'm' => clock.minute().into(),
        _ => clock.second().into(),
    }
}
