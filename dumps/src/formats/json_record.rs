//! One JSON record, under any tool's field names. Strings are read as bytes, because kcat writes
//! binary into them unescaped.

use std::borrow::Cow;
use std::fmt;

use bstr::ByteSlice;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::entry::{Bytes, Headers};
use crate::scalar::Scalar;

#[derive(Default)]
pub struct JsonRecord<'a> {
    pub topic: Option<Json<'a>>,
    pub key: Option<Json<'a>>,
    /// The dump has the key as decoded by its schema, and not its bytes.
    pub key_has_schema: bool,
    pub partition: Option<Scalar<'a>>,
    pub offset: Option<Scalar<'a>>,
    pub time: Option<Scalar<'a>>,
    pub value: Option<Unparsed<'a>>,
    pub headers: Option<Unparsed<'a>>,
    pub from_kafkactl: bool,
}

/// A field's content.
pub enum Json<'a> {
    Null,
    String(Bytes<'a>),
    /// Any other JSON, as text.
    Other(&'a str),
    /// Other JSON with binary in it.
    Unreadable,
}

/// Input that starts with a field's content, which is known to be well formed.
#[derive(Clone, Copy)]
pub struct Unparsed<'a>(pub &'a [u8]);

impl<'a> Unparsed<'a> {
    pub fn parse(self) -> Json<'a> {
        let mut json = serde_json::Deserializer::from_slice(self.0);
        let parsed = match self.0 {
            [b'n', ..] => Ok(Json::Null),
            [b'"', ..] => Text::deserialize(&mut json).map(|it| Json::String(it.0)),
            _ => <&RawValue>::deserialize(&mut json).map(|it| Json::Other(it.get())),
        };
        parsed.unwrap_or(Json::Unreadable)
    }

    /// Strings in a flat list of names and values, or in an object.
    pub fn pairs(self) -> Option<Headers<'a>> {
        serde_json::Deserializer::from_slice(self.0)
            .deserialize_any(PairsVisitor)
            .ok()
    }
}

/// The record at the start of `bytes`, and its length.
pub fn parse(bytes: &[u8]) -> serde_json::Result<(JsonRecord<'_>, usize)> {
    let mut json = serde_json::Deserializer::from_slice(bytes);
    let record = json.deserialize_map(RecordVisitor(bytes))?;
    Ok((record, json.into_iter::<IgnoredAny>().byte_offset()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Topic,
    Key,
    Value,
    Headers,
    Partition,
    Offset,
    Time,
    KeySchema,
    Other,
}

impl Field {
    fn named(name: &[u8]) -> Self {
        match name {
            b"topic" => Self::Topic,
            b"partition" | b"partitionid" => Self::Partition,
            b"offset" => Self::Offset,
            b"ts" | b"timestamp" => Self::Time,
            b"key" => Self::Key,
            b"keyschemaid" | b"keyschema" => Self::KeySchema,
            b"payload" | b"value" => Self::Value,
            b"headers" => Self::Headers,
            b"tstype" | b"broker" => Self::Other,
            // A leading underscore marks a field of the store that the dump went through.
            [b'_', ..] => Self::Other,
            _ if name
                .iter()
                .any(|&byte| byte == b'_' || byte.is_ascii_uppercase()) =>
            {
                Self::named(&name.to_ascii_lowercase().replace("_", ""))
            }
            _ => Self::Other,
        }
    }
}

/// The visitor holds the input so that it can look ahead. serde_json gives a string's bytes only to
/// a caller that asks for a string, and unescapes a value even if nobody will look at it.
struct RecordVisitor<'a>(&'a [u8]);

impl<'a> RecordVisitor<'a> {
    /// What follows a field's `name`, which must be borrowed from the input.
    fn after(&self, name: &[u8]) -> Unparsed<'a> {
        let closing_quote = name.as_ptr_range().end.addr() - self.0.as_ptr().addr();
        let colon = self.0[closing_quote + 1..].trim_ascii_start();
        Unparsed(colon.get(1..).unwrap_or_default().trim_ascii_start())
    }

    fn skip<M: MapAccess<'a>>(&self, map: &mut M, name: &[u8]) -> Result<Unparsed<'a>, M::Error> {
        map.next_value().map(|_: IgnoredAny| self.after(name))
    }

    fn content<M: MapAccess<'a>>(&self, map: &mut M, name: &[u8]) -> Result<Json<'a>, M::Error> {
        match self.after(name).0 {
            [b'"', ..] => map.next_value().map(|it: Text| Json::String(it.0)),
            _ => self.skip(map, name).map(Unparsed::parse),
        }
    }
}

