//! A Kafka client, with librdkafka's habits.

use std::collections::{BTreeMap, BTreeSet};

use rand::Rng;

use super::Random;
use super::log::{Cluster, Written};

pub enum Polled {
    Record(Written),
    End { partition: usize, offset: i64 },
}

struct Reader {
    next: i64,
    /// Where it was last told to read from.
    sought: i64,
    /// The offset after the last record that it delivered.
    delivered: Option<i64>,
    reported_end: Option<i64>,
}

#[derive(Default)]
pub struct Client {
    pub epoch: u64,
    readers: BTreeMap<usize, Reader>,
    /// Outlasts an assignment.
    paused: BTreeSet<usize>,
}

impl Client {
    pub fn assign(&mut self, partition: usize, offset: i64) {
        self.readers.insert(
            partition,
            Reader {
                next: offset,
                sought: offset,
                delivered: None,
                reported_end: None,
            },
        );
    }

    pub fn unassign(&mut self, partition: usize) {
        self.readers.remove(&partition);
    }

    pub fn seek(&mut self, partition: usize, offset: i64) {
        let reader = self
            .readers
            .get_mut(&partition)
            .expect("a seek is for an assigned partition");
        (reader.next, reader.sought, reader.reported_end) = (offset, offset, None);
    }

    /// A pause undoes a seek that no record has followed.
    pub fn pause(&mut self, partition: usize) {
        let reader = self
            .readers
            .get_mut(&partition)
            .expect("a pause is for an assigned partition");
        reader.next = reader.delivered.unwrap_or(reader.next);
        self.paused.insert(partition);
    }

    pub fn resume(&mut self, partition: usize) {
        self.paused.remove(&partition);
    }

    /// Goes back a few offsets, to deliver them again.
    pub fn stutter(&mut self) {
        for reader in self.readers.values_mut() {
            reader.next = (reader.next - 4).max(reader.sought).min(reader.next);
        }
    }

    /// Gives at most `limit` records, one partition's after another's, and says if that was all there is.
    pub fn poll(
        &mut self,
        cluster: &Cluster,
        mut limit: usize,
        now: i64,
        random: &mut Random,
    ) -> (Vec<Polled>, bool) {
        let mut polled = Vec::new();
        let mut readers: Vec<_> = self
            .readers
            .iter_mut()
            .filter(|(partition, _)| !self.paused.contains(partition))
            .collect();
        let first = random.random_range(0..=readers.len());
        readers.rotate_left(first);
        for (&partition, reader) in readers {
            let log = &cluster.logs[partition];
            let written = log.written_by(now);
            for record in written[written.partition_point(|record| record.offset < reader.next)..]
                .iter()
                .take(limit)
            {
                reader.next = record.offset + 1;
                reader.delivered = Some(reader.next);
                reader.reported_end = None;
                polled.push(Polled::Record(*record));
                limit -= 1;
            }
            let offset = log.end(now);
            if limit > 0 && reader.reported_end.replace(offset) != Some(offset) {
                polled.push(Polled::End { partition, offset });
            }
        }
        (polled, limit > 0)
    }
}
