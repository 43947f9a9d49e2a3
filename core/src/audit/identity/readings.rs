//! The ids that a key's bytes can be read as. Binary keys have several readings, and only the
//! whole topic shows which one is meant.

use bstr::ByteSlice;
use serde_json::Value;
use uuid::Uuid;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::form::{Body, Form, Frame, Wrapping};
use super::frames::{Frames, Payload, unframed};
use crate::audit::json_fields;

/// Parsed JSON takes many times its text's memory.
const MAX_JSON_BYTES: usize = 64 << 10;
const JSON_SEED: u64 = 1;
const ENVELOPE_START: &[u8] = b"{\"schema\"";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Id {
    Number(i64),
    /// The hash of anything else.
    Other(u64),
}

type Visit<'a> = &'a mut dyn FnMut(Form, Id);

/// Visits each reading of `key`, the likeliest first.
pub fn readings(key: &[u8], frames: &Frames, visit: Visit<'_>) {
    if let Some((frame, payload)) = unframed(key) {
        let form = Form {
            frame,
            ..Form::BARE
        };
        let kind = frames.payload(frame, payload);
        let is_decoded = kind == Some(Payload::Decodable) && read_encoded(payload, form, visit);
        match kind {
            // One key alone does not show that it is no integer, but a topic's keys do.
            _ if is_decoded && matches!(frames, Frames::Only(_)) => return,
            _ if is_decoded => {}
            Some(_) if key.len() == 8 => {
                let number = payload
                    .iter()
                    .fold(0, |it, &byte| it << 8 | i64::from(byte));
                visit(form.with_body(Body::OpaqueOrInteger), Id::Number(number));
            }
            // A zero says that Protobuf's message is the first in its file.
            Some(_) => visit(form, opaque(payload.strip_prefix(&[0]).unwrap_or(payload))),
            None => {}
        }
    }
    let is_text = is_text(key);
    if is_text {
        read_text(key, Form::BARE, visit);
    }
    // Text can start with its own length by chance.
    if !frames.is_empty() || !is_text {
        read_wrapped_text(key, Form::BARE, visit);
    }
    if !is_text || key.len() == 2 {
        read_binary(key, visit);
    }
    if !frames.is_empty() && (!is_text || key.len() == 1) {
        read_wrapped_number(key, Form::BARE, visit);
        visit(Form::BARE, opaque(key));
    }
}

/// Whether `key` would hardly be read in this form, were it the only key.
pub fn is_unlikely(form: Form, key: &[u8]) -> bool {
    match form.body {
        Body::Integer { little_endian, .. } => little_endian || is_text(key),
        _ => {
            form.frame == Frame::Bare
                && matches!(form.wrapping, Wrapping::Avro | Wrapping::Protobuf)
                && key.len() <= 4
        }
    }
}

/// Whether `payload` is an id in Avro, Protobuf or JSON.
pub fn is_encoded_id(payload: &[u8]) -> bool {
    read_encoded(payload, Form::BARE, &mut |_, _| {})
}

/// A key's sampling rank: the higher, the longer it stays as the sample shrinks. All spellings of
/// one id have the same rank, so a sample keeps all of them or none.
pub fn sample_rank(key: &[u8]) -> u8 {
    let framed = unframed(key).filter(|(frame, payload)| match frame {
        // Some of these are integers with a suffix, which differ only in the supposed id.
        Frame::SchemaId(..0x10_0000) if key.len() != 8 => true,
        _ => is_encoded_id(payload),
    });
    let body = framed.map_or(key, |(_, payload)| payload);
    let mut first = None;
    let mut keep_first = |form: Form, id| _ = first.get_or_insert((form.body, id));
    if body.starts_with(b"{") && !body.starts_with(ENVELOPE_START) {
        // Parsing every record's key would be slow, and equal JSON has the same words.
        let words = body.split(|byte| !byte.is_ascii_alphanumeric());
        let words = words.filter(|word| !word.is_empty());
        let sum = words.fold(0, |sum: u64, word| sum.wrapping_add(xxh3_64(word)));
        keep_first(Form::BARE, Id::Other(sum));
    } else if framed.is_some() {
        read_encoded(body, Form::BARE, &mut keep_first);
    } else if !read_wrapped_text(body, Form::BARE, &mut keep_first) {
        match is_text(body) {
            true => read_text(body, Form::BARE, &mut keep_first),
            false => read_binary(body, &mut keep_first),
        }
    }
    let class = match first {
        _ if key.is_empty() => return u8::MAX,
        Some((_, Id::Number(number))) => in_any_byte_order(number),
        Some((Body::UuidText { .. } | Body::UuidBytes { .. }, Id::Other(hash))) => hash << 32,
        Some((_, Id::Other(hash))) => hash,
        None => xxh3_64(body.strip_prefix(&[0]).unwrap_or(body)),
    };
    xxh3_64(&class.to_le_bytes()).leading_zeros() as u8
}

