//! One JSON record, under any tool's field names. Strings are read as bytes, because kcat writes
//! binary into them unescaped.

use std::cell::Cell;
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
    /// The dump has what the key means, not its bytes.
    pub key_has_schema: bool,
    pub partition: Option<Scalar<'a>>,
    pub offset: Option<Scalar<'a>>,
    pub time: Option<Scalar<'a>>,
    pub value: Option<Json<'a>>,
    pub headers: Option<Json<'a>>,
    pub from_kafkactl: bool,
}

/// A field's content.
pub enum Json<'a> {
    Null,
    String(Bytes<'a>),
    /// Strings in a flat list of names and values, or in an object.
    Pairs(Headers<'a>),
    /// Any other JSON, as text.
    Other(&'a str),
    /// Other JSON with binary in it.
    Unreadable,
}

/// serde_json gives a string's bytes only to a caller that accepts nothing but a string. So a
/// field that turns out to hold something else is read again, in the next of these ways.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Reading {
    #[default]
    Strings,
    Text,
    Skip,
}

/// The record at the start of `bytes`, and its length.
pub fn parse(bytes: &[u8]) -> serde_json::Result<(JsonRecord<'_>, usize)> {
    let mut readings = [Reading::default(); 4];
    loop {
        let failed = Cell::new(None);
        let mut json = serde_json::Deserializer::from_slice(bytes);
        let error = match json.deserialize_map(RecordVisitor {
            readings,
            failed: &failed,
        }) {
            Ok(record) => return Ok((record, json.into_iter::<IgnoredAny>().byte_offset())),
            Err(error) => error,
        };
        let reading = failed
            .get()
            .filter(|_| !error.is_eof())
            .map(|at| &mut readings[at]);
        match reading {
            Some(it @ Reading::Strings) => *it = Reading::Text,
            Some(it @ Reading::Text) => *it = Reading::Skip,
            _ => return Err(error),
        }
    }
}

/// The first four have a [`Reading`] each.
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

struct RecordVisitor<'f> {
    readings: [Reading; 4],
    /// The field whose reading did not fit.
    failed: &'f Cell<Option<usize>>,
}

impl RecordVisitor<'_> {
    fn content<'a, M: MapAccess<'a>>(
        &self,
        map: &mut M,
        field: Field,
    ) -> Result<Option<Json<'a>>, M::Error> {
        let content = match self.readings[field as usize] {
            Reading::Strings if field == Field::Headers => map.next_value_seed(PairsVisitor),
            Reading::Strings => (map.next_value())
                .map(|it: Option<Text>| it.map_or(Json::Null, |it| Json::String(it.0))),
            Reading::Text => map.next_value().map(|it: &RawValue| Json::Other(it.get())),
            Reading::Skip => map.next_value().map(|_: IgnoredAny| Json::Unreadable),
        };
        content
            .map(Some)
            .inspect_err(|_| self.failed.set(Some(field as usize)))
    }
}

impl<'a> Visitor<'a> for RecordVisitor<'_> {
    type Value = JsonRecord<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut record = JsonRecord::default();
        while let Some(Text(name)) = map.next_key()? {
            match Field::named(&name) {
                Field::Partition if record.partition.is_some() => {
                    return Err(de::Error::duplicate_field("partition"));
                }
                Field::Key if record.key.is_some() => {
                    return Err(de::Error::duplicate_field("key"));
                }
                Field::Partition => record.partition = map.next_value_seed(ScalarVisitor)?,
                Field::Offset => record.offset = map.next_value_seed(ScalarVisitor)?,
                Field::Time => record.time = map.next_value_seed(ScalarVisitor)?,
                Field::Topic => record.topic = self.content(&mut map, Field::Topic)?,
                Field::Value => record.value = self.content(&mut map, Field::Value)?,
                Field::Headers => record.headers = self.content(&mut map, Field::Headers)?,
                Field::Key => {
                    record.from_kafkactl = *name == *b"Key";
                    record.key = self.content(&mut map, Field::Key)?;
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

impl<'a> DeserializeSeed<'a> for PairsVisitor {
    type Value = Json<'a>;

    fn deserialize<D: Deserializer<'a>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for PairsVisitor {
    type Value = Json<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("names and values, in a list or an object")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Json::Null)
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut pairs = Vec::new();
        while let Some((Text(name), value)) = map.next_entry::<Text, Option<Text>>()? {
            pairs.push((name, value.map(|it| it.0)));
        }
        Ok(Json::Pairs(pairs))
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut list: S) -> Result<Self::Value, S::Error> {
        let mut pairs = Vec::new();
        while let Some(Text(name)) = list.next_element()? {
            let value = list.next_element::<Option<Text>>()?.flatten();
            pairs.push((name, value.map(|it| it.0)));
        }
        Ok(Json::Pairs(pairs))
    }
}