impl<'a> Visitor<'a> for RecordVisitor<'a> {
    type Value = JsonRecord<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut record = JsonRecord::default();
        while let Some(Text(name)) = map.next_key()? {
            let field = match name {
                Cow::Borrowed(name) => Field::named(name),
                // No tool escapes the names that matter.
                Cow::Owned(_) => Field::Other,
            };
            match field {
                Field::Partition if record.partition.is_some() => {
                    return Err(de::Error::duplicate_field("partition"));
                }
                Field::Key if record.key.is_some() => {
                    return Err(de::Error::duplicate_field("key"));
                }
                Field::Partition => record.partition = map.next_value_seed(ScalarVisitor)?,
                Field::Offset => record.offset = map.next_value_seed(ScalarVisitor)?,
                Field::Time => record.time = map.next_value_seed(ScalarVisitor)?,
                Field::Topic => record.topic = Some(self.content(&mut map, &name)?),
                Field::Value => record.value = Some(self.skip(&mut map, &name)?),
                Field::Headers => record.headers = Some(self.skip(&mut map, &name)?),
                Field::Key => {
                    record.from_kafkactl = *name == *b"Key";
                    record.key = Some(self.content(&mut map, &name)?);
                }
                Field::KeySchema => {
                    record.key_has_schema |= map.next_value::<Option<IgnoredAny>>()?.is_some()
                }
                Field::Other => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(record)
    }
}

struct Text<'a>(Bytes<'a>);

impl<'a> Deserialize<'a> for Text<'a> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_bytes(TextVisitor)
    }
}

struct TextVisitor;

impl<'a> Visitor<'a> for TextVisitor {
    type Value = Text<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'a [u8]) -> Result<Self::Value, E> {
        Ok(Text(bytes.into()))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(Text(bytes.to_vec().into()))
    }
}

struct ScalarVisitor;

impl<'a> DeserializeSeed<'a> for ScalarVisitor {
    type Value = Option<Scalar<'a>>;

    fn deserialize<D: Deserializer<'a>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for ScalarVisitor {
    type Value = Option<Scalar<'a>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number or a string")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Some(Scalar::Number(number)))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
        match number.try_into() {
            Ok(number) => self.visit_i64(number),
            Err(_) => self.visit_str(&number.to_string()),
        }
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self::Value, E> {
        // Seconds since 1970 are exact only to the microsecond, and must not round down.
        self.visit_str(&((number * 1e6).round() / 1e6).to_string())
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Scalar::text(text.as_bytes().to_vec()))
    }
}

struct PairsVisitor;

impl<'a> Visitor<'a> for PairsVisitor {
    type Value = Headers<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("names and values, in a list or an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut pairs = Vec::new();
        while let Some((Text(name), value)) = map.next_entry::<Text, Option<Text>>()? {
            pairs.push((name, value.map(|it| it.0)));
        }
        Ok(pairs)
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut list: S) -> Result<Self::Value, S::Error> {
        let mut pairs = Vec::new();
        while let Some(Text(name)) = list.next_element()? {
            let value = list.next_element::<Option<Text>>()?.flatten();
            pairs.push((name, value.map(|it| it.0)));
        }
        Ok(pairs)
    }
}
