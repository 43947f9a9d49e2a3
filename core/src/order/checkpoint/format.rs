//! A checkpoint as commit metadata. Versions 1 to 3 are read. Version 2 is written, or 3 with an ordering key.
//!
//! These are stored formats, described in `docs/commit-metadata.md`. Change one only under a new prefix.

use super::bytes::{Reader, Writer, before_checksum};
use super::{Checkpoint, Cursor, Run, Span, Witness};
use crate::order::UNKNOWN;

const VERSION_1: &str = "kpart1:";
const VERSION_2: &str = "kpart2:";
const VERSION_3: &str = "kpart3:";
const HAS_WITNESS: u64 = 1;
const HAS_TOPIC_ID: u64 = 2;
const DAMAGED: &str = "it is damaged";
const FOR_ANOTHER: &str = "it was written for another partition, ordering or list of clusters";

/// What a checkpoint is valid for: one partition, one way of ordering and one list of clusters.
pub struct Scope {
    hash: u32,
    /// A hash of the ordering key's name, unless records are ordered by their own keys.
    key: Option<u32>,
    /// The scope as version 1 hashed it. Each driver spelled it differently, so there are several.
    version_1: Vec<String>,
}

impl Scope {
    /// `others` has the bootstrap servers of each cluster but the home cluster, as the user wrote them.
    pub fn new(topic: &str, partition: i32, order: &str, header: &str, others: &[&str]) -> Self {
        let start = format!("{topic}\0{partition}\0{order}\0");
        let mut scope = format!("{start}{header}");
        for servers in others {
            let servers = servers.to_lowercase();
            let mut addresses: Vec<&str> = servers.split([',', ' ']).collect();
            addresses.retain(|address| !address.is_empty());
            for address in &mut addresses {
                *address = address.rsplit("://").next().unwrap_or_default();
            }
            addresses.sort_unstable();
            scope += &format!("\0{}", addresses.join(","));
        }
        // Without "bootstrap.servers", each driver wrote its own language's text for a missing value.
        let unnamed = ["None", "<nil>", "?"].map(|word| vec![word; others.len()].join(" "));
        let lists = [others.join(" ")].into_iter().chain(unnamed);
        Self {
            hash: crc32fast::hash(scope.as_bytes()),
            key: None,
            version_1: lists
                .map(|list| format!("{start}{}", format!("{header} {list}").trim()))
                .collect(),
        }
    }

    pub fn ordered_by(self, key_name: Option<String>) -> Self {
        let key = key_name.map(|name| crc32fast::hash(name.as_bytes()));
        Self { key, ..self }
    }

    /// Whether the metadata was written under the same ordering key.
    pub fn shares_key_with(&self, text: &str) -> bool {
        self.key == read_start(text).ok().and_then(|start| start.key)
    }
}

impl Checkpoint {
    /// `founding` is the number of partitions that the topic had when the group began on it.
    pub fn encode(&self, scope: &Scope, founding: i32) -> String {
        let mut body = Writer(Vec::new());
        body.step(0, founding.into());
        body.word(scope.hash);
        scope.key.into_iter().for_each(|key| body.word(key));
        body.varint(self.spans.len() as u64);
        self.spans.iter().for_each(|span| body.span(span));
        body.step(UNKNOWN, self.released);
        let mut cursors = self.cursors.clone();
        cursors.sort_unstable_by_key(|cursor| (cursor.offset, cursor.hash));
        let mut previous = self.spans[0].base;
        for cursor in cursors {
            body.step(previous, cursor.offset);
            body.word(cursor.hash);
            previous = cursor.offset;
        }
        let (version, salt) = scope
            .key
            .map_or((VERSION_2, ""), |_| (VERSION_3, VERSION_3));
        format!("{version}{}", body.with_checksum(salt))
    }

    /// Reads the metadata of the offset `committed`, or says why it cannot be trusted.
    pub fn decode(
        text: &str,
        scope: &Scope,
        committed: i64,
        clusters: usize,
    ) -> Result<Self, &'static str> {
        let checkpoint = if let Some(text) = text.strip_prefix(VERSION_1) {
            let body = scope
                .version_1
                .iter()
                .find_map(|it| before_checksum(text, it));
            let body = body.ok_or(
                "it is damaged, or was written for another partition, ordering or list of clusters",
            )?;
            Reader(&body).checkpoint(clusters, Reader::span_1)
        } else {
            let start = read_start(text)?;
            if start.scope != scope.hash {
                return Err(FOR_ANOTHER);
            }
            Reader(&start.rest).checkpoint(clusters, Reader::span_2)
        };
        let mut checkpoint = checkpoint.ok_or(DAMAGED)?;
        if !scope.shares_key_with(text) {
            checkpoint.forget_finished();
        }
        match checkpoint {
            checkpoint if committed >= 0 && checkpoint.spans[0].base == committed => Ok(checkpoint),
            _ => Err("it was written for another offset than the committed one"),
        }
    }
}

