//! A producer's records in, and their partitions and the binding's next step out.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::protocol::{Admission, Answer, Lease, Options, Record, Setup, Step, code};
use super::settings::{self, Limits};
use super::topic::{Choice, Held, Policy, Topic};
use crate::hash::Digest;
use crate::{Error, PartitionCount, Rule, UNKEYED};

#[derive(Debug)]
pub struct Router {
    rule: Rule,
    /// What the client does with a record that has no partition.
    mode: Rule,
    /// Whether `mode` is certain, which it is only in a client that the binding builds.
    knows_mode: bool,
    setup: Setup,
    policy: Policy,
    topics: BTreeMap<String, Topic>,
    /// The topics that have held records or requests.
    waited_for: BTreeSet<String>,
    held_records: u64,
    held_bytes: u64,
    notices: VecDeque<Step>,
    /// The topic of the last `Ask` or `Send`, and whether the lookup client was asked.
    current: (String, bool),
}

impl Router {
    /// Refuses a bad pin, and a setting that conflicts with the rule.
    pub fn new(rule: Rule, options: &Options) -> Result<Self, Error> {
        let (setup, mode) = settings::setup(rule, options)?;
        let pin = |(name, &count): (&String, &i64)| {
            Ok((name.clone(), Topic::new(Some(PartitionCount::new(count)?))))
        };
        Ok(Self {
            rule,
            mode,
            knows_mode: options.builds,
            policy: Policy {
                limits: Limits::of(&options.settings),
                refresh_ms: options.refresh_ms.max(1).into(),
                timeout_ms: options.timeout_ms.max(1).into(),
                has_lookup: setup.lookup.is_some(),
                flushes_before_asking: options.flushes_before_asking,
            },
            setup,
            topics: options.pinned.iter().map(pin).collect::<Result<_, _>>()?,
            waited_for: BTreeSet::new(),
            held_records: 0,
            held_bytes: 0,
            notices: VecDeque::new(),
            current: Default::default(),
        })
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// The count in use.
    pub fn count(&self, topic: &str) -> Option<PartitionCount> {
        self.topics.get(topic)?.count()
    }

    pub fn lease(&self, topic: &str, now: i64) -> Option<Lease> {
        self.topics.get(topic)?.lease(&self.policy, now)
    }

    /// The partition to send a record with, -1 included. After `None`, call [`admit`](Self::admit).
    #[inline]
    pub fn route(&mut self, record: Record<'_>, now: i64) -> Option<i32> {
        let Some(topic) = self.topics.get_mut(record.topic) else {
            let choice = choose(self.rule, self.mode, self.knows_mode, record);
            return choice.is_none().then_some(record.partition);
        };
        if !topic.held.is_empty() {
            return None;
        }
        let trusts_mode = self.knows_mode && !topic.is_pinned();
        match choose(self.rule, self.mode, trusts_mode, record) {
            None => Some(record.partition),
            Some(_) if topic.note_send(&self.policy, now) => None,
            Some(choice) => topic.place(choice),
        }
    }

    /// Takes a record that [`route`](Self::route) did not place. A step may be due afterwards.
    pub fn admit(&mut self, record: Record<'_>, ticket: u64, bytes: u64, now: i64) -> Admission {
        let (policy, name) = (self.policy, record.topic);
        let topic = known(&mut self.topics, name);
        let trusts_mode = self.knows_mode && !topic.is_pinned();
        let choice = choose(self.rule, self.mode, trusts_mode, record);
        let choice = choice.unwrap_or(Choice::Settled(record.partition));
        topic.note_send(&policy, now);
        // Even a record that needs no count stays behind those that wait, or it would overtake them.
        if topic.held.is_empty()
            && let Some(partition) = topic.place(choice)
        {
            return Admission::Send { partition };
        }
        let limits = policy.limits;
        let refuse = |code, text| Admission::Refuse { code, text };
        if bytes > limits.record_bytes {
            return refuse(code::MESSAGE_TOO_LARGE, "Message size too large");
        }
        if self.held_records >= limits.records || self.held_bytes + bytes > limits.bytes {
            return refuse(code::QUEUE_FULL, "Queue full");
        }
        topic.held.push_back(Held {
            ticket,
            choice,
            bytes,
            since: now,
        });
        self.held_records += 1;
        self.held_bytes += bytes;
        self.waited_for.insert(name.to_owned());
        Admission::Hold
    }

    /// Notes a send that the client places by itself, and says whether a step is due.
    #[inline]
    pub fn watch(&mut self, topic: &str, now: i64) -> bool {
        known(&mut self.topics, topic).note_send(&self.policy, now)
    }

    /// Takes the client's refusal of a record. Returns true if the binding should route it again, which
    /// will hold it until the count is refreshed.
    pub fn refused(&mut self, record: Record<'_>, code: i32) -> bool {
        let choice = choose(self.rule, self.mode, self.knows_mode, record);
        let topic = self.topics.get_mut(record.topic);
        choice
            .zip(topic)
            .is_some_and(|(choice, topic)| blame_count(topic, choice, code))
    }

    /// Asks for a topic's count, which comes as a step. From then on it is kept fresh.
    pub fn request(&mut self, topic: &str, ticket: u64, now: i64) {
        known(&mut self.topics, topic)
            .requests
            .push_back((ticket, now));
        self.waited_for.insert(topic.to_owned());
    }

    /// Forgets every held record.
    pub fn purge(&mut self) {
        self.topics.values_mut().for_each(|it| it.held.clear());
        (self.held_records, self.held_bytes) = (0, 0);
    }

    pub fn next(&mut self, now: i64) -> Step {
        let notice = self.notices.pop_front();
        let step = notice.or_else(|| self.serve_waiting(now));
        step.unwrap_or_else(|| self.ask_or_wait(now))
    }

    /// Answers the last [`Step::Ask`].
    pub fn answer(&mut self, answer: Answer, now: i64) {
        let (name, lookup) = &self.current;
        if let Some(topic) = self.topics.get_mut(name) {
            self.notices
                .extend(topic.hear(name, *lookup, answer, &self.policy, now));
        }
    }

    /// Answers the last [`Step::Send`] with the client's code, and says whether the record is still held.
    pub fn handed(&mut self, code: i32, now: i64) -> bool {
        let topic = known(&mut self.topics, &self.current.0);
        let Some(&first) = topic.held.front() else {
            return false;
        };
        let is_held = code == code::QUEUE_FULL || blame_count(topic, first.choice, code);
        if is_held {
            topic.pause(now);
        } else {
            topic.held.pop_front();
            self.forget(&[first]);
        }
        is_held
    }

    fn serve_waiting(&mut self, now: i64) -> Option<Step> {
        let topics = &mut self.topics;
        self.waited_for.retain(|it| topics[it].is_waited_for());
        for name in &self.waited_for {
            let topic = known(topics, name);
            if let Some((ticket, partition)) = topic.releasable(now) {
                self.current.0.clone_from(name);
                return Some(Step::Send { ticket, partition });
            }
            if let Some(step) = topic.answer_request(name, &self.policy, now) {
                return Some(step);
            }
            if let Some((expired, step)) = topic.expire(name, &self.policy, now) {
                self.forget(&expired);
                return Some(step);
            }
        }
        None
    }

    fn ask_or_wait(&mut self, now: i64) -> Step {
        let policy = &self.policy;
        let questions = || {
            let topics = self.topics.iter();
            topics.filter_map(|(name, topic)| Some((topic.question(policy, now)?, name, topic)))
        };
        let due = questions().filter(|it| it.0.at <= now);
        if let Some((question, name, topic)) = due.min_by_key(|it| (!it.0.is_urgent, it.0.at)) {
            self.current = (name.clone(), question.lookup);
            return Step::Ask {
                topic: name.clone(),
                lookup: question.lookup,
                timeout_ms: topic.timeout_ms(policy, now) as u32,
            };
        }
        let waited_for = self.waited_for.iter().map(|name| &self.topics[name]);
        let deadlines = waited_for.filter_map(|topic| topic.next_deadline(policy, now));
        let times = questions().map(|it| it.0.at).chain(deadlines);
        let ms = times.map(|at| at - now).fold(policy.refresh_ms, i64::min);
        Step::Wait { ms: ms as u32 }
    }

    fn forget(&mut self, records: &[Held]) {
        self.held_records -= records.len() as u64;
        self.held_bytes -= records.iter().map(|it| it.bytes).sum::<u64>();
    }
}

/// Unlike `entry`, it copies the name only for a new topic.
#[inline]
fn known<'a>(topics: &'a mut BTreeMap<String, Topic>, name: &str) -> &'a mut Topic {
    if !topics.contains_key(name) {
        topics.insert(name.to_owned(), Topic::new(None));
    }
    topics.get_mut(name).expect("it is there now")
}

/// `None` for a record that goes to the client as it came.
#[inline]
fn choose(rule: Rule, mode: Rule, trusts_mode: bool, record: Record<'_>) -> Option<Choice> {
    if record.partition != UNKEYED {
        return None;
    }
    let by_client = mode.hashed(record.key).map(|(scheme, _)| scheme);
    let Some((scheme, key)) = rule.hashed(record.key) else {
        return (by_client.is_some() && record.key.is_some()).then_some(Choice::Dealt);
    };
    if trusts_mode && by_client == Some(scheme) {
        return Some(Choice::Settled(UNKEYED));
    }
    Some(match scheme.hash(key) {
        // CRC-32's empty key, which librdkafka would spread, is in partition 0 at any count.
        Digest::Word(0) => Choice::Settled(0),
        digest => Choice::Hashed(scheme.reduction(), digest),
    })
}

/// Whether the client's refusal says that it has fewer partitions than the count that placed the record.
fn blame_count(topic: &mut Topic, choice: Choice, code: i32) -> bool {
    let used_count = !matches!(choice, Choice::Settled(_)) && !topic.is_pinned();
    let is_blamed = code == code::UNKNOWN_PARTITION && used_count;
    if is_blamed {
        topic.contradict();
    }
    is_blamed
}
