//! The commit metadata, version 1: which records past the committed offset are finished.
//!
//! This is a stored format, described in `docs/ordering.md`. Change it only under a new prefix.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use xxhash_rust::xxh3::xxh3_64;

use super::UNKNOWN;

const PREFIX: &str = "kpart1:";
/// A cursor takes at least a hash and one byte of offset.
const CURSOR_BYTES: usize = 5;

/// How far one cluster's log is finished.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Span {
    /// Everything below is finished, so reading resumes here. -1 if nothing was read yet.
    pub base: i64,
    /// Nothing from here on is finished.
    pub frontier: i64,
    /// Unfinished offsets between the two, ascending and apart.
    pub pending: Vec<Range<i64>>,
}

/// The records of keys with this hash are unfinished from `offset` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cursor {
    pub hash: u32,
    pub offset: i64,
}

/// A partition's progress in every cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Checkpoint {
    /// One for each cluster, home first.
    pub spans: Vec<Span>,
    /// By timestamp, records with a later stamp are unfinished. Otherwise -1.
    pub released: i64,
    /// Within the home span, in order of hash, one for each.
    pub cursors: Vec<Cursor>,
}

/// The hash that a cursor keeps the low half of. Null keys share 0.
pub(super) fn key_hash(key: Option<&[u8]>) -> u64 {
    key.map_or(0, xxh3_64)
}

impl Span {
    pub fn at(offset: i64) -> Self {
        Self {
            base: offset,
            frontier: offset,
            pending: Vec::new(),
        }
    }
}

impl Checkpoint {
    /// A checkpoint that says no more than the home cluster's committed offset does.
    pub fn plain(committed: i64, clusters: usize) -> Self {
        let mut spans = vec![Span::at(UNKNOWN); clusters];
        spans[0] = Span::at(committed);
        Self {
            spans,
            released: UNKNOWN,
            cursors: Vec::new(),
        }
    }

    /// A checkpoint of one log. Of cursors whose hashes collide, the lowest counts.
    pub fn of_cursors(position: i64, frontier: i64, mut cursors: Vec<Cursor>) -> Self {
        cursors.retain(|cursor| cursor.offset < frontier);
        cursors.sort_unstable();
        cursors.dedup_by_key(|cursor| cursor.hash);
        let base = cursors
            .iter()
            .map(|cursor| cursor.offset)
            .fold(position, i64::min);
        Self {
            spans: vec![Span {
                base,
                frontier,
                pending: Vec::new(),
            }],
            released: UNKNOWN,
            cursors,
        }
    }

    /// Where each cluster resumes.
    pub fn bases(&self) -> Vec<i64> {
        self.spans.iter().map(|span| span.base).collect()
    }

    /// Whether a record was finished. `stamp` is -1 unless records are ordered by timestamp.
    pub fn covers(&self, cluster: usize, offset: i64, hash: u64, stamp: i64) -> bool {
        let span = &self.spans[cluster];
        if offset >= span.frontier || stamp > self.released {
            return false;
        }
        let run = span.pending.partition_point(|run| run.end <= offset);
        let cursor = self
            .cursors
            .binary_search_by_key(&(hash as u32), |cursor| cursor.hash);
        span.pending.get(run).is_none_or(|run| offset < run.start)
            && cursor
                .ok()
                .is_none_or(|found| offset < self.cursors[found].offset)
    }

    /// Forgets that anything from `offset` on was finished.
    pub fn truncate(&mut self, cluster: usize, offset: i64) {
        let span = &mut self.spans[cluster];
        span.base = span.base.min(offset);
        span.frontier = span.frontier.min(offset);
        span.pending.retain_mut(|run| {
            run.end = run.end.min(offset);
            !run.is_empty()
        });
        let frontier = self.spans[0].frontier;
        self.cursors.retain(|cursor| cursor.offset < frontier);
    }

