//! The resequencer alone.

use kpart::order::OutputKind::{self, Duplicate, Gap, InOrder, Late};
use kpart::order::{Arrival, Resequencer};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::world::{START, options};

/// A resequencer whose records have their number or stamp as their id.
struct Stream {
    resequencer: Resequencer,
    now: i64,
}

impl Stream {
    fn by(order: &str, settings: &[(&str, &str)]) -> Self {
        let options = options(&[&[("order", order)], settings].concat());
        Self {
            resequencer: Resequencer::new(options).unwrap(),
            now: START,
        }
    }

    fn push_from(&mut self, source: u32, key: &str, order: i64) -> Vec<(OutputKind, i64)> {
        let arrival = Arrival {
            id: order as u64,
            source,
            key: Some(key.as_bytes()),
            size: 1,
            timestamp: self.now,
            order,
        };
        self.resequencer.push(&arrival, self.now).unwrap();
        self.outputs()
    }

    fn push(&mut self, order: i64) -> Vec<(OutputKind, i64)> {
        self.push_from(0, "a", order)
    }

    /// Time passes, in which these sources have nothing to read.
    fn idle(&mut self, sources: &[u32], milliseconds: i64) -> Vec<(OutputKind, i64)> {
        self.now += milliseconds;
        sources
            .iter()
            .for_each(|&source| self.resequencer.idle(source, self.now));
        self.outputs()
    }

    /// A gap shows as its first number.
    fn outputs(&mut self) -> Vec<(OutputKind, i64)> {
        std::iter::from_fn(|| self.resequencer.pop(self.now))
            .map(|output| {
                (
                    output.kind,
                    if output.kind == Gap {
                        output.from
                    } else {
                        output.id as i64
                    },
                )
            })
            .collect()
    }
}

#[test]
fn numbers_in_order_are_not_held() {
    let mut stream = Stream::by("sequence", &[]);
    (1..100).for_each(|number| assert_eq!(stream.push(number), [(InOrder, number)]));
}

#[test]
fn any_shuffle_of_numbers_comes_out_in_order() {
    for seed in 0..50 {
        let mut numbers = Vec::from_iter(1..200);
        numbers.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        let mut stream = Stream::by("sequence", &[]);
        let outputs: Vec<_> = numbers
            .into_iter()
            .flat_map(|number| stream.push(number))
            .collect();
        assert_eq!(
            outputs,
            Vec::from_iter((1..200).map(|number| (InOrder, number)))
        );
    }
}

#[test]
fn a_repeated_number_is_a_duplicate_or_late() {
    for (choice, kind) in [("drop", Duplicate), ("late", Late)] {
        let mut stream = Stream::by("sequence", &[("duplicates", choice)]);
        stream.push(1);
        stream.push(3);
        assert_eq!([stream.push(1), stream.push(3)], [[(kind, 1)], [(kind, 3)]]);
        assert_eq!(stream.resequencer.stats().duplicates, 2);
    }
}

#[test]
fn a_gap_is_given_up_and_what_fills_it_afterwards_is_late() {
    let mut stream = Stream::by("sequence", &[("gap_timeout_ms", "100")]);
    stream.push(1);
    stream.push(4);
    assert_eq!(stream.idle(&[0], 99), []);
    assert_eq!(stream.idle(&[0], 1), [(Gap, 2), (InOrder, 4)]);
    assert_eq!(stream.push(3), [(Late, 3)]);
}

#[test]
fn a_key_first_seen_midway_waits_or_is_adopted() {
    let mut waiting = Stream::by("sequence", &[("gap_timeout_ms", "100")]);
    assert_eq!([waiting.push(8), waiting.push(7)], [[], []]);
    assert_eq!(waiting.idle(&[0], 100), [(InOrder, 7), (InOrder, 8)]);

    let mut adopting = Stream::by("sequence", &[("unknown_keys", "adopt")]);
    assert_eq!(
        [adopting.push(8), adopting.push(7)],
        [[(InOrder, 8)], [(Late, 7)]]
    );
}

#[test]
fn state_for_idle_keys_is_bounded() {
    let mut stream = Stream::by("sequence", &[("max_idle_keys", "100")]);
    let grown = allocation_counter::measure(|| {
        (0..50_000)
            .for_each(|key| assert_eq!(stream.push_from(0, &key.to_string(), 1), [(InOrder, 1)]));
    });
    assert!(grown.bytes_max < 50_000, "{grown:?}");
    assert_eq!(stream.push_from(0, "49999", 2), [(InOrder, 2)]);
}

#[test]
fn a_full_buffer_cuts_the_oldest_wait_short() {
    let mut stream = Stream::by("sequence", &[("max_buffered", "3")]);
    let outputs: Vec<_> = [1, 3, 4, 5]
        .into_iter()
        .flat_map(|number| stream.push(number))
        .collect();
    assert_eq!(
        outputs,
        [
            (InOrder, 1),
            (Gap, 2),
            (InOrder, 3),
            (InOrder, 4),
            (InOrder, 5)
        ]
    );
}

#[test]
fn stamps_from_two_sources_come_out_sorted_and_the_disorder_is_shown() {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let mut arrivals = Vec::from_iter(
        (START..START + 5000).map(|sent| (sent + random.random_range(2..=10), sent)),
    );
    arrivals.sort_unstable();
    let mut stream = Stream::by("timestamp", &[("clusters", "2")]);
    let mut outputs = Vec::new();
    for (arrived, sent) in arrivals {
        stream.now = arrived;
        outputs.extend(stream.push_from(random.random_range(0..2), "a", sent));
    }
    outputs.extend(stream.idle(&[0, 1], 20));
    assert_eq!(
        outputs,
        Vec::from_iter((START..START + 5000).map(|sent| (InOrder, sent)))
    );
    let stats = stream.resequencer.stats();
    assert!(
        stats.out_of_order > 500 && (5..=8).contains(&stats.disorder_ms.max),
        "{stats:?}"
    );
}

#[test]
fn a_silent_source_holds_records_only_until_it_is_known_to_be_idle() {
    let mut stream = Stream::by("timestamp", &[("clusters", "2")]);
    stream.push(START);
    assert_eq!(stream.idle(&[0], 60_000), []);
    assert_eq!(stream.idle(&[1], 0), [(InOrder, START)]);
}

#[test]
fn a_far_future_stamp_makes_no_other_record_late() {
    let mut stream = Stream::by("timestamp", &[]);
    stream.push(START);
    assert_eq!(stream.push(i64::MAX), [(Late, i64::MAX)]);
    stream.push(START - 5);
    assert_eq!(
        stream.idle(&[0], 20),
        [(InOrder, START - 5), (InOrder, START)]
    );
    assert_eq!(stream.resequencer.stats().future, 1);
}

#[test]
fn a_wild_stamp_in_a_backlog_makes_no_other_record_late() {
    let mut stream = Stream::by("timestamp", &[]);
    let old = START - 86_400_000;
    let mut outputs: Vec<_> = [old, START, old + 2, old + 1]
        .into_iter()
        .flat_map(|stamp| stream.push(stamp))
        .collect();
    stream.resequencer.flush();
    outputs.extend(stream.outputs());
    assert_eq!(
        outputs,
        [old, old + 1, old + 2, START].map(|stamp| (InOrder, stamp))
    );
}

#[test]
fn a_record_without_a_number_is_late_and_counted() {
    let mut stream = Stream::by("sequence", &[]);
    assert_eq!(stream.push(-1), [(Late, -1)]);
    assert_eq!(stream.resequencer.stats().unreadable, 1);
}
