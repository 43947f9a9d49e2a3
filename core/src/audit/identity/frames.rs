//! Which of a topic's keys have Schema Registry's framing. No registry is asked.
//!
//! Any integer key starts with a zero byte too, so a prefix counts as framing only if what follows
//! it decodes in most of the keys that have it, or if the topic has few such prefixes.

use std::collections::BTreeMap;

use super::form::Frame;
use super::readings::is_encoded_id;

/// A registry counts its ids up from 1, or from 100,001.
const MAX_SCHEMA_ID: u32 = 1 << 24;
const MAX_TRACKED_FRAMES: usize = 4096;
/// With more distinct prefixes than this before payloads that cannot be decoded, they are not
/// framing.
const MAX_OPAQUE_FRAMES: usize = 32;
const DECODABLE_SHARE: f64 = 0.9;
/// One 8-byte integer in eight looks like a frame and an Avro number.
const MIN_KEYS_LIKE_INTEGERS: usize = 4;

/// The frame that a key may start with, and the rest.
pub fn unframed(key: &[u8]) -> Option<(Frame, &[u8])> {
    let (frame, payload) = match key.split_first()? {
        (0, rest) => {
            let (id, payload) = rest.split_first_chunk()?;
            let id = Some(u32::from_be_bytes(*id)).filter(|id| (1..MAX_SCHEMA_ID).contains(id))?;
            (Frame::SchemaId(id), payload)
        }
        (1, rest) => rest
            .split_first_chunk()
            .map(|(id, rest)| (Frame::Guid(*id), rest))?,
        _ => return None,
    };
    (!payload.is_empty()).then_some((frame, payload))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    Decodable,
    Opaque,
}

#[derive(Debug)]
pub enum Frames {
    /// Each key is judged alone.
    Any,
    Only(BTreeMap<Frame, Payload>),
}

impl Frames {
    pub fn of<'a>(keys: impl Iterator<Item = &'a [u8]>) -> Self {
        #[derive(Default)]
        struct Seen {
            keys: usize,
            decodable: usize,
            like_integers: usize,
        }
        let mut frames = BTreeMap::<Frame, Seen>::new();
        for key in keys {
            if let Some((frame, payload)) = unframed(key)
                && (frames.len() < MAX_TRACKED_FRAMES || frames.contains_key(&frame))
            {
                let seen = frames.entry(frame).or_default();
                seen.keys += 1;
                seen.decodable += usize::from(is_encoded_id(payload));
                seen.like_integers += usize::from(key.len() == 8);
            }
        }
        let are_few = frames.len() <= MAX_OPAQUE_FRAMES;
        let believed = frames.into_iter().filter_map(|(frame, seen)| {
            let may_be_luck =
                !are_few && seen.keys < MIN_KEYS_LIKE_INTEGERS && seen.like_integers > 0;
            match seen.decodable as f64 >= DECODABLE_SHARE * seen.keys as f64 && !may_be_luck {
                true => Some((frame, Payload::Decodable)),
                false => are_few.then_some((frame, Payload::Opaque)),
            }
        });
        Self::Only(believed.collect())
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Only(frames) if frames.is_empty())
    }

    /// `None` where the prefix does not count as framing.
    pub fn payload(&self, frame: Frame, payload: &[u8]) -> Option<Payload> {
        match self {
            Self::Only(frames) => frames.get(&frame).copied(),
            Self::Any if is_encoded_id(payload) => Some(Payload::Decodable),
            Self::Any => Some(Payload::Opaque),
        }
    }
}
