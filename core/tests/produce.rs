//! The producer adapters' rules, in virtual time. tests/live runs them on real clients.
//!
//! Java puts the key `42` in partition 4 of 12, and 1 of 3.

use kpart::produce::{Admission, Answer, Options, Record, Router, Step, code};
use kpart::{PartitionCount, Rule};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const REFRESH: i64 = 30_000;
const TRANSPORT: i32 = -195;
const KEYED: Record = record(Some(b"42"));

const fn record(key: Option<&[u8]>) -> Record<'_> {
    Record {
        topic: "orders",
        key,
        partition: -1,
    }
}

fn options(builds: bool, settings: &[(&str, &str)]) -> Options {
    let settings = settings.iter().map(|it| (it.0.into(), it.1.into()));
    Options {
        settings: settings.collect(),
        builds,
        pinned: Default::default(),
        refresh_ms: REFRESH as u32,
        timeout_ms: 10_000,
        flushes_before_asking: false,
    }
}

fn router(scheme: &str, builds: bool, settings: &[(&str, &str)]) -> Router {
    Router::new(Rule::from_name(scheme).unwrap(), &options(builds, settings)).unwrap()
}

fn has(partitions: i64, id: Option<&str>) -> Answer {
    Answer {
        partitions,
        id: id.map(Into::into),
        ..Default::default()
    }
}

fn failed(code: i32) -> Answer {
    Answer {
        code,
        text: "down".into(),
        ..Default::default()
    }
}

/// A binding, whose cluster gives one answer until it is changed. Only its lookup client shows ids.
struct Binding {
    router: Router,
    now: i64,
    tickets: u64,
    sent: Vec<(u64, i32)>,
    failed: Vec<(u64, i32)>,
    resizes: Vec<(i32, i32)>,
    producer_asked: u32,
}

impl Binding {
    fn new(settings: &[(&str, &str)]) -> Self {
        Self {
            router: router("murmur2", false, settings),
            now: 0,
            tickets: 0,
            sent: Vec::new(),
            failed: Vec::new(),
            resizes: Vec::new(),
            producer_asked: 0,
        }
    }

    fn at_twelve(id: Option<&str>) -> Self {
        let mut binding = Self::new(&[]);
        binding.send(KEYED);
        binding.run(REFRESH + 1, &has(12, id));
        assert_eq!(std::mem::take(&mut binding.sent), [(1, 4)]);
        binding
    }

    fn send(&mut self, record: Record<'_>) {
        self.tickets += 1;
        let admission = match self.router.route(record, self.now) {
            Some(partition) => Admission::Send { partition },
            None => self.router.admit(record, self.tickets, 10, self.now),
        };
        match admission {
            Admission::Send { partition } => self.sent.push((self.tickets, partition)),
            Admission::Refuse { code, .. } => self.failed.push((self.tickets, code)),
            Admission::Hold => {}
        }
    }

    fn run(&mut self, ms: i64, cluster: &Answer) {
        let end = self.now + ms;
        while self.now < end {
            match self.router.next(self.now) {
                Step::Wait { ms } => {
                    assert!(ms > 0, "a binding would spin");
                    self.now = end.min(self.now + i64::from(ms));
                }
                Step::Ask { lookup, .. } => {
                    self.producer_asked += u32::from(!lookup);
                    let mut answer = cluster.clone();
                    answer.id.take_if(|_| !lookup);
                    self.router.answer(answer, self.now);
                }
                Step::Send { ticket, partition } => {
                    assert!(!self.router.handed(code::NONE, self.now));
                    self.sent.push((ticket, partition));
                }
                Step::Fail { tickets, code, .. } => {
                    self.failed.extend(tickets.iter().map(|&it| (it, code)));
                }
                Step::NoCount { ticket, code, .. } => self.failed.push((ticket, code)),
                Step::Resized { before, after, .. } => {
                    self.resizes.push((before.get(), after.get()))
                }
                Step::Count { .. } | Step::RefreshFailed { .. } => {}
            }
        }
    }

