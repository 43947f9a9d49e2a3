//! Clusters, a group and its members, in virtual time. The members drive the scheduler through the same
//! protocol as the real drivers, and a checker watches every handler and commit.

pub mod checker;
pub mod flaws;
mod group;
pub mod kafka;
mod member;
mod reader;
pub mod workers;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use kpart::order::{
    Client, Error, Event, Hook, Job, Notice, Options, Outcome, Role, Scheduler, Stats,
};
use rand::SeedableRng;

use self::checker::{Checker, Verdict};
use self::flaws::Flaw;
use self::group::Group;
use self::kafka::{Cluster, Fact, Log, Placement, TOPIC, Written, place};
use self::member::Member;
use self::workers::Grouping;

pub const START: i64 = 1_700_000_000_000;
pub const MEMBER: Client = Client {
    role: Role::Group,
    cluster: 0,
};

pub type Random = rand_chacha::ChaCha8Rng;
pub type Settings<'a> = &'a [(&'a str, &'a str)];
/// A simulated handler. It is called each millisecond, and gives `None` while it still runs.
pub type Handler = Box<dyn FnMut(Call) -> Option<Outcome<'static>>>;

/// Which real client a member imitates. They differ in what they report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flavour {
    Python,
    /// Its errors name no partition.
    Go,
    /// It has no topic ids.
    Node,
    /// It has neither topic ids nor leader epochs.
    OldLibrdkafka,
}

pub const FLAVOURS: [Flavour; 4] = [
    Flavour::Python,
    Flavour::Go,
    Flavour::Node,
    Flavour::OldLibrdkafka,
];

/// A handler's call, `age` milliseconds after it began.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub record: Written,
    pub job: Job,
    pub age: i64,
    pub now: i64,
}

/// All that is outside the members.
pub struct Outside {
    pub now: i64,
    pub random: Random,
    pub clusters: Vec<Cluster>,
    pub group: Group,
    pub handler: Handler,
    pub checker: Checker,
    pub flaw: Option<Flaw>,
    /// The calls that succeeded, in order.
    pub handled: Vec<Call>,
    /// When each call began, and how many records it had.
    pub calls: Vec<(i64, usize)>,
    /// A handler that does not end at once frees its worker.
    pub returns_futures: bool,
    pub hooks: Vec<(Hook, BTreeSet<usize>)>,
    pub hook_ms: i64,
    /// The least time that a request takes.
    pub latency_ms: i64,
    pub notices: Vec<Notice>,
    /// The last time that something happened which may delay any partition.
    pub disturbed_at: i64,
    max_buffered: usize,
    batch: usize,
}

pub struct World {
    outside: Outside,
    pub members: Vec<Member>,
    pub options: Options,
    pub config: Vec<(String, String)>,
    pub flavour: Flavour,
    pub grouping: Grouping,
    numbers: BTreeMap<(usize, Option<u32>), i64>,
}

pub fn options(settings: Settings<'_>) -> Options {
    let mut options = Options::default();
    let driver = [("has_dead_letter", "true"), ("can_cancel", "true")];
    for (name, value) in driver.iter().chain(settings) {
        options.set(name, value).unwrap();
    }
    options
}

pub fn config(settings: Settings<'_>) -> Vec<(String, String)> {
    let all = [("group.id", "g"), ("bootstrap.servers", "b")]
        .iter()
        .chain(settings);
    all.map(|(name, value)| (name.to_string(), value.to_string()))
        .collect()
}

/// A handler that takes so many milliseconds and succeeds.
pub fn taking(millis: i64) -> Handler {
    Box::new(move |call| (call.age >= millis).then_some(Outcome::Done))
}

/// A quick handler that fails on some keys.
pub fn failing_on(fails: impl Fn(u32) -> bool + 'static) -> Handler {
    Box::new(move |call| match call.record.fact.key.is_none_or(&fails) {
        true => Some(Outcome::Failed("no")),
        false => Some(Outcome::Done),
    })
}

/// A quick handler that never returns from some keys.
pub fn stuck_on(sticks: impl Fn(u32) -> bool + 'static) -> Handler {
    Box::new(move |call| (!call.record.fact.key.is_some_and(&sticks)).then_some(Outcome::Done))
}

impl Outside {
    pub fn trace(&self, what: impl std::fmt::Debug) {
        static ON: LazyLock<bool> = LazyLock::new(|| std::env::var_os("KPART_TRACE").is_some());
        if *ON {
            println!("{} {what:?}", self.now - START);
        }
    }

    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }
}

impl std::ops::Deref for World {
    type Target = Outside;

    fn deref(&self) -> &Outside {
        &self.outside
    }
}

impl std::ops::DerefMut for World {
    fn deref_mut(&mut self) -> &mut Outside {
        &mut self.outside
    }
}

impl World {
    /// A new group starts at the beginning. The option `clusters` says how many there are.
    pub fn new(partitions: usize, settings: Settings<'_>) -> Self {
        let options = options(settings);
        let number = |name| options.get(name).unwrap().parse().unwrap();
        Self {
            outside: Outside {
                now: START,
                random: Random::seed_from_u64(0),
                clusters: (0..number("clusters"))
                    .map(|_| Cluster::new(partitions))
                    .collect(),
                group: Group::default(),
                handler: taking(0),
                checker: Checker::default(),
                flaw: None,
                handled: Vec::new(),
                calls: Vec::new(),
                returns_futures: false,
                hooks: Vec::new(),
                hook_ms: 5,
                latency_ms: 1,
                notices: Vec::new(),
                disturbed_at: START,
                max_buffered: number("max_buffered"),
                batch: number("batch"),
            },
            members: Vec::new(),
            options,
            config: config(&[("auto.offset.reset", "earliest")]),
            flavour: Flavour::Python,
            grouping: Grouping::Key,
            numbers: BTreeMap::new(),
        }
    }