/// The `founding` in any partition's metadata, whatever its scope.
pub fn founding_count(text: &str) -> Option<i32> {
    read_start(text).ok()?.founding.try_into().ok()
}

/// The first fields of version 2 or 3.
struct Start {
    founding: u64,
    scope: u32,
    key: Option<u32>,
    rest: Vec<u8>,
}

fn read_start(text: &str) -> Result<Start, &'static str> {
    let (text, salt) = match text.split_at_checked(VERSION_2.len()) {
        Some((VERSION_2, text)) => (text, ""),
        Some((VERSION_3, text)) => (text, VERSION_3),
        _ => return Err("it is not in a format that this kpart knows"),
    };
    let body = before_checksum(text, salt).ok_or(DAMAGED)?;
    let mut reader = Reader(&body);
    Ok(Start {
        founding: reader.varint().ok_or(DAMAGED)?,
        scope: reader.word().ok_or(DAMAGED)?,
        key: (salt == VERSION_3)
            .then(|| reader.word().ok_or(DAMAGED))
            .transpose()?,
        rest: reader.0.to_vec(),
    })
}

impl Writer {
    fn span(&mut self, span: &Span) {
        self.step(UNKNOWN, span.base);
        self.step(span.base, span.frontier);
        self.varint(span.pending.len() as u64);
        let mut previous = span.base;
        for Run { offsets, late } in &span.pending {
            self.step(previous, offsets.start);
            self.varint(offsets.end.abs_diff(offsets.start) << 1 | u64::from(*late));
            previous = offsets.end;
        }
        let flags = span.witness.map_or(0, |_| HAS_WITNESS);
        self.varint(flags | span.topic_id.map_or(0, |_| HAS_TOPIC_ID));
        if let Some(witness) = span.witness {
            self.step(0, witness.offset);
            self.word(witness.print);
            self.step(UNKNOWN, witness.leader_epoch.into());
            self.step(UNKNOWN, witness.newest);
        }
        span.topic_id.into_iter().for_each(|id| self.word(id));
    }
}

impl Reader<'_> {
    /// Reads the offsets, which all versions store. The low `flag_bits` of a run's length are flags.
    fn offsets(&mut self, flag_bits: u32) -> Option<Span> {
        let mut span = Span::at(self.step(UNKNOWN)?);
        span.frontier = self.step(span.base)?;
        let mut end = span.base;
        for _ in 0..self.varint()? {
            let (start, length) = (self.step(end)?, self.varint()?);
            end = start.checked_add_unsigned(length >> flag_bits)?;
            span.pending.push(Run {
                offsets: start..end,
                late: flag_bits > 0 && length & 1 == 1,
            });
        }
        (end <= span.frontier).then_some(span)
    }

    fn span_1(&mut self) -> Option<Span> {
        self.offsets(0)
    }

    fn span_2(&mut self) -> Option<Span> {
        let mut span = self.offsets(1)?;
        let flags = self.varint()?;
        if flags & HAS_WITNESS != 0 {
            span.witness = Some(Witness {
                offset: self.step(0)?,
                print: self.word()?,
                leader_epoch: self.step(UNKNOWN)?.try_into().ok()?,
                newest: self.step(UNKNOWN)?,
            });
        }
        if flags & HAS_TOPIC_ID != 0 {
            span.topic_id = Some(self.word()?);
        }
        Some(span)
    }

    fn checkpoint(
        &mut self,
        clusters: usize,
        span: fn(&mut Self) -> Option<Span>,
    ) -> Option<Checkpoint> {
        if self.varint()? != clusters as u64 {
            return None;
        }
        let spans: Vec<Span> = (0..clusters).map(|_| span(self)).collect::<Option<_>>()?;
        let released = self.step(UNKNOWN)?;
        let mut cursors = Vec::new();
        let mut offset = spans[0].base;
        while !self.0.is_empty() {
            offset = self.step(offset).filter(|&at| at < spans[0].frontier)?;
            let hash = self.word()?;
            cursors.push(Cursor { hash, offset });
        }
        cursors.sort_unstable();
        cursors.dedup_by_key(|cursor| cursor.hash);
        Some(Checkpoint {
            spans,
            released,
            cursors,
        })
    }
}