    fn count(&self) -> Option<i32> {
        self.router.count("orders").map(PartitionCount::get)
    }
}

#[test]
fn idempotence_is_on_unless_a_setting_rules_it_out() {
    let adds_it = |settings: &[(&str, &str)]| {
        let router = router("murmur2", true, settings);
        router.setup().settings.contains_key("enable.idempotence")
    };
    assert!(adds_it(&[]) && adds_it(&[("acks", "ALL"), ("retries", "3"), ("max.in.flight", "5")]));
    for setting in [
        ("enable.idempotence", "False"),
        ("acks", "1"),
        ("topic.request.required.acks", "0"),
        ("message.send.max.retries", "0"),
        ("max.in.flight.requests.per.connection", "6"),
        ("queue.buffering.backpressure.threshold", "2"),
        ("queuing.strategy", "lifo"),
    ] {
        assert!(!adds_it(&[setting]), "{setting:?}");
    }
}

#[test]
fn librdkafkas_own_schemes_need_no_count() {
    for (scheme, mode) in [
        ("murmur2", "murmur2_random"),
        ("crc32", "consistent_random"),
        ("sarama", "fnv1a_random"),
        ("quixstreams", "murmur2"),
        ("random", "random"),
    ] {
        let mut router = router(scheme, true, &[]);
        assert_eq!(router.setup().settings["partitioner"], mode);
        assert_eq!(router.setup().exact, scheme != "crc32");
        for key in [Some(&b"42"[..]), Some(b""), None] {
            let partition = if (scheme, key) == ("crc32", Some(b"")) {
                0
            } else {
                -1
            };
            assert_eq!(
                router.admit(record(key), 0, 0, 0),
                Admission::Send { partition }
            );
        }
    }
}

#[test]
fn a_partitioner_setting_with_another_hash_is_refused() {
    let new = |scheme, mode| {
        let options = options(true, &[("partitioner", mode)]);
        Router::new(Rule::from_name(scheme).unwrap(), &options).map(drop)
    };
    assert_eq!(new("murmur2", "murmur2_random"), Ok(()));
    for (scheme, mode) in [
        ("murmur2", "consistent_random"),
        ("sha1", "random"),
        ("crc32", "java"),
    ] {
        assert_eq!(new(scheme, mode).unwrap_err().code(), "invalid_option");
    }
}

#[test]
fn keys_that_the_scheme_ignores_are_dealt_where_the_client_would_hash_them() {
    let mut binding = Binding::new(&[]);
    binding.router = router("random", false, &[]);
    (0..3).for_each(|_| binding.send(KEYED));
    binding.run(1, &has(3, None));
    let mut partitions = Vec::from_iter(binding.sent.iter().map(|it| it.1));
    partitions.sort();
    assert_eq!(partitions, [0, 1, 2]);
}

#[test]
fn records_wait_in_order_for_a_late_broker() {
    let mut binding = Binding::new(&[]);
    let chosen = Record {
        partition: 7,
        ..KEYED
    };
    for record in [record(None), KEYED, chosen, KEYED] {
        binding.send(record);
    }
    binding.run(25_000, &failed(TRANSPORT));
    assert_eq!(binding.sent, [(1, -1)]);
    binding.run(2000, &has(12, None));
    assert_eq!(binding.sent, [(1, -1), (2, 4), (3, 7), (4, 4)]);
    assert_eq!((binding.failed, binding.resizes), (vec![], vec![]));
}

