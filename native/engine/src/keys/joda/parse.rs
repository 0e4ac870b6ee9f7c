//! Text into a time, as leniently as Joda reads it: numbers may be short, and letter case does not matter.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use super::{HALF_DAYS, MONTHS, Pattern, Token, WEEKDAYS};

/// The first of the hundred years that two digits stand for. Joda's moves with the clock, which a path must not.
const FIRST_SHORT_YEAR: i32 = 1950;

#[derive(Default)]
struct Parts {
    year: Option<i32>,
    month: Option<i32>,
    day: Option<i32>,
    day_of_year: Option<i32>,
    hour: i32,
    /// Whether `hour` is of a half day.
    is_short_hour: bool,
    is_afternoon: bool,
    minute: i32,
    second: i32,
    millisecond: i32,
    offset: Option<Offset>,
}

impl Pattern {
    /// The clock's reading, and its offset if the text has one.
    pub fn parse(&self, text: &str) -> Option<(DateTime, Option<Offset>)> {
        let (mut parts, mut rest) = (Parts::default(), Text(text));
        for (position, token) in self.0.iter().enumerate() {
            match *token {
                Token::Literal(character) => rest.eat(character.encode_utf8(&mut [0; 4])).then_some(())?,
                Token::Field(letter, count) => {
                    let abuts_number = self.0.get(position + 1).is_some_and(|next| next.is_number());
                    parts.read(letter, count, abuts_number, &mut rest)?;
                }
            }
        }
        Some((parts.clock().filter(|_| rest.0.is_empty())?, parts.offset))
    }
}

impl Token {
    fn is_number(self) -> bool {
        !matches!(self, Self::Literal(_) | Self::Field('E' | 'a' | 'Z', _) | Self::Field('M', 3..))
    }
}

impl Parts {
    fn read(&mut self, letter: char, count: usize, abuts_number: bool, text: &mut Text) -> Option<()> {
        let mut number = |range: std::ops::RangeInclusive<i32>| {
            let width = count.max(range.end().ilog10() as usize + 1);
            text.number(width).map(|(value, _)| value).filter(|value| range.contains(value))
        };
        match letter {
            'M' if count < 3 => self.month = Some(number(1..=12)?),
            'd' => self.day = Some(number(1..=31)?),
            'D' => self.day_of_year = Some(number(1..=366)?),
            'H' => self.hour = number(0..=23)?,
            'k' => self.hour = number(1..=24)? % 24,
            'K' => (self.hour, self.is_short_hour) = (number(0..=11)?, true),
            'h' => (self.hour, self.is_short_hour) = (number(1..=12)? % 12, true),
            'm' => self.minute = number(0..=59)?,
            's' => self.second = number(0..=59)?,
            'M' => self.month = Some(text.name(&MONTHS)? as i32 + 1),
            'E' => drop(text.name(&WEEKDAYS)?),
            'a' => self.is_afternoon = text.name(&HALF_DAYS)? == 1,
            'S' => {
                let (fraction, digits) = text.number(count)?;
                self.millisecond = (i64::from(fraction) * 1000 / 10i64.pow(digits as u32)) as i32;
            }
            'Z' => self.offset = Some(text.offset()?),
            _ => {
                self.year = Some(match text.number(if abuts_number { count } else { usize::MAX })? {
                    (year, 2) if count == 2 => FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR).rem_euclid(100),
                    (year, _) => year,
                });
            }
        }
        Some(())
    }

    fn clock(&self) -> Option<DateTime> {
        // A day without a year falls in a leap year, as in Joda.
        let has_day = self.month.or(self.day).or(self.day_of_year).is_some();
        let year = self.year.unwrap_or(if has_day { 2000 } else { 1970 }).try_into().ok()?;
        let mut date = Date::new(year, self.month.unwrap_or(1) as i8, self.day.unwrap_or(1) as i8).ok()?;
        if let Some(day) = self.day_of_year {
            date = date.with().day_of_year(day as i16).build().ok()?;
        }
        let hour = self.hour + if self.is_short_hour && self.is_afternoon { 12 } else { 0 };
        let time = Time::new(hour as i8, self.minute as i8, self.second as i8, self.millisecond * 1_000_000).ok()?;
        Some(date.to_datetime(time))
    }
}

struct Text<'a>(&'a str);

impl Text<'_> {
    fn eat(&mut self, expected: &str) -> bool {
        let split = self.0.split_at_checked(expected.len()).filter(|(head, _)| head.eq_ignore_ascii_case(expected));
        split.map(|(_, rest)| self.0 = rest).is_some()
    }

    /// A value of up to `width` digits, nine at most, and how many it had.
    fn number(&mut self, width: usize) -> Option<(i32, usize)> {
        let (digits, rest) = self.0.split_at(self.0.bytes().take(width.min(9)).take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        Some((digits.parse().ok()?, digits.len()))
    }

    /// In full, or by its first three letters.
    fn name(&mut self, names: &[&str]) -> Option<usize> {
        names.iter().position(|name| self.eat(name) || name.get(..3).is_some_and(|short| self.eat(short)))
    }

    /// `Z`, `+08`, `+0800` or `+08:00`.
    fn offset(&mut self) -> Option<Offset> {
        if self.eat("Z") {
            return Some(Offset::UTC);
        }
        let sign = if self.eat("-") { -1 } else { self.eat("+").then_some(1)? };
        let (hours @ 0..24, 2) = self.number(2)? else { return None };
        let minutes = match (self.eat(":"), self.number(2)) {
            (_, Some((minutes @ 0..60, 2))) => minutes,
            (false, None) => 0,
            _ => return None,
        };
        Offset::from_seconds(sign * (hours * 3600 + minutes * 60)).ok()
    }
}
