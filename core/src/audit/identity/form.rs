//! The ways to write an id.

use std::fmt;

use uuid::Uuid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form {
    pub frame: Frame,
    pub wrapping: Wrapping,
    pub body: Body,
}

/// What Schema Registry's serializers put before the encoded key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Frame {
    /// Nothing. Newer clients can put the schema's id in a header.
    Bare,
    SchemaId(u32),
    Guid([u8; 16]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wrapping {
    None,
    Quotes,
    Avro,
    Protobuf,
    /// Kafka Connect's `{"schema": …, "payload": …}`.
    Envelope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Body {
    Text,
    Digits,
    Varint,
    Integer {
        width: u8,
        little_endian: bool,
    },
    UuidText {
        upper_case: bool,
        hyphens: bool,
    },
    UuidBytes {
        dotnet: bool,
    },
    Json,
    /// Bytes that take a schema to decode.
    Opaque,
    /// The same, where the whole key could as well be an 8-byte integer.
    OpaqueOrInteger,
}

impl Form {
    pub const BARE: Self = Self {
        frame: Frame::Bare,
        wrapping: Wrapping::None,
        body: Body::Opaque,
    };

    /// Whether an equal id in these two forms can be more than an accident of reading.
    pub fn may_pair(self, other: Self) -> bool {
        let is_opaque = |it: Self| matches!(it.body, Body::Opaque | Body::OpaqueOrInteger);
        match (self.frame, other.frame) {
            _ if (self.body == Body::OpaqueOrInteger) != (other.body == Body::OpaqueOrInteger) => {
                false
            }
            // Many short keys read as varints. Only a framed key suggests that they are.
            (Frame::Bare, Frame::Bare) => self.body != Body::Varint && other.body != Body::Varint,
            // After a 4-byte number, the supposed id ends in the first byte of the next field.
            (Frame::SchemaId(x), Frame::SchemaId(y)) if x != y && x as u8 == y as u8 => {
                x as u8 != 0 && !is_opaque(self) && !is_opaque(other)
            }
            _ => true,
        }
    }

    pub fn is_json(self) -> bool {
        self.body == Body::Json
    }

    pub fn with_body(self, body: Body) -> Self {
        Self { body, ..self }
    }

    pub fn wrapped(self, wrapping: Wrapping) -> Self {
        Self { wrapping, ..self }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.body {
            Body::Text | Body::Digits => f.write_str("text"),
            Body::Varint => f.write_str("integer"),
            Body::Integer {
                width,
                little_endian,
            } => {
                let order = if little_endian { "little" } else { "big" };
                write!(f, "{width}-byte {order}-endian integer")
            }
            Body::UuidText {
                upper_case,
                hyphens,
            } => {
                let case = if upper_case { "upper" } else { "lower" };
                let lack = if hyphens { "" } else { " without hyphens" };
                write!(f, "{case}-case UUID text{lack}")
            }
            Body::UuidBytes { dotnet: false } => f.write_str("16-byte UUID"),
            Body::UuidBytes { dotnet: true } => f.write_str("16-byte .NET Guid"),
            Body::Json => f.write_str("JSON"),
            Body::Opaque | Body::OpaqueOrInteger => f.write_str("bytes"),
        }?;
        f.write_str(match self.wrapping {
            Wrapping::None => "",
            Wrapping::Quotes => " in quotes",
            Wrapping::Avro => " in Avro",
            Wrapping::Protobuf => " in Protobuf",
            Wrapping::Envelope => " in Kafka Connect's schema envelope",
        })?;
        match self.frame {
            Frame::Bare => Ok(()),
            Frame::SchemaId(id) => write!(f, " under schema id {id}"),
            Frame::Guid(guid) => write!(f, " under schema {}", Uuid::from_bytes(guid)),
        }
    }
}