#[test]
fn held_records_fail_when_the_clients_own_would() {
    for (answer, after_ms, code) in [
        (failed(TRANSPORT), 300_000, code::MESSAGE_TIMED_OUT),
        (has(0, None), 30_000, code::UNKNOWN_TOPIC_OR_PARTITION),
        (failed(29), 0, code::TOPIC_AUTHORIZATION_FAILED),
    ] {
        let mut binding = Binding::new(&[("queue.buffering.max.messages", "1")]);
        (0..2).for_each(|_| binding.send(KEYED));
        binding.run(after_ms, &answer);
        assert_eq!(binding.failed, [(2, code::QUEUE_FULL)]);
        binding.run(1, &answer);
        assert_eq!(binding.failed[1..], [(1, code)]);
        binding.send(KEYED);
        binding.run(2000, &has(12, None));
        assert_eq!(binding.sent, [(3, 4)]);
    }
}

#[test]
fn a_request_for_an_unknown_topic_fails_soon_and_leaves_nothing_to_refresh() {
    let mut binding = Binding::new(&[]);
    binding.router.request("orders", 1, 0);
    binding.run(2001, &has(0, None));
    assert_eq!(binding.failed, [(1, code::UNKNOWN_TOPIC_OR_PARTITION)]);
    binding.run(10 * REFRESH, &has(12, None));
    assert_eq!(binding.count(), None);
}

#[test]
fn a_lagging_broker_lowers_no_count() {
    let mut with_ids = Binding::at_twelve(Some("a"));
    with_ids.run(100 * REFRESH, &has(6, Some("a")));
    let mut without = Binding::at_twelve(None);
    for _ in 0..10 {
        without.run(REFRESH + 20_000, &has(6, None));
        without.run(1000, &has(12, None));
    }
    for mut binding in [with_ids, without] {
        binding.send(KEYED);
        assert_eq!((binding.sent, binding.resizes), (vec![(2, 4)], vec![]));
    }
}

#[test]
fn a_new_topic_lowers_it() {
    let mut by_id = Binding::at_twelve(Some("a"));
    by_id.run(REFRESH, &has(3, Some("b")));
    by_id.run(3 * REFRESH, &has(12, Some("a")));
    let mut by_its_absence = Binding::at_twelve(None);
    by_its_absence.run(REFRESH, &has(0, None));
    by_its_absence.run(REFRESH, &has(3, None));
    let mut by_persistence = Binding::at_twelve(None);
    by_persistence.run(REFRESH + 31_000, &has(3, None));
    for binding in [&by_its_absence, &by_persistence] {
        assert_eq!(binding.resizes, [(12, 3)]);
    }
    assert_eq!((by_id.count(), by_id.resizes), (Some(3), vec![(12, 3)]));
}

#[test]
fn a_record_that_the_client_refuses_waits_until_the_count_is_settled() {
    for (cluster, partition) in [(has(12, None), 4), (has(3, None), 1)] {
        let mut binding = Binding::at_twelve(None);
        assert!(!binding.router.refused(KEYED, code::QUEUE_FULL));
        assert!(binding.router.refused(KEYED, code::UNKNOWN_PARTITION));
        binding.send(KEYED);
        binding.run(10_000, &has(3, None));
        assert_eq!(binding.sent, []);
        binding.run(25_000, &cluster);
        assert_eq!(binding.sent, [(2, partition)]);
    }
}

#[test]
fn an_idle_producer_is_never_asked_about_a_deleted_topic() {
    for settings in [&[][..], &[("sasl.mechanism", "OAUTHBEARER")]] {
        let mut binding = Binding::new(settings);
        binding.send(KEYED);
        binding.run(1, &has(12, None));
        binding.run(100 * REFRESH, &has(0, None));
        assert_eq!(binding.producer_asked, 1);
        // The next record is placed by the count of now, and not by that of long ago.
        binding.send(KEYED);
        binding.run(2000, &has(24, None));
        let expected = Rule::from_name("murmur2").unwrap();
        let expected = expected.partition(KEYED.key, PartitionCount::new(24).unwrap());
        assert_eq!(binding.sent[1..], [(2, expected.unwrap())]);
    }
}

