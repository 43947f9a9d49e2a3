//! One JSON record, under any tool's field names. Strings are read as bytes, because kcat writes
//! binary into them unescaped.

use std::borrow::Cow;
use std::fmt;

use bstr::ByteSlice;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::intake::Scalar;

#[derive(Default)]
pub struct JsonRecord<'a> {
    pub topic: Option<Cow<'a, [u8]>>,
    pub key: Option<Cow<'a, [u8]>>,
    /// The dump has what the key means, not its bytes.
    pub key_decoded: bool,
    pub partition: Option<Scalar<'a>>,
    pub offset: Option<Scalar<'a>>,
    pub time: Option<Scalar<'a>>,
    /// `None` where the value is left out.
    pub value_is_null: Option<bool>,
    pub header: Option<Cow<'a, [u8]>>,
    pub from_kafkactl: bool,
}

/// The record at the start of `bytes`, with the value of one header, and the record's length.
pub fn parse<'a>(
    bytes: &'a [u8],
    header: Option<&str>,
) -> serde_json::Result<(JsonRecord<'a>, usize)> {
    let attempt = |key_is_string| {
        let mut json = serde_json::Deserializer::from_slice(bytes);
        let record = json.deserialize_map(RecordVisitor {
            header,
            key_is_string,
        })?;
        Ok((record, json.into_iter::<IgnoredAny>().byte_offset()))
    };
    // serde_json gives a string's bytes only to a caller that accepts nothing but a string.
    attempt(true).or_else(|error: serde_json::Error| match error.is_data() {
        true => attempt(false),
        false => Err(error),
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Topic,
    Partition,
    Offset,
    Time,
    Key,
    KeySchema,
    Value,
    Headers,
    /// Only kcat has it.
    TimeType,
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
            b"tstype" => Self::TimeType,
            _ if name
                .iter()
                .any(|&byte| byte == b'_' || byte.is_ascii_uppercase()) =>
            {
                // A leading underscore marks a field of the store that the dump went through.
                let name = name.to_ascii_lowercase();
                match name.starts_with(b"_") {
                    true => Self::Other,
                    false => Self::named(&name.replace("_", "")),
                }
            }
            _ => Self::Other,
        }
    }
}

struct RecordVisitor<'h> {
    header: Option<&'h str>,
    key_is_string: bool,
}

impl<'a> Visitor<'a> for RecordVisitor<'_> {
    type Value = JsonRecord<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut record = JsonRecord::default();
        let (mut from_kcat, mut has_key) = (false, false);
        while let Some(Bytes(name)) = map.next_key()? {
            match (Field::named(&name), self.header) {
                (Field::Topic, _) => {
                    record.topic = map.next_value::<Option<Bytes>>()?.map(|it| it.0)
                }
                (Field::Partition, _) if record.partition.is_some() => {
                    return Err(de::Error::duplicate_field("partition"));
                }
                (Field::Partition, _) => record.partition = map.next_value_seed(ScalarVisitor)?,
                (Field::Offset, _) => record.offset = map.next_value_seed(ScalarVisitor)?,
                (Field::Time, _) => record.time = map.next_value_seed(ScalarVisitor)?,
                (Field::Key, _) if has_key => return Err(de::Error::duplicate_field("key")),
                (Field::Key, _) if self.key_is_string => {
                    has_key = true;
                    record.from_kafkactl = *name == *b"Key";
                    record.key = map.next_value::<Option<Bytes>>()?.map(|it| it.0);
                }
                (field @ (Field::Key | Field::KeySchema), _) => {
                    has_key |= field == Field::Key;
                    record.key_decoded |= map.next_value::<Option<IgnoredAny>>()?.is_some();
                }
                (Field::Value, _) => {
                    record.value_is_null = Some(map.next_value::<Option<IgnoredAny>>()?.is_none());
                }
                (Field::Headers, Some(name)) => {
                    record.header = map.next_value_seed(HeaderVisitor { name, from_kcat })?;
                }
                (field, _) => {
                    from_kcat |= field == Field::TimeType;
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(record)
    }
}

struct Bytes<'a>(Cow<'a, [u8]>);

impl<'a> Deserialize<'a> for Bytes<'a> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_bytes(BytesVisitor)
    }
}

struct BytesVisitor;

impl<'a> Visitor<'a> for BytesVisitor {
    type Value = Bytes<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'a [u8]) -> Result<Self::Value, E> {
        Ok(Bytes(bytes.into()))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(Bytes(bytes.to_vec().into()))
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
        self.visit_str(&number.to_string())
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Scalar::text(text.as_bytes().to_vec()))
    }
}

/// Finds the last header of a name: in kcat's flat list of names and values, in rpk's list of
/// objects, or in one object.
struct HeaderVisitor<'h> {
    name: &'h str,
    from_kcat: bool,
}

impl<'a> DeserializeSeed<'a> for HeaderVisitor<'_> {
    type Value = Option<Cow<'a, [u8]>>;

    fn deserialize<D: Deserializer<'a>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for HeaderVisitor<'_> {
    type Value = Option<Cow<'a, [u8]>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("headers, in a list or an object")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_map<M: MapAccess<'a>>(self, map: M) -> Result<Self::Value, M::Error> {
        let headers = Value::deserialize(MapAccessDeserializer::new(map))?;
        Ok(header_bytes(&headers[self.name]))
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut list: S) -> Result<Self::Value, S::Error> {
        let mut found = None;
        if self.from_kcat {
            while let Some(Bytes(name)) = list.next_element()? {
                let value = list.next_element::<Option<Bytes>>()?.flatten();
                if *name == *self.name.as_bytes() {
                    found = value.map(|it| it.0);
                }
            }
            return Ok(found);
        }
        while let Some(header) = list.next_element::<Value>()? {
            let (name, value) = match header.is_object() {
                true => (&header["key"], header["value"].clone()),
                false => (&header, list.next_element()?.unwrap_or_default()),
            };
            if *name == self.name {
                found = header_bytes(&value);
            }
        }
        Ok(found)
    }
}

fn header_bytes(value: &Value) -> Option<Cow<'static, [u8]>> {
    let text = match value {
        Value::Null => return None,
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    Some(text.into_bytes().into())
}
