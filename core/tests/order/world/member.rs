//! A driver, as thin as the real ones: a loop for each client, and workers.

use std::collections::BTreeMap;

use kpart::order::{Client, Error, Event, PartitionOffset, Record, Request, Role, Scheduler};
use rand::Rng;

use super::checker::{Verdict, Violation};
use super::flaws::Flaw;
use super::kafka::{TOPIC, Written, error, key_bytes};
use super::reader::{Item, Reader};
use super::workers::{Grouping, Workers};
use super::{Flavour, MEMBER, Outside};

const TIMEOUT_MS: i64 = 5000;

/// One client's loop.
#[derive(Default)]
struct Loop {
    /// It asks for requests again then.
    wake_at: i64,
    /// The room of the poll that it waits in.
    room: usize,
    reader: Option<Reader>,
    /// Requests on their way, each with when it is answered.
    sent: Vec<(i64, Request)>,
    closed: bool,
}

pub struct Member {
    number: usize,
    pub scheduler: Scheduler,
    flavour: Flavour,
    loops: BTreeMap<Client, Loop>,
    pub workers: Workers,
    /// The hooks that run, each with when it ends.
    hooks: Vec<(i64, u64)>,
    revoking: Option<Vec<usize>>,
    pub is_leaving: bool,
    pub frozen_until: i64,
    pub ended: Option<Result<(), Error>>,
    pub most_prefetched: usize,
}

fn named(partitions: &[usize]) -> Vec<PartitionOffset> {
    let each = |&partition: &usize| PartitionOffset::new(TOPIC, partition as i32, -1);
    partitions.iter().map(each).collect()
}

impl Member {
    pub fn new(number: usize, scheduler: Scheduler, flavour: Flavour, grouping: Grouping) -> Self {
        let clients = scheduler.clients().into_iter();
        Self {
            number,
            loops: clients.map(|client| (client, Loop::default())).collect(),
            scheduler,
            flavour,
            workers: Workers::new(grouping),
            hooks: Vec::new(),
            revoking: None,
            is_leaving: false,
            frozen_until: 0,
            ended: None,
            most_prefetched: 0,
        }
    }

    pub fn stop(&mut self, now: i64) {
        self.is_leaving = true;
        self.scheduler.handle(Client::APP, Event::Stop, now);
    }

    pub fn lose(&mut self, partitions: &[usize], now: i64) {
        let partitions = named(partitions);
        self.scheduler
            .handle(MEMBER, Event::Lost { partitions }, now);
    }

    pub fn step(&mut self, outside: &mut Outside) -> Verdict {
        if self.ended.is_some() {
            return Ok(());
        }
        if outside.now < self.frozen_until {
            for (client, state) in &mut self.loops {
                if let Some(reader) = &mut state.reader {
                    reader.await_answer(&outside.clusters[client.cluster as usize], outside.now);
                }
            }
            return Ok(());
        }
        let mut loops = std::mem::take(&mut self.loops);
        for (&client, state) in loops.iter_mut().filter(|(_, state)| !state.closed) {
            self.turn(client, state, outside)?;
        }
        self.loops = loops;
        self.serve(Client::APP, &mut Loop::default(), outside);
        for (_, id) in self.hooks.extract_if(.., |(end, _)| *end <= outside.now) {
            let (partitions, error) = (Vec::new(), None);
            (self.scheduler).handle(
                Client::APP,
                Event::Answered {
                    id,
                    partitions,
                    error,
                },
                outside.now,
            );
        }
        self.workers.work(&mut self.scheduler, outside)?;
        match self.payloads() {
            count if count > outside.max_buffered => {
                Err(Violation::Memory(format!("{count} payloads")))
            }
            _ => Ok(()),
        }
    }

