//! What `kcat -f FORMAT` prints. Nothing in it is escaped, so only the same format string can read it.

use std::io::BufRead;
use std::str::FromStr;

use bstr::ByteSlice;
use regex::bytes::{CaptureLocations, Regex};
use serde::de::IgnoredAny;

use super::KCAT_MESSAGE;
use crate::entry::{Content, Entry, Spelling, joined_headers};
use crate::intake::Intake;
use crate::scalar::Scalar;
use crate::text::{Lines, MAX_RECORD_BYTES};
use crate::{Error, Excerpt, Flaw, Place, Problem, Remark};

/// What `-Z` prints for a key or a value that is null or empty.
const NULL: &[u8] = b"NULL";
/// A value in the middle of a record may span this many lines.
const MAX_VALUE_LINES: usize = 1000;
/// A key may hold the separator this often.
const MAX_SEPARATORS: usize = 16;

/// A format string, such as `%p %o %k\n`.
#[derive(Clone, Debug)]
pub struct KcatFormat {
    /// The letter of each group of the pattern.
    fields: Vec<u8>,
    pattern: Regex,
    /// A record has at least this many.
    lines: usize,
    /// The text between the key and the value, where that is all that parts them.
    key_to_value: Option<Vec<u8>>,
    /// The field that runs up to the end of the record, if one does.
    last: Option<u8>,
}

enum Token {
    Field(u8),
    Text(Vec<u8>),
}

impl FromStr for KcatFormat {
    type Err = Problem;

    fn from_str(format: &str) -> Result<Self, Problem> {
        let mut tokens = tokens(format.as_bytes())?;
        match tokens.last_mut() {
            Some(Token::Text(text)) if text.ends_with(b"\n") => _ = text.pop(),
            _ => {
                return Err(Problem::malformed(
                    "the format must end in \\n, as each record must end its line",
                ));
            }
        }
        tokens.pop_if(|token| matches!(token, Token::Text(text) if text.is_empty()));
        let (mut pattern, mut fields, mut lines) = (String::from("(?-u)^"), Vec::new(), 1);
        for token in &tokens {
            match token {
                Token::Text(text) => {
                    lines += text.find_iter("\n").count();
                    pattern.extend(text.iter().map(|byte| format!("\\x{byte:02x}")));
                }
                &Token::Field(letter) => {
                    fields.push(letter);
                    pattern += match letter {
                        b's' => "((?s:.*?))",
                        b'k' | b'h' => "(.*?)",
                        b't' => "([a-zA-Z0-9._-]+?)",
                        _ => "(-?[0-9]+)",
                    };
                }
            }
        }
        if !fields.contains(&b'p') || !fields.contains(&b'k') {
            return Err(Problem::malformed("the format must have %p and %k"));
        }
        if tokens
            .windows(2)
            .any(|it| matches!(it, [Token::Field(_), Token::Field(_)]))
        {
            return Err(Problem::malformed(
                "two fields of the format have nothing between them",
            ));
        }
        Ok(Self {
            pattern: Regex::new(&(pattern + "$"))
                .map_err(|_| Problem::malformed("the format is too long"))?,
            key_to_value: tokens.windows(3).find_map(|it| match it {
                [Token::Field(b'k'), Token::Text(text), Token::Field(b's')] => Some(text.clone()),
                _ => None,
            }),
            last: match tokens.last() {
                Some(&Token::Field(letter)) => Some(letter),
                _ => None,
            },
            fields,
            lines,
        })
    }
}

fn tokens(mut rest: &[u8]) -> Result<Vec<Token>, Problem> {
    let mut tokens = Vec::new();
    while !rest.is_empty() {
        let (byte, length) = match *rest {
            [
                b'%',
                letter @ (b's' | b'S' | b'k' | b'K' | b't' | b'p' | b'o' | b'T' | b'h'),
                ..,
            ] => {
                tokens.push(Token::Field(letter));
                rest = &rest[2..];
                continue;
            }
            [b'%', b'%', ..] => (b'%', 2),
            [b'%', ..] => {
                return Err(Problem::malformed(
                    "a format can have %p, %o, %T, %t, %k, %K, %s, %S, %h and %%",
                ));
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b'x', high, low, ..] => {
                let byte = hex::decode([high, low])
                    .map_err(|_| Problem::malformed("\\x takes two hex digits"))?;
                (byte[0], 4)
            }
            [b'\\', other, ..] => (other, 2),
            _ => (rest[0], 1),
        };
        rest = &rest[length..];
        match tokens.last_mut() {
            // Lines are read without their CR.
            Some(Token::Text(text)) if byte == b'\n' && text.ends_with(b"\r") => {
                *text = [&text[..text.len() - 1], b"\n"].concat()
            }
            Some(Token::Text(text)) => text.push(byte),
            _ => tokens.push(Token::Text(vec![byte])),
        }
    }
    Ok(tokens)
}

/// Some lines that are, or may become, one record.
#[derive(Default)]
struct Block {
    text: Vec<u8>,
    first_line: u64,
    lines: usize,
}

impl Block {
    fn push(&mut self, text: &[u8], line: u64) -> Result<(), Error> {
        match self.lines {
            0 => self.first_line = line,
            _ => self.text.push(b'\n'),
        }
        self.text.extend_from_slice(text);
        self.lines += 1;
        match self.text.len() > MAX_RECORD_BYTES {
            true => Err(Problem::TooLong.on_line(self.first_line)),
            false => Ok(()),
        }
    }

