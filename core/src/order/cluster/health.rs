//! Whether a cluster answers, and what its clients' errors call for.

use std::collections::BTreeMap;

use super::errors::Class;
use crate::order::context::Context;
use crate::order::notice::show_cause;
use crate::order::options::ClusterDown;
use crate::order::{ClientError, ErrorKind, Notice, NoticeKind};

/// Credentials count as wrong when they have been refused for this long, and no broker has answered.
const REFUSED_MS: i64 = 4000;
/// Each client reports the same trouble, and again with each retry.
const REPEAT_MS: i64 = 10_000;

pub struct Health {
    cluster: usize,
    pub down: bool,
    heard_at: i64,
    refused: Option<(i64, String)>,
    /// When each error code was last reported in a notice.
    told_at: BTreeMap<i32, i64>,
}

impl Health {
    pub fn new(cluster: usize) -> Self {
        Self {
            cluster,
            down: false,
            heard_at: i64::MIN,
            refused: None,
            told_at: BTreeMap::new(),
        }
    }

    /// A broker has answered a request.
    pub fn heard(&mut self, context: &mut Context) {
        (self.heard_at, self.refused) = (context.now, None);
        if std::mem::take(&mut self.down) {
            self.tell(NoticeKind::ClusterUp, "is reachable again", context);
        }
    }

    pub fn was_heard_after(&self, time: i64) -> bool {
        self.heard_at > time
    }

    /// A request that any broker could have answered has failed. It was sent at `sent_at`.
    pub fn unanswered(&mut self, sent_at: i64, context: &mut Context) {
        if self.was_heard_after(sent_at) {
            return;
        }
        if let Some((since, cause)) = &self.refused
            && context.now - since >= REFUSED_MS
        {
            let text = format!("cluster {} refuses the credentials: {cause}", self.cluster);
            return context.fail(ErrorKind::AccessDenied.because(text));
        }
        if !std::mem::replace(&mut self.down, true) {
            let news = match context.options.cluster_down {
                ClusterDown::Continue if context.options.clusters > 1 => {
                    "is unreachable. Going on without it, so its records may come late"
                }
                _ => "is unreachable. Waiting for it",
            };
            self.tell(NoticeKind::ClusterDown, news, context);
        }
    }

    /// Judges an error from any client or answer, and stops the consumer if it is fatal.
    pub fn judge(&mut self, error: &ClientError, context: &mut Context) -> Class {
        let class = error.class();
        match class {
            Class::Fatal(kind) => {
                let text = format!("cluster {}: {}", self.cluster, show_cause(&error.text));
                context.fail(kind.because(text));
            }
            Class::Credentials if self.refused.is_none() => {
                self.refused = Some((context.now, show_cause(&error.text)));
            }
            _ => {}
        }
        class
    }

    /// Sends a notice of a transient error, unless one was sent recently. Returns whether it sent
    /// one.
    pub fn report(&mut self, error: &ClientError, context: &mut Context) -> bool {
        let told_at = self.told_at.entry(error.code).or_insert(i64::MIN);
        let is_news = context.now - REPEAT_MS >= *told_at;
        if is_news {
            *told_at = context.now;
            let news = format!("reports: {}", show_cause(&error.text));
            self.tell(NoticeKind::ClientError, &news, context);
        }
        is_news
    }

    fn tell(&self, kind: NoticeKind, news: &str, context: &mut Context) {
        let text = format!("cluster {} {news}", self.cluster);
        context.tell(Notice::new(kind, self.cluster, text));
    }
}