#[test]
fn no_record_reaches_a_flushed_producer_while_it_is_asked() {
    for (flushes_before_asking, sent_meanwhile) in [(true, vec![]), (false, vec![(2, 4), (3, 4)])] {
        let options = Options {
            flushes_before_asking,
            ..options(false, &[("sasl.mechanism", "OAUTHBEARER")])
        };
        let mut binding = Binding::new(&[]);
        binding.router = Router::new(Rule::from_name("murmur2").unwrap(), &options).unwrap();
        let flush_ms = binding.router.setup().flush_ms;
        assert_eq!(flush_ms, flushes_before_asking.then_some(1000));
        binding.send(KEYED);
        binding.run(REFRESH, &has(12, None));
        binding.sent.clear();

        binding.send(KEYED);
        let step = binding.router.next(binding.now);
        assert!(matches!(step, Step::Ask { lookup: false, .. }));
        binding.send(KEYED);
        assert_eq!(binding.sent, sent_meanwhile);
        binding.run(1, &has(12, None));
        assert_eq!(binding.sent, [(2, 4), (3, 4)]);
    }
}

#[test]
fn a_slow_answer_of_the_lookup_client_spares_the_producer_its_request() {
    let mut binding = Binding::at_twelve(None);
    binding.now += 2 * REFRESH;
    let step = binding.router.next(binding.now);
    assert!(matches!(step, Step::Ask { lookup: true, .. }));
    binding.send(KEYED);
    binding.router.answer(has(12, None), binding.now);
    binding.run(1, &has(12, None));
    assert_eq!((binding.sent, binding.producer_asked), (vec![(2, 4)], 1));
}

#[test]
fn the_last_count_stands_in_an_outage() {
    let mut binding = Binding::at_twelve(None);
    binding.run(10 * REFRESH, &failed(TRANSPORT));
    binding.send(KEYED);
    binding.run(1, &failed(TRANSPORT));
    binding.send(KEYED);
    assert_eq!(binding.sent, [(2, 4), (3, 4)]);
}

#[test]
fn the_lookup_client_has_the_users_login_and_creates_nothing() {
    let given = [
        ("sasl.username", "a"),
        ("transactional.id", "t"),
        ("go.logs.channel.enable", "1"),
    ];
    let lookup = router("murmur2", true, &given)
        .setup()
        .lookup
        .clone()
        .unwrap();
    let names = Vec::from_iter(lookup.keys());
    assert_eq!(
        names,
        ["allow.auto.create.topics", "log_level", "sasl.username"]
    );
    assert_eq!(lookup["allow.auto.create.topics"], "false");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..Default::default() })]

    #[test]
    fn whatever_brokers_say_each_record_ends_once_and_in_order(
        script in prop::collection::vec((0..4_usize, 1..40_000_i64, 0..6_usize), 1..30),
    ) {
        let answers = [
            has(6, None), has(12, None), has(6, Some("a")), has(3, Some("b")), has(0, None), failed(TRANSPORT),
        ];
        let mut binding = Binding::new(&[]);
        for (sends, ms, answer) in script {
            (0..sends).for_each(|_| binding.send(KEYED));
            binding.run(ms, &answers[answer]);
            if let Some(lease) = binding.router.lease("orders", binding.now) {
                binding.now += i64::from(lease.ms) - 1;
                let leased = Rule::from_name("murmur2").unwrap().partition(KEYED.key, lease.count);
                prop_assert_eq!(binding.router.route(KEYED, binding.now), leased);
            }
        }
        binding.run(4 * REFRESH, &has(12, None));
        prop_assert!(binding.sent.is_sorted_by_key(|it| it.0));
        let mut ended = Vec::from_iter(binding.sent.iter().chain(&binding.failed).map(|it| it.0));
        ended.sort();
        prop_assert_eq!(ended, Vec::from_iter(1..=binding.tickets));
        prop_assert!(binding.resizes.windows(2).all(|it| it[0].1 == it[1].0));
    }
}