/// The same for a number in every width and byte order.
fn in_any_byte_order(number: i64) -> u64 {
    let without_low_zeros = |it: u64| it.checked_shr(it.trailing_zeros() & !7).unwrap_or(0);
    without_low_zeros(number as u64).min(without_low_zeros((number as u64).swap_bytes()))
}

/// The same text for JSON that differs only in spaces, escapes, the order of fields, or quotes
/// around a number.
pub fn canonical_json(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let field = |(name, value)| format!("{name:?}:{}", canonical_json(value));
            let mut fields = Vec::from_iter(fields.iter().map(field));
            fields.sort();
            format!("{{{}}}", fields.join(","))
        }
        Value::Array(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(canonical_json)).join(",")
        ),
        Value::String(text) => format!("{text:?}"),
        Value::Null => "null".to_owned(),
        other => format!("\"{}\"", other.to_string().trim_end_matches(".0")),
    }
}

fn opaque(bytes: &[u8]) -> Id {
    Id::Other(xxh3_64(bytes))
}

fn is_text(bytes: &[u8]) -> bool {
    let is_printable = |byte: &u8| !byte.is_ascii_control();
    let is_pretty_json = || bytes.starts_with(b"{") && bytes.trim_ascii_end().ends_with(b"}");
    !bytes.is_empty() && (bytes.iter().all(is_printable) || is_pretty_json()) && bytes.is_utf8()
}

fn read_encoded(payload: &[u8], form: Form, visit: Visit<'_>) -> bool {
    let message = payload.strip_prefix(&[0]).filter(|it| it.len() > 1);
    if let Some(message) = message {
        return read_wrapped_text(message, form, visit)
            || read_wrapped_number(message, form, visit);
    }
    if read_wrapped_text(payload, form, visit) || read_wrapped_number(payload, form, visit) {
        return true;
    }
    let is_json =
        matches!(payload, [b'{', .., b'}'] | [b'"', .., b'"']) || whole_number(payload).is_some();
    // A UUID is too long to follow a zero byte by chance.
    let is_id = is_text(payload) && (is_json || Uuid::try_parse_ascii(payload).is_ok());
    if is_id {
        read_text(payload, form, visit);
    }
    is_id
}

/// A string with its length before it: Avro's, or the first field of a Protobuf message.
fn read_wrapped_text(bytes: &[u8], form: Form, visit: Visit<'_>) -> bool {
    let avro = varint(bytes).filter(|(length, text)| *length == 2 * text.len() as u64);
    let protobuf = || {
        let (length, text) = varint(bytes.strip_prefix(&[0x0a])?)?;
        (length == text.len() as u64).then_some((Wrapping::Protobuf, text))
    };
    let avro = avro
        .map(|(_, text)| (Wrapping::Avro, text))
        .filter(|it| is_text(it.1));
    let found = avro.or_else(protobuf).filter(|it| is_text(it.1));
    found
        .inspect(|&(wrapping, text)| read_text(text, form.wrapped(wrapping), visit))
        .is_some()
}

fn read_wrapped_number(bytes: &[u8], form: Form, visit: Visit<'_>) -> bool {
    let (wrapping, number) = match (varint(bytes), bytes.strip_prefix(&[0x08]).and_then(varint)) {
        (Some((zigzag, [])), _) => (
            Wrapping::Avro,
            (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64),
        ),
        (_, Some((number, []))) => (Wrapping::Protobuf, number as i64),
        _ => return false,
    };
    visit(
        form.wrapped(wrapping).with_body(Body::Varint),
        Id::Number(number),
    );
    true
}

