//! Holds all work back while the group may have given this member's partitions to another.
//!
//! A client that waits for a commit cannot report that its session has expired, and under KIP-848 no
//! client knows when it does. So the scheduler keeps the time itself.

use crate::order::context::Context;
use crate::order::{Notice, NoticeKind};

/// A member that was idle has no recent commit to show, so its next one gets this long.
const GRACE_MS: i64 = 2000;

pub(super) struct Lease {
    length_ms: i64,
    /// When the group last counted this member as its own.
    renewed_at: i64,
    /// Since when commits have been waiting to be stored.
    unsaved_since: Option<i64>,
    has_lapsed: bool,
}

impl Lease {
    pub fn new(length_ms: i64) -> Self {
        Self {
            length_ms,
            renewed_at: 0,
            unsaved_since: None,
            has_lapsed: false,
        }
    }

    pub fn renew(&mut self, at: i64) {
        self.renewed_at = self.renewed_at.max(at);
    }

    pub fn has_lapsed(&self) -> bool {
        self.has_lapsed
    }

    /// Returns whether `has_lapsed` has changed. With no commit to send there is no lapse, since nothing
    /// could end it.
    pub fn check(&mut self, any_unsaved: bool, context: &mut Context) -> bool {
        let now = context.now;
        self.unsaved_since = any_unsaved.then(|| self.unsaved_since.unwrap_or(now));
        let has_lapsed = now - self.renewed_at >= self.length_ms
            && (self.unsaved_since).is_some_and(|since| now - since >= GRACE_MS);
        let has_changed = std::mem::replace(&mut self.has_lapsed, has_lapsed) != has_lapsed;
        if let Some(text) = self.trouble(now).filter(|_| has_changed) {
            context.tell(Notice::new(NoticeKind::CutOff, 0, text));
        }
        has_changed
    }

    pub fn trouble(&self, now: i64) -> Option<String> {
        let since = self.unsaved_since.filter(|_| self.has_lapsed)?;
        Some(format!(
            "the group has stored no commit for {} ms, so the partitions may have another owner. No \
             handler starts until it stores one",
            now - since.max(self.renewed_at)
        ))
    }
}