    /// Encodes one log's checkpoint in at most `limit` bytes, lowering the frontier to the first cursor
    /// that does not fit. That causes duplicates at worst.
    pub fn encode_within(mut self, scope: &[u8], limit: usize) -> String {
        let mut offsets: Vec<i64> = self.cursors.iter().map(|cursor| cursor.offset).collect();
        offsets.sort_unstable();
        let mut kept = offsets.len().min(limit / CURSOR_BYTES);
        loop {
            if let Some(&first_left_out) = offsets.get(kept) {
                self.truncate(0, first_left_out);
            }
            if self.spans[0].frontier == self.spans[0].base {
                return String::new();
            }
            let text = self.encode(scope);
            if text.len() <= limit {
                return text;
            }
            if kept == 0 {
                return String::new();
            }
            kept = kept * limit / text.len();
        }
    }

    /// `scope` names the partition and the ordering. It is not stored, but the checksum covers it.
    pub fn encode(&self, scope: &[u8]) -> String {
        let mut body = Vec::new();
        write_varint(&mut body, self.spans.len() as u64);
        for span in &self.spans {
            write_step(&mut body, UNKNOWN, span.base);
            write_step(&mut body, span.base, span.frontier);
            write_varint(&mut body, span.pending.len() as u64);
            let mut previous = span.base;
            for run in &span.pending {
                write_step(&mut body, previous, run.start);
                write_step(&mut body, run.start, run.end);
                previous = run.end;
            }
        }
        write_step(&mut body, UNKNOWN, self.released);
        let mut cursors = self.cursors.clone();
        cursors.sort_unstable_by_key(|cursor| (cursor.offset, cursor.hash));
        let mut previous = self.spans[0].base;
        for cursor in cursors {
            write_step(&mut body, previous, cursor.offset);
            body.extend(cursor.hash.to_be_bytes());
            previous = cursor.offset;
        }
        body.extend(checksum(scope, &body));
        format!("{PREFIX}{}", BASE64.encode(body))
    }

    /// Reads metadata, or says why it cannot be trusted. `log_ends` has one entry for each cluster.
    pub fn decode(
        text: &[u8],
        scope: &[u8],
        committed: i64,
        log_ends: &[i64],
    ) -> Result<Self, &'static str> {
        const DAMAGED: &str =
            "it is damaged, or was written for another partition, ordering or list of clusters";
        let text = text
            .strip_prefix(PREFIX.as_bytes())
            .ok_or("it is not in kpart's format, version 1")?;
        let bytes = BASE64.decode(text).map_err(|_| DAMAGED)?;
        let (body, sum) = bytes.split_last_chunk().ok_or(DAMAGED)?;
        if *sum != checksum(scope, body) {
            return Err(DAMAGED);
        }
        let checkpoint = Reader(body).checkpoint(log_ends.len()).ok_or(DAMAGED)?;
        let past_end = |(span, &end): (&Span, &i64)| end >= 0 && span.frontier > end;
        if committed < 0 || checkpoint.spans[0].base != committed {
            Err("it was written for another offset than the committed one")
        } else if log_ends[0] < 0 {
            Err("the end of the log is not known, so it cannot be checked")
        } else if checkpoint.spans.iter().zip(log_ends).any(past_end) {
            Err("it reaches past the end of the log")
        } else {
            Ok(checkpoint)
        }
    }
}

fn checksum(scope: &[u8], body: &[u8]) -> [u8; 4] {
    crc32fast::hash(&[scope, body].concat()).to_be_bytes()
}

fn write_varint(body: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        body.push(value as u8 | 0x80);
        value >>= 7;
    }
    body.push(value as u8);
}