    fn turn(&mut self, client: Client, state: &mut Loop, outside: &mut Outside) -> Verdict {
        let now = outside.now;
        while let Some(due) = state.sent.iter().position(|(at, _)| *at <= now) {
            self.deliver(client, state.sent.remove(due).1, outside)?;
            state.wake_at = if client.role == Role::Group {
                now
            } else {
                state.wake_at
            };
        }
        if let Some(reader) = &mut state.reader {
            let cluster = &outside.clusters[client.cluster as usize];
            let stalls = outside.has(Flaw::WaitsForEveryPartition)
                && cluster.logs.iter().any(|log| log.dead);
            if !stalls {
                reader.fetch(cluster, now);
            }
            self.most_prefetched = self.most_prefetched.max(reader.queue.len());
        }
        let is_blocked = |state: &Loop| client.role == Role::Group && !state.sent.is_empty();
        if now >= state.wake_at && !is_blocked(state) {
            self.serve(client, state, outside);
            let poll = self.scheduler.next_poll(client, now);
            (state.room, state.wake_at) = (poll.room, now + i64::from(poll.wait_ms));
        }
        if state.room > 0 && !state.closed && !is_blocked(state) {
            let had_news = match &mut state.reader {
                Some(reader) => self.poll(client, reader, state.room, outside),
                None => client == MEMBER && self.rebalance(client, outside),
            };
            state.wake_at = if had_news { now } else { state.wake_at };
        }
        Ok(())
    }

    fn serve(&mut self, client: Client, state: &mut Loop, outside: &mut Outside) {
        let now = outside.now;
        while let Some(mut request) = self.scheduler.next_request(client, now) {
            (outside.flaw).inspect(|flaw| flaw.bend_request(&mut request, client, &self.scheduler));
            outside.trace((self.number, client, &request));
            match request {
                Request::Connect { settings }
                    if matches!(client.role, Role::Reader | Role::Rereader) =>
                {
                    state.reader = Some(Reader::new(&settings, self.flavour == Flavour::Node));
                }
                Request::Connect { .. } | Request::Cancel { .. } => {}
                Request::Subscribe { .. } => outside.group.members.push(self.number),
                Request::Read { stop, start } => state.reader.as_mut().unwrap().read(&stop, &start),
                Request::LetGo => {
                    for partition in self.revoking.take().unwrap() {
                        outside.group.owners[partition].take_if(|owner| *owner == self.number);
                    }
                }
                Request::Release { records } => {
                    for id in records {
                        self.workers.release(id);
                    }
                }
                Request::Notify { notice } => {
                    if notice.kind.code() == "offset_reset" {
                        self.begin_again(notice.partition.unwrap() as usize, outside);
                    }
                    outside.checker.note(notice.kind.code(), true);
                    outside.notices.push(notice);
                }
                Request::TimeOut { job } => self.workers.cancel(job),
                Request::CallHook {
                    id,
                    hook,
                    partitions,
                } => {
                    let numbers = partitions
                        .iter()
                        .map(|each| each.partition as usize)
                        .collect();
                    self.workers.hear(hook, &numbers);
                    outside.hooks.push((hook, numbers));
                    self.hooks.push((now + outside.hook_ms, id));
                }
                Request::Close => state.closed = true,
                Request::Stopped { error, .. } => {
                    outside.group.remove(self.number);
                    self.ended = Some(error.map_or(Ok(()), Err));
                }
                request => {
                    let ignored = outside.clusters[client.cluster as usize].ignores(&request);
                    let delay = if ignored {
                        TIMEOUT_MS
                    } else {
                        outside.latency_ms + outside.random.random_range(0..4)
                    };
                    state.sent.push((now + delay, request));
                    if client.role == Role::Group {
                        return;
                    }
                }
            }
        }
    }

