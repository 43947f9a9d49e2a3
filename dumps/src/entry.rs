//! A record as a dump spells it.

use std::borrow::Cow;

use crate::scalar::Scalar;
use crate::{Flaw, Place};

pub type Bytes<'a> = Cow<'a, [u8]>;
pub type Headers<'a> = Vec<(Bytes<'a>, Option<Bytes<'a>>)>;

/// What a dump shows of a key.
#[derive(Clone, Default)]
pub enum Spelling<'a> {
    #[default]
    Null,
    /// The key's own bytes.
    Bytes(Bytes<'a>),
    /// To be read as the key format says.
    Text(Bytes<'a>),
    /// The likeliest of several readings.
    Doubtful(Bytes<'a>, Flaw),
    /// One of two readings, the likelier first. Where the records lie can show which.
    Either([Bytes<'a>; 2], Flaw),
    Lost(Flaw),
}

#[derive(Clone, Default)]
pub enum Content<'a> {
    #[default]
    Unknown,
    Null,
    Bytes(Bytes<'a>),
    /// As [`kpart::audit::Value::Encoded`].
    Encoded(&'a [u8], fn(&[u8]) -> Vec<u8>),
}

pub struct Entry<'a> {
    pub place: Place,
    pub topic: Option<Bytes<'a>>,
    pub key: Spelling<'a>,
    pub partition: Option<Scalar<'a>>,
    pub offset: Option<Scalar<'a>>,
    pub time: Option<Scalar<'a>>,
    pub value: Content<'a>,
    pub headers: Headers<'a>,
}

impl<'a> Entry<'a> {
    pub fn at(place: Place) -> Self {
        Self {
            place,
            topic: None,
            key: Spelling::Null,
            partition: None,
            offset: None,
            time: None,
            value: Content::Unknown,
            headers: Vec::new(),
        }
    }

    /// An owned copy, and the bytes that it takes on the heap.
    pub fn into_owned(self) -> (Entry<'static>, usize) {
        let mut size = size_of::<Self>();
        let mut own = |bytes: Bytes<'_>| -> Bytes<'static> {
            size += bytes.len() + size_of::<Bytes<'_>>();
            bytes.into_owned().into()
        };
        let [partition, offset, time] = [self.partition, self.offset, self.time].map(|scalar| {
            scalar.map(|it| match it {
                Scalar::Number(number) => Scalar::Number(number),
                Scalar::Text(text) => Scalar::Text(own(text)),
            })
        });
        let entry = Entry {
            place: self.place,
            topic: self.topic.map(&mut own),
            key: match self.key {
                Spelling::Null => Spelling::Null,
                Spelling::Bytes(key) => Spelling::Bytes(own(key)),
                Spelling::Text(key) => Spelling::Text(own(key)),
                Spelling::Doubtful(key, flaw) => Spelling::Doubtful(own(key), flaw),
                Spelling::Either(keys, flaw) => Spelling::Either(keys.map(&mut own), flaw),
                Spelling::Lost(flaw) => Spelling::Lost(flaw),
            },
            value: match self.value {
                Content::Unknown => Content::Unknown,
                Content::Null => Content::Null,
                Content::Bytes(value) => Content::Bytes(own(value)),
                Content::Encoded(input, decode) => Content::Bytes(own(decode(input).into())),
            },
            headers: Vec::from_iter(
                self.headers
                    .into_iter()
                    .map(|it| (own(it.0), it.1.map(&mut own))),
            ),
            partition,
            offset,
            time,
        };
        (entry, size)
    }
}

/// Headers that a tool has joined without escaping: `name=value,name=value`.
pub fn joined_headers(text: &[u8], equals: u8) -> Headers<'_> {
    let pairs = text.split(|&byte| byte == b',').filter_map(|header| {
        let (name, value) = header.split_at(header.iter().position(|&byte| byte == equals)?);
        Some((name.into(), Some(value[1..].into())))
    });
    pairs.collect()
}