fn write_step(body: &mut Vec<u8>, from: i64, to: i64) {
    write_varint(body, to.abs_diff(from));
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.0.split_off_first()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn step(&mut self, from: i64) -> Option<i64> {
        from.checked_add_unsigned(self.varint()?)
    }

    fn span(&mut self) -> Option<Span> {
        let base = self.step(UNKNOWN)?;
        let frontier = self.step(base)?;
        let mut pending = Vec::new();
        let mut end = base;
        for _ in 0..self.varint()? {
            let start = self.step(end)?;
            end = self.step(start)?;
            pending.push(start..end);
        }
        (end <= frontier).then_some(Span {
            base,
            frontier,
            pending,
        })
    }

    fn checkpoint(&mut self, clusters: usize) -> Option<Checkpoint> {
        if self.varint()? != clusters as u64 {
            return None;
        }
        let spans = (0..clusters)
            .map(|_| self.span())
            .collect::<Option<Vec<_>>>()?;
        let released = self.step(UNKNOWN)?;
        let mut cursors = Vec::new();
        let mut offset = spans[0].base;
        while !self.0.is_empty() {
            offset = self
                .step(offset)
                .filter(|&offset| offset < spans[0].frontier)?;
            let hash = u32::from_be_bytes(self.0.split_off(..4)?.try_into().ok()?);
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

#[cfg(test)]
mod tests {
    use super::*;

    const SCOPE: &[u8] = b"orders\x003\0none\0";

    fn cursor(key: &[u8], offset: i64) -> Cursor {
        Cursor {
            hash: key_hash(Some(key)) as u32,
            offset,
        }
    }

    #[test]
    fn version_1_of_one_log_is_pinned() {
        let text = "kpart1:AekHrAIAAAAelk4fZAAAAABkONOUwmDg0gc";
        let cursors = vec![
            cursor(b"a", 1000),
            cursor(b"", 1200),
            Cursor {
                hash: 0,
                offset: 1100,
            },
        ];
        let checkpoint = Checkpoint::of_cursors(1300, 1300, cursors);
        assert_eq!(checkpoint.encode(SCOPE), text);
        assert_eq!(
            Checkpoint::decode(text.as_bytes(), SCOPE, 1000, &[1300]),
            Ok(checkpoint)
        );
    }

    #[test]
    fn version_1_of_several_clusters_is_pinned() {
        let text = "kpart1:Agb7_____x8CAAKlAgEAAACB0JX_vDE-M8ZE";
        let home = Span {
            base: 5,
            frontier: 1 << 40,
            pending: vec![5..7, 300..301],
        };
        let checkpoint = Checkpoint {
            spans: vec![home, Span::at(UNKNOWN)],
            released: 1_700_000_000_000,
            cursors: Vec::new(),
        };
        assert_eq!(checkpoint.encode(SCOPE), text);
        assert_eq!(
            Checkpoint::decode(text.as_bytes(), SCOPE, 5, &[1 << 40, UNKNOWN]),
            Ok(checkpoint)
        );
    }

    #[test]
    fn colliding_cursors_take_the_lowest() {
        let checkpoint = Checkpoint::of_cursors(
            9,
            9,
            vec![Cursor { hash: 7, offset: 6 }, Cursor { hash: 7, offset: 4 }],
        );
        assert!(checkpoint.covers(0, 3, 7, UNKNOWN));
        assert!(!checkpoint.covers(0, 5, 7, UNKNOWN));
        assert!(checkpoint.covers(0, 5, 8, UNKNOWN));
    }

    #[test]
    fn any_limit_is_kept_and_covers_no_unfinished_record() {
        let cursors: Vec<_> = (0..900)
            .map(|n: i64| cursor(&n.to_be_bytes(), 10 + n * n))
            .collect();
        let whole = Checkpoint::of_cursors(1 << 20, 1 << 20, cursors.clone());
        for limit in (0..60).chain([500, 4096]) {
            let text = whole.clone().encode_within(SCOPE, limit);
            assert!(text.len() <= limit);
            if limit >= 40 {
                let read = Checkpoint::decode(text.as_bytes(), SCOPE, 10, &[1 << 20]).unwrap();
                assert!(
                    cursors
                        .iter()
                        .all(|c| !read.covers(0, c.offset, c.hash.into(), UNKNOWN))
                );
            }
        }
    }

    #[test]
    fn nonsense_under_a_valid_checksum_is_read_without_a_panic() {
        use rand::{Rng, SeedableRng};
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut refused = 0;
        for _ in 0..20_000 {
            let mut body = vec![1];
            body.extend(
                (0..random.random_range(0..24))
                    .map(|_| [0, 1, 2, 0x7f, 0xff, 0xff][random.random_range(0..6)]),
            );
            body.extend(checksum(SCOPE, &body));
            let text = format!("{PREFIX}{}", BASE64.encode(body));
            match Checkpoint::decode(text.as_bytes(), SCOPE, 0, &[100]) {
                Ok(checkpoint) => assert!(checkpoint.spans[0].frontier <= 100),
                Err(_) => refused += 1,
            }
        }
        assert!((10_000..20_000).contains(&refused));
    }
}