    fn deliver(&mut self, client: Client, request: Request, outside: &mut Outside) -> Verdict {
        let number = client.cluster as usize;
        let may_commit =
            |each: i32| number > 0 || outside.group.owners[each as usize] == Some(self.number);
        if let Request::Commit { partitions, .. } = &request {
            for each in partitions {
                let logs = outside
                    .clusters
                    .iter()
                    .map(|cluster| cluster.logs.get(each.partition as usize));
                if let Some(logs) = logs
                    .collect::<Option<Vec<_>>>()
                    .filter(|_| may_commit(each.partition))
                {
                    outside.checker.commit(&logs, number, each.offset)?;
                }
            }
        }
        let mut answer = outside.clusters[number].answer(request, may_commit);
        (outside.flaw).inspect(|flaw| flaw.bend_answer(&mut answer));
        if let Event::Described { topic_id, .. } = &mut answer {
            topic_id.take_if(|_| matches!(self.flavour, Flavour::Node | Flavour::OldLibrdkafka));
        }
        outside.trace((self.number, client, &answer));
        self.scheduler.handle(client, answer, outside.now);
        Ok(())
    }

    fn rebalance(&mut self, client: Client, outside: &mut Outside) -> bool {
        let group = &mut outside.group;
        if self.revoking.is_some() || outside.clusters[0].down {
            return false;
        }
        let event = if let revoked @ [_, ..] = &group.to_revoke(self.number)[..] {
            self.revoking = Some(revoked.to_vec());
            outside.checker.note("revoke", true);
            let partitions = named(revoked);
            Event::Revoked { partitions }
        } else if let assigned @ [_, ..] = &group.assign(self.number)[..] {
            (assigned.iter()).for_each(|&partition| self.begin_again(partition, outside));
            let partitions = named(assigned);
            Event::Assigned { partitions }
        } else {
            return false;
        };
        outside.disturbed_at = outside.disturbed_at.max(outside.now);
        outside.trace((self.number, client, &event));
        self.scheduler.handle(client, event, outside.now);
        true
    }

    fn begin_again(&mut self, partition: usize, outside: &mut Outside) {
        self.workers
            .assignments
            .insert(partition, outside.random.random());
    }

    fn poll(
        &mut self,
        client: Client,
        reader: &mut Reader,
        room: usize,
        outside: &Outside,
    ) -> bool {
        let (now, count) = (outside.now, room.min(reader.queue.len()));
        for (partition, item) in reader.queue.drain(..count) {
            let event = match item {
                Item::Record(record) => {
                    self.push(client, record, outside);
                    continue;
                }
                Item::End(offset) => Event::Reached {
                    topic: TOPIC.to_owned(),
                    partition,
                    offset,
                    at_end: true,
                },
                Item::Error(code) => Event::Error {
                    error: error(code),
                    partition: (self.flavour != Flavour::Go)
                        .then(|| PartitionOffset::new(TOPIC, partition, -1)),
                },
            };
            outside.trace((self.number, client, &event));
            self.scheduler.handle(client, event, now);
        }
        count > 0
    }

    fn push(&mut self, client: Client, written: Written, outside: &Outside) {
        let key = written.fact.key.filter(|_| !outside.has(Flaw::IgnoresKeys));
        let (key, by_sequence) = (key.map(key_bytes), self.scheduler.options().needs_digests());
        let ordering_key = self.workers.grouping.of(written.fact.key).map(key_bytes);
        let has_epochs = self.flavour != Flavour::OldLibrdkafka;
        let record = Record {
            offset: written.offset,
            key: key.as_deref(),
            ordering_key: ordering_key.as_deref(),
            size: written.size,
            timestamp: written.stamp,
            leader_epoch: if has_epochs { written.leader_epoch } else { -1 },
            order: if by_sequence {
                written.sequence
            } else {
                written.stamp
            },
            digest: written.value,
        };
        let partition = written.partition as i32;
        outside.trace((self.number, client, written));
        if let Some(id) =
            (self.scheduler.intake(client, TOPIC, partition, outside.now)).push(&record)
        {
            assert!(self.workers.payloads.insert(id, written).is_none());
        }
    }

    pub fn payloads(&self) -> usize {
        self.workers.payloads.len()
    }
}
