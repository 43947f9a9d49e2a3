//! Reports records that show a move to be other than the consumer believes.
//!
//! Such a record may only mean that the topic has grown a moment ago. So it is reported after the topic's count
//! has been confirmed.

use super::PROPAGATION_MS;
use crate::order::Notice;

const NOTICE_MS: i64 = 60_000;

/// A record with a key.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    pub partition: i32,
    pub offset: i64,
    pub key: &'a [u8],
    /// When it was written, as far as that can be told.
    pub written_at: i64,
}

/// One kind of notice, given once a minute at most.
#[derive(Default)]
pub struct Suspicion {
    /// The notice, and when it was raised.
    unconfirmed: Option<(Notice, i64)>,
    quiet_until: i64,
}

impl Suspicion {
    pub fn raise(&mut self, now: i64, notice: impl FnOnce() -> Notice) -> bool {
        let is_due = self.unconfirmed.is_none() && now >= self.quiet_until;
        if is_due {
            self.unconfirmed = Some((notice(), now));
        }
        is_due
    }

    pub fn is_raised(&self) -> bool {
        self.unconfirmed.is_some()
    }

    pub fn dismiss(&mut self) {
        self.unconfirmed = None;
    }

    /// The topic's count had not changed at the time `at`.
    pub fn confirm(&mut self, at: i64) -> Option<Notice> {
        let is_older = |(_, raised_at): &mut (Notice, i64)| *raised_at + PROPAGATION_MS <= at;
        let (notice, _) = self.unconfirmed.take_if(is_older)?;
        self.quiet_until = at + NOTICE_MS;
        Some(notice)
    }
}