    fn clear(&mut self) {
        self.text.clear();
        self.lines = 0;
    }

    fn mismatch(&self) -> Error {
        Problem::FormatMismatch(Excerpt::of(&self.text)).on_line(self.first_line)
    }
}

pub fn read(
    reader: impl BufRead,
    format: &KcatFormat,
    intake: &mut Intake<'_>,
) -> Result<(), Error> {
    let mut lines = Lines::new(reader);
    let mut groups = format.pattern.capture_locations();
    // A record is held until the next one shows where it ends.
    let (mut held, mut next, mut key_is_cut) = (Block::default(), Block::default(), false);
    let spans_in_the_middle = format.fields.contains(&b's') && format.last != Some(b's');
    while let Some(line) = lines.next_line()? {
        if next.lines == 0
            && line.text.starts_with(&[KCAT_MESSAGE, b' '])
            && !format.pattern.is_match(line.text)
        {
            intake.remark(Remark::ToolMessage, line.number, 1);
            continue;
        }
        next.push(line.text, line.number)?;
        if next.lines < format.lines {
            continue;
        } else if format.pattern.is_match(&next.text) {
            if held.lines > 0 {
                intake.add(format.entry(&held, &mut groups, key_is_cut)?)?;
            }
            // kcat ends every line, so a key that runs up to the end of the file may have been cut.
            key_is_cut = !line.terminated && format.last == Some(b'k');
            std::mem::swap(&mut held, &mut next);
        } else if next.text.is_empty() {
        } else if held.lines > 0 && format.lines == 1 && matches!(format.last, Some(b's' | b'k')) {
            intake.remark(Remark::Continuation, line.number, 1);
            match format.last {
                Some(b's') => held.push(line.text, line.number)?,
                _ => key_is_cut = true,
            }
        } else if spans_in_the_middle && next.lines < format.lines + MAX_VALUE_LINES {
            continue;
        } else {
            return Err(next.mismatch());
        }
        next.clear();
    }
    if !next.text.trim_ascii().is_empty() {
        return Err(next.mismatch());
    }
    match held.lines {
        0 => Ok(()),
        _ => intake.add(format.entry(&held, &mut groups, key_is_cut)?),
    }
}

impl KcatFormat {
    fn entry<'a>(
        &self,
        block: &'a Block,
        groups: &mut CaptureLocations,
        key_is_cut: bool,
    ) -> Result<Entry<'a>, Error> {
        self.pattern
            .captures_read(groups, &block.text)
            .ok_or_else(|| block.mismatch())?;
        let span = |letter| groups.get(1 + self.fields.iter().position(|&it| it == letter)?);
        let field = |letter| span(letter).map(|(start, end)| &block.text[start..end]);
        let scalar = |letter| field(letter).and_then(Scalar::text);
        let (key_length, value_length) = (
            scalar(b'K').and_then(|it| it.number()),
            scalar(b'S').and_then(|it| it.number()),
        );

        let (mut key, mut value, mut is_certain) =
            (field(b'k').unwrap_or_default(), field(b's'), true);
        if let (Some(separator), Some((start, _)), Some((_, end))) =
            (&self.key_to_value, span(b'k'), span(b's'))
        {
            let both = &block.text[start..end];
            let at;
            (at, is_certain) = end_of_key(both, separator, key_length);
            (key, value) = (&both[..at], Some(&both[at + separator.len()..]));
        }
        Ok(Entry {
            place: Place::Line(block.first_line),
            topic: field(b't').map(Into::into),
            key: match (key, key_length) {
                (_, Some(-1)) => Spelling::Null,
                (_, Some(0)) => Spelling::Text(b"".into()),
                (_, Some(length)) if length != key.len() as i64 => Spelling::Lost(Flaw::LineBreak),
                (_, None) if key_is_cut => Spelling::Lost(Flaw::LineBreak),
                (b"" | NULL, None) => Spelling::Null,
                (_, None) if !is_certain => Spelling::Doubtful(key.into(), Flaw::ExtraSeparator),
                _ => Spelling::Text(key.into()),
            },
            partition: scalar(b'p'),
            offset: scalar(b'o'),
            time: scalar(b'T'),
            value: match (value, value_length) {
                (_, Some(-1)) | (Some(NULL), None) => Content::Null,
                (_, Some(0)) => Content::Bytes(b"".into()),
                (None | Some(b""), _) => Content::Unknown,
                (Some(value), _) => Content::Bytes(value.into()),
            },
            headers: joined_headers(field(b'h').unwrap_or_default(), b'='),
        })
    }
}

/// Where the key ends in `both`, which has the separator at least once, and whether that is certain.
fn end_of_key(both: &[u8], separator: &[u8], key_length: Option<i64>) -> (usize, bool) {
    let places = Vec::from_iter(both.find_iter(separator).take(MAX_SEPARATORS));
    let is_json = |text: &[u8]| {
        matches!(text, [b'{' | b'[', ..]) && serde_json::from_slice::<IgnoredAny>(text).is_ok()
    };
    let by_length = places.iter().find(|&&at| Some(at as i64) == key_length);
    let by_json = || {
        places
            .iter()
            .find(|&&at| is_json(&both[..at]) || is_json(&both[at + separator.len()..]))
    };
    match by_length.or_else(by_json) {
        _ if places.len() == 1 => (places[0], true),
        Some(&at) => (at, true),
        None => (places[0], false),
    }
}
