//! Java's `.properties` files: ISO-8859-1 text, with `\uXXXX` for every other UTF-16 unit.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::{Error, Result};

pub type Properties = BTreeMap<String, String>;

const BLANKS: &[u8] = b" \t\x0c";

pub fn parse(bytes: &[u8]) -> Result<Properties> {
    logical_lines(bytes).iter().map(|line| parse_line(line)).collect()
}

pub fn to_bytes(properties: &Properties) -> Vec<u8> {
    let mut text = String::new();
    for (key, value) in properties {
        escape(key, true, &mut text);
        text.push('=');
        escape(value, false, &mut text);
        text.push('\n');
    }
    text.into_bytes()
}

fn skip_blanks(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|byte| BLANKS.contains(byte)).count()..]
}

/// The lines that hold a property, each joined with its continuations.
fn logical_lines(bytes: &[u8]) -> Vec<Vec<u8>> {
    let physical = bytes.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let mut lines: Vec<Vec<u8>> = Vec::new();
    let mut continued = false;
    for line in physical.flat_map(|line| line.split(|&byte| byte == b'\r')).map(skip_blanks) {
        if !continued && matches!(line.first(), None | Some(b'#' | b'!')) {
            continue;
        }
        let continues = line.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
        let content = &line[..line.len() - usize::from(continues)];
        match lines.last_mut() {
            Some(last) if continued => last.extend_from_slice(content),
            _ => lines.push(content.to_vec()),
        }
        continued = continues;
    }
    lines
}

fn parse_line(line: &[u8]) -> Result<(String, String)> {
    let mut escaped = false;
    let ends_key = |byte: &u8| {
        let ends = !escaped && (b"=:".contains(byte) || BLANKS.contains(byte));
        escaped = !escaped && *byte == b'\\';
        ends
    };
    let (key, rest) = line.split_at(line.iter().position(ends_key).unwrap_or(line.len()));
    let value = match skip_blanks(rest) {
        [b'=' | b':', value @ ..] => skip_blanks(value),
        value => value,
    };
    Ok((unescape(key)?, unescape(value)?))
}

fn unescape(bytes: &[u8]) -> Result<String> {
    let mut units = Vec::with_capacity(bytes.len());
    let mut bytes = bytes.iter().copied();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            units.push(byte.into());
            continue;
        }
        units.push(match bytes.next() {
            Some(b't') => 0x09,
            Some(b'n') => 0x0a,
            Some(b'f') => 0x0c,
            Some(b'r') => 0x0d,
            Some(b'u') => (0..4)
                .try_fold(0, |unit: u16, _| Some(unit << 4 | char::from(bytes.next()?).to_digit(16)? as u16))
                .ok_or_else(|| Error::malformed("properties", "`\\u` is not followed by four hexadecimal digits"))?,
            Some(other) => other.into(),
            None => break,
        });
    }
    String::from_utf16(&units).map_err(|error| Error::malformed("properties", error))
}

fn escape(text: &str, is_key: bool, out: &mut String) {
    for (index, unit) in text.encode_utf16().enumerate() {
        match u8::try_from(unit).map(char::from) {
            Ok(special @ ('\\' | '=' | ':' | '#' | '!')) => out.extend(['\\', special]),
            Ok(' ') if is_key || index == 0 => out.push_str("\\ "),
            Ok(plain @ ' '..='~') => out.push(plain),
            _ => write!(out, "\\u{unit:04X}").expect("a string takes any text"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn comments_separators_escapes_and_continuations_read_as_in_java() {
        let text = b"#c\\\n ! d\r\na=b\\:c\\=d\r\n  e : f \ng h\ri\\ j=\\u00e9\xe9\\uD83D\\uDE00\nk=l\\\n   m\\\\\nn";
        let expected = [("a", "b:c=d"), ("e", "f "), ("g", "h"), ("i j", "éé😀"), ("k", "lm\\"), ("n", "")];
        assert_eq!(parse(text).unwrap(), expected.map(|(key, value)| (key.into(), value.into())).into());
    }

    #[test]
    fn a_short_unicode_escape_is_an_error() {
        assert!(parse(b"a=\\u12").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn any_text_round_trips(properties in prop::collection::btree_map("(?s).{0,8}", "(?s).{0,8}", 0..4)) {
            prop_assert_eq!(parse(&to_bytes(&properties)).unwrap(), properties);
        }
    }
}
