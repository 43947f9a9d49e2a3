//! Reads and sets consumer groups' offsets, without joining the groups.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::{ptr, slice};

use anyhow::{Context, Result};
use kpart::copy::Commit;
use kpart::words::shown;
use rdkafka::bindings as native;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::{Offset, TopicPartitionList};

use super::admin::{Request, bytes, only, text};
use super::{Cluster, Failure, Settings, patiently};

/// All that one group has committed.
#[derive(Default)]
pub struct Commits(BTreeMap<String, Vec<Commit>>);

impl Commits {
    /// In order of partition.
    pub fn of(&self, topic: &str) -> &[Commit] {
        self.0.get(topic).map_or(&[], Vec::as_slice)
    }

    /// One for each partition, with 0 where there is no commit.
    pub fn offsets(&self, topic: &str, partitions: usize) -> Vec<i64> {
        let mut offsets = vec![0; partitions];
        for commit in self.of(topic).iter().filter(|it| it.partition < partitions) {
            offsets[commit.partition] = commit.offset;
        }
        offsets
    }
}

/// The clients for requests to groups' coordinators.
pub struct Groups {
    settings: Settings,
    by_group: RefCell<BTreeMap<String, Cluster>>,
}

impl Groups {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            by_group: RefCell::default(),
        }
    }

    /// Offsets that an open transaction holds are not among them.
    pub fn commits(&self, group: &str) -> Result<Commits> {
        let name = CString::new(group)?;
        // SAFETY: the request copies its arguments. The result belongs to the event, which outlives
        // `read`.
        let ask = |client: &Cluster| unsafe {
            let send = |it: &Request| {
                let mut all =
                    native::rd_kafka_ListConsumerGroupOffsets_new(name.as_ptr(), ptr::null());
                native::rd_kafka_ListConsumerGroupOffsets(
                    it.client, &mut all, 1, it.options, it.queue,
                );
                native::rd_kafka_ListConsumerGroupOffsets_destroy(all);
            };
            client.ask(send, |event| {
                client.commits_in(only(|count| {
                    native::rd_kafka_ListConsumerGroupOffsets_result_groups(event, count)
                })?)
            })
        };
        self.patiently("read the offsets of", group, |it| or_empty(ask(it)))
    }

    pub fn members(&self, group: &str) -> Result<usize> {
        let name = CString::new(group)?;
        // SAFETY: as for `commits`.
        let ask = |client: &Cluster| unsafe {
            let send = |it: &Request| {
                let names = &mut name.as_ptr();
                native::rd_kafka_DescribeConsumerGroups(it.client, names, 1, it.options, it.queue);
            };
            client.ask(send, |event| {
                let group = only(|count| {
                    native::rd_kafka_DescribeConsumerGroups_result_groups(event, count)
                })?;
                client.unless_error(native::rd_kafka_ConsumerGroupDescription_error(group))?;
                Ok(native::rd_kafka_ConsumerGroupDescription_member_count(
                    group,
                ))
            })
        };
        self.patiently("describe", group, |it| or_empty(ask(it)))
    }

    /// The brokers refuse this while the group has members.
    pub fn set_offsets(&self, group: &str, topic: &str, offsets: &[i64]) -> Result<()> {
        let name = CString::new(group)?;
        let mut list = TopicPartitionList::new();
        for (&offset, partition) in offsets.iter().zip(0..) {
            list.add_partition_offset(topic, partition, Offset::Offset(offset))?;
        }
        // SAFETY: as for `commits`.
        let ask = |client: &Cluster| unsafe {
            let send = |it: &Request| {
                let mut new =
                    native::rd_kafka_AlterConsumerGroupOffsets_new(name.as_ptr(), list.ptr());
                native::rd_kafka_AlterConsumerGroupOffsets(
                    it.client, &mut new, 1, it.options, it.queue,
                );
                native::rd_kafka_AlterConsumerGroupOffsets_destroy(new);
            };
            client.ask(send, |event| {
                client.commits_in(only(|count| {
                    native::rd_kafka_AlterConsumerGroupOffsets_result_groups(event, count)
                })?)
            })
        };
        self.patiently("set the offsets of", group, ask).map(drop)
    }

    /// It never joins. A client with no group id crashes when it asks for offsets and is told that
    /// the coordinator has moved.
    fn connect(&self, group: &str) -> Result<Cluster> {
        let mut settings = self.settings.clone();
        settings.force("group.id", group);
        Cluster::new(settings)
    }

    /// librdkafka remembers a group's coordinator. If that broker dies, every later request waits
    /// for it to come back, so only a new client finds the next one.
    fn patiently<T>(
        &self,
        verb: &str,
        group: &str,
        ask: impl Fn(&Cluster) -> Result<T>,
    ) -> Result<T> {
        patiently(|| {
            let mut clients = self.by_group.borrow_mut();
            let client = clients
                .remove(group)
                .map_or_else(|| self.connect(group), Ok)?;
            let answer = ask(&client);
            let failure = answer
                .as_ref()
                .err()
                .and_then(|it| it.downcast_ref::<Failure>());
            if failure.is_some_and(|it| it.code == Code::OperationTimedOut) {
                let stale = client.consumer;
                // Closing it may take for ever.
                std::thread::spawn(move || drop(ManuallyDrop::into_inner(stale)));
            } else {
                clients.insert(group.to_owned(), client);
            }
            answer
        })
        .with_context(|| format!("cannot {verb} the group {}", shown(group.as_bytes())))
    }
}

impl Cluster {
    /// # Safety
    ///
    /// `result` must be alive.
    unsafe fn commits_in(&self, result: *const native::rd_kafka_group_result_t) -> Result<Commits> {
        let mut commits = Commits::default();
        // SAFETY: the result owns the list, which owns as many entries as it counts, and they own
        // their names and metadata.
        unsafe {
            self.unless_error(native::rd_kafka_group_result_error(result))?;
            let list = native::rd_kafka_group_result_partitions(result).as_ref();
            let list = list.filter(|it| it.cnt > 0);
            for entry in list.map_or(&[][..], |it| {
                slice::from_raw_parts(it.elems, it.cnt as usize)
            }) {
                self.unless_refused(entry.err, ptr::null())?;
                let metadata = bytes(entry.metadata, entry.metadata_size).unwrap_or_default();
                let topic = commits.0.entry(text(entry.topic).unwrap_or_default());
                topic
                    .or_default()
                    .extend((entry.offset >= 0).then(|| Commit {
                        partition: entry.partition as usize,
                        offset: entry.offset,
                        metadata: metadata.to_vec(),
                    }));
            }
        }
        for topic in commits.0.values_mut() {
            topic.sort_by_key(|commit| commit.partition);
        }
        Ok(commits)
    }
}

/// Some brokers call an unknown group an error, and others call it empty.
fn or_empty<T: Default>(answer: Result<T>) -> Result<T> {
    answer.or_else(|error| match error.downcast_ref::<Failure>() {
        Some(failure) if failure.code == Code::GroupIdNotFound => Ok(T::default()),
        _ => Err(error),
    })
}
