//! Works out what of a partition is finished, as a checkpoint and a commit.

use super::{Partition, Shared};
use crate::order::checkpoint::{Checkpoint, Cursor, Span, key_hash};
use crate::order::cluster::{Commit, Stream};
use crate::order::moves::has_room_for_notes;
use crate::order::work::Queues;
use crate::order::{NoticeKind, PartitionOffset, Resequencer, UNKNOWN};

impl Partition {
    /// What to commit in the home cluster, if anything can be, with at most `limit` bytes of metadata.
    pub fn commit(&mut self, founding: i32, limit: usize, shared: &mut Shared) -> Option<Commit> {
        let checkpoint = self.checkpoint(limit, shared);
        let bases: Vec<i64> = checkpoint.spans.iter().map(|span| span.base).collect();
        let witness = checkpoint.spans[0].witness;
        let progress = self.move_progress(bases[0], shared);
        let note = shared.trackers[self.tracker].note(progress);
        let metadata = match note.filter(|_| has_room_for_notes(limit)) {
            _ if shared.context.options.merges() => checkpoint.encode(&self.scope, founding),
            Some(note) => {
                note.append_to(checkpoint.encode_within(&self.scope, founding, limit - note.size()))
            }
            None => checkpoint.encode_within(&self.scope, founding, limit),
        };
        let place = self.place();
        let offset = PartitionOffset {
            leader_epoch: witness.map_or(-1, |witness| witness.leader_epoch),
            metadata,
            ..PartitionOffset::new(&place.topic, place.partition, bases[0])
        };
        (bases[0] >= 0 && offset.metadata.len() <= limit).then_some(Commit { offset, bases })
    }

    /// What to commit in another cluster, once the home cluster has a checkpoint that resumes it at
    /// `base`.
    pub fn follower_commit(&self, base: i64, founding: i32, limit: usize) -> Commit {
        let place = self.place();
        let offset = PartitionOffset {
            metadata: Checkpoint::plain(base, 1).encode_within(&self.scope, founding, limit),
            ..PartitionOffset::new(&place.topic, place.partition, base)
        };
        let bases = Vec::new();
        Commit { offset, bases }
    }

    pub(super) fn checkpoint(&mut self, limit: usize, shared: &mut Shared) -> Checkpoint {
        if !shared.context.options.merges() {
            return match shared.context.options.has_key_function {
                true => self.pending_offsets(shared),
                false => self.key_cursors(shared),
            };
        }
        self.mark(shared);
        let queues = &shared.queues;
        let keys = queues.keys_in(self.lane);
        let mut unfinished: Vec<_> = keys.flat_map(|(_, key)| queues.unfinished(key)).collect();
        unfinished.sort_unstable_by_key(|entry| entry.offset);
        let fits =
            |checkpoint: &Checkpoint| checkpoint.encode(&self.scope, i32::MAX).len() <= limit;
        if !self.marks.advance(&unfinished, fits)
            && !std::mem::replace(&mut self.warned_of_size, true)
        {
            let text = "the list of unfinished records does not fit in the commit metadata. The commit \
                        stays behind until it does";
            (shared.context).tell(self.place().notice(NoticeKind::MetadataTooLarge, text));
        }
        let mut checkpoint = self.marks.last.clone();
        for (span, stream) in checkpoint.spans.iter_mut().zip(&self.streams) {
            if span.base < 0 {
                *span = Span::at(stream.first_position);
            }
        }
        checkpoint
    }

