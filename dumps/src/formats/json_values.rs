//! What a JSON record's fields mean, in each tool's dialect.

use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::json_record::{Json, JsonRecord, Unparsed};
use crate::Flaw;
use crate::entry::{Bytes, Content, Headers, Spelling};

/// Parsed JSON takes many times its text's memory, and real headers are short.
const MAX_HEADERS_BYTES: usize = 1 << 20;

/// A key, a value or a header's value, as Redpanda Console exports it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload<'a> {
    #[serde(borrow)]
    payload: Option<&'a RawValue>,
    raw_payload: Option<String>,
    encoding: Option<String>,
    is_payload_null: Option<bool>,
}

impl<'a> Payload<'a> {
    fn parse(json: &'a str) -> Option<Self> {
        let it: Self = serde_json::from_str(json)
            .ok()
            .filter(|_| json.starts_with('{'))?;
        let has_marks = it.is_payload_null.is_some() || it.raw_payload.is_some();
        (has_marks || (it.encoding.is_some() && it.payload.is_some())).then_some(it)
    }

    fn is_null(&self) -> bool {
        self.is_payload_null == Some(true)
    }

    fn raw(&self) -> Option<Bytes<'static>> {
        Some(
            BASE64_STANDARD
                .decode(self.raw_payload.as_ref()?)
                .ok()?
                .into(),
        )
    }

    fn text(&self) -> Option<Bytes<'static>> {
        Some(
            serde_json::from_str::<String>(self.payload?.get())
                .ok()?
                .into_bytes()
                .into(),
        )
    }

    fn content(&self) -> Content<'a> {
        let decoded = || self.payload.map(|it| it.get().as_bytes().into());
        match self.raw().or_else(|| self.text()).or_else(decoded) {
            _ if self.is_null() => Content::Null,
            Some(bytes) => Content::Bytes(bytes),
            None => Content::Unknown,
        }
    }
}

pub fn key<'a>(record: &mut JsonRecord<'a>, type_is_open: bool) -> Spelling<'a> {
    match record.key.take() {
        None | Some(Json::Null) => Spelling::Null,
        _ if record.key_has_schema => Spelling::Lost(Flaw::Decoded),
        Some(Json::String(text)) if record.from_kafkactl && type_is_open => kafkactls_key(text),
        Some(Json::String(text)) => Spelling::Text(text),
        Some(Json::Other(json)) => match Payload::parse(json) {
            Some(payload) => redpandas_key(&payload, type_is_open),
            None => number(json, type_is_open),
        },
        Some(Json::Unreadable) => Spelling::Lost(Flaw::Decoded),
    }
}

/// 42 has many encodings, so only the user can say which.
fn number(json: &str, type_is_open: bool) -> Spelling<'_> {
    match json.as_bytes() {
        [b'-' | b'0'..=b'9', ..] if type_is_open => Spelling::Lost(Flaw::Number),
        digits @ [b'-' | b'0'..=b'9', ..] => Spelling::Text(digits.into()),
        _ => Spelling::Lost(Flaw::Decoded),
    }
}

fn redpandas_key<'a>(key: &Payload<'a>, type_is_open: bool) -> Spelling<'a> {
    let encoding = key
        .encoding
        .as_deref()
        .unwrap_or("text")
        .to_ascii_lowercase();
    match (key.raw(), key.text(), key.payload) {
        _ if key.is_null() => Spelling::Null,
        (Some(bytes), ..) => Spelling::Bytes(bytes),
        (_, Some(text), _) if encoding == "text" || text.is_empty() => Spelling::Text(text),
        (.., None) if matches!(&*encoding, "null" | "none") => Spelling::Null,
        // The console parses whatever is JSON, and most producers write it as tightly as this.
        (.., Some(json)) if encoding == "json" && type_is_open => {
            Spelling::Doubtful(minified(json.get()).into(), Flaw::Decoded)
        }
        (.., Some(json)) if matches!(&*encoding, "json" | "uint") => {
            number(json.get(), type_is_open)
        }
        _ => Spelling::Lost(Flaw::Decoded),
    }
}

/// Keeps the order of the fields, which parsing would lose.
fn minified(json: &str) -> Vec<u8> {
    let (mut in_string, mut escaped) = (false, false);
    let kept = json.bytes().filter(|&byte| {
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        in_string || !byte.is_ascii_whitespace()
    });
    kept.collect()
}

/// kafkactl prints a key that is not text as base64, and does not mark it.
fn kafkactls_key(text: Bytes<'_>) -> Spelling<'_> {
    let is_binary = |bytes: &Vec<u8>| {
        !bytes
            .to_str()
            .is_ok_and(|it| !it.contains(char::is_control))
    };
    let Some(binary) = BASE64_STANDARD.decode(&text).ok().filter(is_binary) else {
        return Spelling::Text(text);
    };
    // `AA` is a zero byte, as at the start of a Java long or of Schema Registry's framing.
    let is_likely = text.ends_with(b"=") || text.starts_with(b"AA") || text.contains(&b'+');
    let mut readings = [text, binary.into()];
    readings.rotate_left(usize::from(is_likely));
    Spelling::Either(readings, Flaw::MaybeBase64)
}

/// An audit looks at few values, so a string is unescaped only then.
pub fn value(json: Unparsed<'_>) -> Content<'_> {
    let decode = |json: &[u8]| match Unparsed(json).parse() {
        Json::String(bytes) => bytes.into_owned(),
        _ => Vec::new(),
    };
    match json.0 {
        [b'"', first, ..] if *first != b'"' => Content::Encoded(json.0, decode),
        _ => content(json.parse()),
    }
}

fn content(json: Json<'_>) -> Content<'_> {
    match json {
        Json::Null => Content::Null,
        Json::String(bytes) => Content::Bytes(bytes),
        Json::Other(json) => {
            Payload::parse(json).map_or(Content::Bytes(json.as_bytes().into()), |it| it.content())
        }
        Json::Unreadable => Content::Unknown,
    }
}

/// AKHQ has an object with a name.
pub fn topic(json: Json<'_>) -> Option<Bytes<'_>> {
    #[derive(Deserialize)]
    struct Topic {
        name: String,
    }
    match json {
        Json::String(name) => Some(name),
        Json::Other(json) => Some(
            serde_json::from_str::<Topic>(json)
                .ok()?
                .name
                .into_bytes()
                .into(),
        ),
        _ => None,
    }
}

/// Beside flat pairs: a list of objects with a key and a value, or an object of any values.
pub fn headers(json: Unparsed<'_>) -> Headers<'_> {
    if let Some(pairs) = json.pairs() {
        return pairs;
    }
    let parsed = match json.parse() {
        Json::Other(json) if json.len() <= MAX_HEADERS_BYTES => {
            serde_json::from_str(json).unwrap_or_default()
        }
        _ => Value::Null,
    };
    let header = |name: &str, value: &Value| {
        let value = match value {
            Value::Null => None,
            Value::String(text) => Some(text.clone().into_bytes()),
            other => match content(Json::Other(&other.to_string())) {
                Content::Bytes(bytes) => Some(bytes.into_owned()),
                _ => None,
            },
        };
        (name.as_bytes().to_vec().into(), value.map(Into::into))
    };
    match &parsed {
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| header(name, value))
            .collect(),
        Value::Array(list) if list.iter().all(Value::is_object) => list
            .iter()
            .filter_map(|it| Some(header(it["key"].as_str()?, &it["value"])))
            .collect(),
        Value::Array(list) => (list.as_chunks().0.iter())
            .filter_map(|[name, value]| Some(header(name.as_str()?, value)))
            .collect(),
        _ => Vec::new(),
    }
}