    /// A partition of the home cluster.
    pub fn log(&mut self, partition: usize) -> &mut Log {
        &mut self.clusters[0].logs[partition]
    }

    /// A key's next record, stamped now and not yet written.
    pub fn record(&mut self, partition: usize, key: Option<u32>) -> Written {
        let number = self.numbers.entry((partition, key)).or_insert(0);
        *number += 1;
        Written {
            fact: Fact {
                partition,
                key,
                number: *number,
            },
            partition,
            offset: 0,
            leader_epoch: 0,
            written_at: self.outside.now,
            stamp: self.outside.now,
            sequence: *number,
            value: Some(*number as u64),
            size: 10,
            wild: false,
        }
    }

    /// Writes a record of each key to the home cluster.
    pub fn write(&mut self, partition: usize, keys: impl IntoIterator<Item = u32>) {
        for key in keys {
            let record = self.record(partition, Some(key));
            self.log(partition).append(record, 0);
        }
    }

    /// A key's next record, where `now` places it. Its first ones lie where `first` does.
    pub fn placed(&mut self, key: u32, first: Placement, now: Placement) -> Written {
        Written {
            partition: place(key, now),
            ..self.record(place(key, first), Some(key))
        }
    }

    /// Writes a record of each key, as `placed` places it.
    pub fn write_placed(
        &mut self,
        keys: impl IntoIterator<Item = u32>,
        first: Placement,
        now: Placement,
    ) {
        for key in keys {
            let record = self.placed(key, first, now);
            self.log(record.partition).append(record, 0);
        }
    }

    pub fn grow(&mut self, count: usize) {
        self.clusters[0].logs.resize_with(count, Log::default);
    }

    /// Starts a member, which the methods below then concern.
    pub fn start(&mut self) {
        let configs = vec![self.config.clone(); self.clusters.len()];
        let mut options = self.options.clone();
        let named = match self.has(Flaw::KeepsItsKeyName) {
            true => Grouping::Header(0),
            false => self.grouping,
        };
        for (name, value) in named.settings() {
            options.set(name, &value).unwrap();
        }
        let scheduler = Scheduler::new(options, &[TOPIC.to_owned()], configs).unwrap();
        (self.members).push(Member::new(
            self.members.len(),
            scheduler,
            self.flavour,
            self.grouping,
        ));
    }

    pub fn member(&mut self) -> &mut Member {
        self.members.last_mut().unwrap()
    }

    pub fn stats(&self) -> Stats {
        self.members.last().unwrap().scheduler.stats(self.now)
    }

    pub fn report(&mut self, client: Client, event: Event) {
        let now = self.now;
        self.member().scheduler.handle(client, event, now);
    }

    pub fn crash(&mut self, member: usize) {
        self.members[member].ended = Some(Ok(()));
        self.group.remove(member);
    }

    /// The group takes a member's partitions without asking. It hears at once, since nothing can keep
    /// the order between two owners.
    pub fn expel(&mut self, member: usize) {
        if self.group.members.contains(&member) {
            let lost = self.outside.group.remove(member);
            self.members[member].lose(&lost, self.outside.now);
            self.group.members.push(member);
        }
    }

    #[track_caller]
    pub fn stop(&mut self) -> Result<(), Error> {
        let now = self.now;
        self.member().stop(now);
        self.end()
    }

    /// Runs until the member has ended.
    #[track_caller]
    pub fn end(&mut self) -> Result<(), Error> {
        self.until(400_000, |world| {
            world.members.last().unwrap().ended.is_some()
        });
        self.member().ended.clone().unwrap()
    }

    pub fn step(&mut self) -> Verdict {
        let outside = &mut self.outside;
        outside.now += 1;
        let partitions = outside.clusters[0]
            .logs
            .len()
            .saturating_sub(outside.group.hidden);
        (outside.group.owners).resize(partitions.max(outside.group.owners.len()), None);
        (self.members.iter_mut()).try_for_each(|member| member.step(outside))
    }

    #[track_caller]
    pub fn run(&mut self, millis: i64) {
        for _ in 0..millis {
            self.step().unwrap();
        }
    }

    /// Fails unless the condition comes true within `millis`.
    #[track_caller]
    pub fn until(&mut self, millis: i64, condition: impl Fn(&Self) -> bool) {
        let deadline = self.now + millis;
        while !condition(self) {
            let told = &self.notices[self.notices.len().saturating_sub(5)..];
            assert!(
                self.now < deadline,
                "not within {millis} ms: {:?}\n{told:?}",
                self.stats()
            );
            self.step().unwrap();
        }
    }

    /// Fails unless every record in these partitions is handled within `millis`.
    #[track_caller]
    pub fn finish(&mut self, millis: i64, partitions: std::ops::Range<usize>) {
        let logs = self
            .clusters
            .iter()
            .flat_map(|cluster| &cluster.logs[partitions.clone()]);
        let left: Vec<Fact> = logs
            .flat_map(|log| &log.records)
            .map(|record| record.fact)
            .rev()
            .collect();
        let left = std::cell::RefCell::new(left);
        self.until(millis, |world| {
            while left
                .borrow_mut()
                .pop_if(|fact| world.checker.is_done(fact))
                .is_some()
            {}
            left.borrow().is_empty()
        });
    }

    /// The notices with this code.
    pub fn told(&self, code: &str) -> Vec<&Notice> {
        self.notices
            .iter()
            .filter(|notice| notice.kind.code() == code)
            .collect()
    }

    pub fn committed(&self, partition: usize) -> i64 {
        self.clusters[0].logs[partition].committed_offset()
    }
}