    /// In one log's order, each key's finished records are a prefix, so a cursor for each key says it all.
    fn key_cursors(&self, Shared { queues, .. }: &Shared) -> Checkpoint {
        let position = self.merged_to();
        let unfinished = self.first_unfinished(queues).map(|(key, offset)| Cursor {
            hash: key_hash(key) as u32,
            offset,
        });
        // Until the old frontier is reached, the old cursors still apply to what has not been read again.
        let unread = self.restored.cursors.iter().map(|old| Cursor {
            offset: old.offset.max(position),
            ..*old
        });
        let frontier = position.max(self.restored.spans[0].frontier);
        let cursors = unfinished.chain(unread).collect();
        let mut checkpoint = Checkpoint::of_cursors(position, frontier, cursors);
        identify(&mut checkpoint.spans[0], &self.streams[0]);
        // The keys of arrived records in the log are not known. The note covers the native records beyond.
        if let Some(first) = self.parking.first_arrival() {
            checkpoint.truncate(0, first);
        }
        checkpoint
    }

    /// Each key's first unfinished offset in memory, and in the log if the key is parked.
    pub(super) fn first_unfinished<'a>(
        &self,
        queues: &'a Queues,
    ) -> impl Iterator<Item = (Option<&'a [u8]>, i64)> {
        let first = |(slot, key)| Some((slot, queues.unfinished(key).next()?.offset));
        let queued = queues.keys_in(self.lane).filter_map(first);
        let all = queued.chain(self.parking.backlogs());
        all.map(|(slot, offset)| (queues.key(slot).bytes.as_deref(), offset))
    }

    /// The checkpoint for ordering by a key function. The function can change while its name stays, and
    /// cursors would then hide unfinished records, so this lists their offsets. A parked key's offsets are
    /// not known, so everything from its first one on counts as unfinished.
    fn pending_offsets(&self, Shared { queues, .. }: &Shared) -> Checkpoint {
        let (position, old) = (self.merged_to(), &self.restored.spans[0]);
        let mut checkpoint = Checkpoint::plain(position, 1);
        let span = &mut checkpoint.spans[0];
        (span.frontier, span.pending) = (position.max(old.frontier), old.pending_from(position));
        let unfinished = queues
            .keys_in(self.lane)
            .flat_map(|(_, key)| queues.unfinished(key));
        span.add_pending(unfinished.map(|entry| (entry.offset, false)));
        identify(span, &self.streams[0]);
        if let Some(first) = self.parking.backlogs().map(|(_, offset)| offset).min() {
            checkpoint.truncate(0, first);
        }
        checkpoint
    }

    /// Marks the checkpoint that would be true if every released record were finished.
    pub(super) fn mark(&mut self, Shared { queues, .. }: &Shared) {
        let resequencer = self.resequencer.as_ref();
        let released = resequencer.map_or(UNKNOWN, Resequencer::released);
        let mut spans = Vec::new();
        for (stream, old) in self.streams.iter().zip(&self.restored.spans) {
            let mut span = Span::at(stream.position);
            // The old checkpoint describes unread records correctly only while `released` is unchanged.
            if released == self.restored.released {
                span.frontier = span.frontier.max(old.frontier);
                span.pending = old.pending_from(stream.position);
            }
            identify(&mut span, stream);
            spans.push(span);
        }
        // A later record may have overtaken an unread one, which no checkpoint could then mark as late.
        let mut unread = spans.iter().flat_map(|span| &span.pending);
        if released != UNKNOWN && unread.any(|run| !run.late) {
            return self.marks.add(0, self.marks.last.clone());
        }
        let mut listed = vec![Vec::new(); spans.len()];
        for (id, told_by_stamp) in resequencer.map(Resequencer::held_ids).unwrap_or_default() {
            let entry = queues.entry(id);
            let cluster = usize::from(entry.cluster);
            spans[cluster].base = spans[cluster].base.min(entry.offset);
            if !told_by_stamp {
                listed[cluster].push((entry.offset, entry.late));
            }
        }
        for (span, listed) in spans.iter_mut().zip(listed) {
            span.add_pending(listed);
        }
        let checkpoint = Checkpoint {
            spans,
            released,
            cursors: Vec::new(),
        };
        self.marks.add(queues.next_rank, checkpoint);
    }
}

fn identify(span: &mut Span, stream: &Stream) {
    (span.witness, span.topic_id) = (stream.continuity.witness, stream.topic_id);
}