/// Only in its shortest spelling, as every encoder writes it.
fn varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let last = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    let (digits, rest) = bytes.split_at(last + 1);
    let number = digits
        .iter()
        .rev()
        .fold(0, |it: u64, byte| it << 7 | u64::from(byte & 0x7f));
    (last == 0 || digits[last] != 0).then_some((number, rest))
}

/// `007` is text, since no number prints that way.
fn whole_number(text: &[u8]) -> Option<i64> {
    let is_plain = matches!(text, [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    is_plain.then(|| text.to_str().ok()?.parse().ok())?
}

fn read_text(text: &[u8], form: Form, visit: Visit<'_>) {
    if let Some(number) = whole_number(text) {
        return visit(form.with_body(Body::Digits), Id::Number(number));
    }
    if let (32 | 36, Ok(uuid)) = (text.len(), Uuid::try_parse_ascii(text)) {
        let body = Body::UuidText {
            upper_case: text.iter().any(u8::is_ascii_uppercase),
            hyphens: text.len() == 36,
        };
        return visit(form.with_body(body), uuid_id(uuid));
    }
    let may_be_json = matches!(text, [b'{' | b'[' | b'"', ..]) && text.len() <= MAX_JSON_BYTES;
    match may_be_json
        .then(|| serde_json::from_slice(text).ok())
        .flatten()
    {
        Some(json) if !may_be_rounded(&json, text) => read_json(&json, form, visit),
        _ => visit(form.with_body(Body::Text), opaque(text)),
    }
}

/// Numbers with more digits than a float holds would parse as equal where they are not.
fn may_be_rounded(json: &Value, text: &[u8]) -> bool {
    fn has_float(json: &Value) -> bool {
        match json {
            Value::Object(fields) => fields.values().any(has_float),
            Value::Array(items) => items.iter().any(has_float),
            _ => json.is_f64(),
        }
    }
    let mut numbers = text.split(|it| !matches!(it, b'0'..=b'9' | b'.'));
    has_float(json) && numbers.any(|it| it.len() > f64::DIGITS as usize)
}

fn read_json(json: &Value, form: Form, visit: Visit<'_>) {
    let is_envelope = json
        .as_object()
        .is_some_and(|it| it.len() == 2 && it.contains_key("schema"));
    let (json, form) = match json.get("payload").filter(|_| is_envelope) {
        Some(payload) => (payload, form.wrapped(Wrapping::Envelope)),
        None if json.is_string() => (json, form.wrapped(Wrapping::Quotes)),
        None => (json, form),
    };
    match json_fields::text(json) {
        // Each level of quoting doubles the backslashes, so this cannot recurse deeply.
        Some(text) => read_text(text.as_bytes(), form, visit),
        None => {
            let id = xxh3_64_with_seed(canonical_json(json).as_bytes(), JSON_SEED);
            visit(form.with_body(Body::Json), Id::Other(id));
        }
    }
}

fn read_binary(bytes: &[u8], visit: Visit<'_>) {
    if let Ok(bytes) = bytes.try_into() {
        let orders = [
            (false, Uuid::from_bytes(bytes)),
            (true, Uuid::from_bytes_le(bytes)),
        ];
        for (dotnet, uuid) in orders {
            visit(
                Form::BARE.with_body(Body::UuidBytes { dotnet }),
                uuid_id(uuid),
            );
        }
    } else if let 2 | 4 | 8 = bytes.len() {
        let unused_bits = 64 - 8 * bytes.len() as u32;
        let big = bytes
            .iter()
            .fold(0, |it: i64, &byte| it << 8 | i64::from(byte))
            << unused_bits;
        let little = big.swap_bytes() << unused_bits;
        for (little_endian, number) in [(false, big), (true, little)] {
            let width = bytes.len() as u8;
            let body = Body::Integer {
                width,
                little_endian,
            };
            visit(
                Form::BARE.with_body(body),
                Id::Number(number >> unused_bits),
            );
        }
    }
}

/// The low half of the id comes from the UUID's last half, which both byte orders share.
fn uuid_id(uuid: Uuid) -> Id {
    let (whole, tail) = (uuid.as_bytes(), &uuid.as_bytes()[8..]);
    Id::Other(xxh3_64(whole) << 32 | xxh3_64(tail) >> 32)
}
