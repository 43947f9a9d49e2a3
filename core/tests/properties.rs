//! What holds for every key and count.

use std::collections::BTreeSet;

use kpart::{Client, JavaFix, PartitionCount, Partitioner, Rule, Scheme};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

fn count(partitions: i32) -> PartitionCount {
    PartitionCount::new(partitions.into()).unwrap()
}

fn counts() -> impl Strategy<Value = PartitionCount> {
    prop_oneof![1..100, 1..=i32::MAX].prop_map(count)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_partition_is_in_range_and_is_the_dividends_remainder(key: Vec<u8>, n in counts()) {
        for scheme in Scheme::ALL {
            let partition = scheme.partition(&key, n);
            prop_assert!((0..n.get()).contains(&partition));
            if let Some(dividend) = scheme.dividend(&key) {
                prop_assert_eq!(dividend % n.get() as u32, partition as u32);
            }
        }
    }

    #[test]
    fn doubling_the_count_keeps_a_key_or_moves_it_by_the_old_count(key: Vec<u8>, n in 1..1_000_000) {
        for scheme in Scheme::ALL {
            prop_assert_eq!(scheme.partition(&key, count(2 * n)) % n, scheme.partition(&key, count(n)));
        }
    }

    #[test]
    fn a_client_that_needs_no_fix_agrees_with_java(key: Vec<u8>, n in counts()) {
        for client in Client::ALL.iter().filter(|client| client.fix == JavaFix::NotNeeded) {
            prop_assert_eq!(client.rule.partition(Some(&key), n), Some(Scheme::Murmur2.partition(&key, n)));
        }
    }

    #[test]
    fn an_outage_never_reroutes_a_key(
        key: Vec<u8>,
        scheme in select(Scheme::ALL),
        available in subsequence((0..12).collect::<Vec<_>>(), 0..12),
    ) {
        let placed = Partitioner::new(scheme).partition(Some(&key), count(12), &available);
        prop_assert_eq!(placed, Ok(scheme.partition(&key, count(12))));
    }

    #[test]
    fn unkeyed_records_visit_each_available_partition_in_turn(
        available in subsequence((0..12).collect::<Vec<_>>(), 1..12),
    ) {
        let partitioner = Partitioner::new(Scheme::Murmur2);
        let dealt = (0..2 * available.len()).map(|_| partitioner.partition(None, count(12), &available).unwrap());
        prop_assert_eq!(dealt.collect::<Vec<_>>(), available.repeat(2));
    }

    #[test]
    fn a_number_is_no_rule_or_is_that_rules_id(id in prop_oneof![any::<i32>(), (0..8, 0..20).prop_map(|(flags, scheme)| flags << 16 | scheme)]) {
        prop_assert!(Rule::from_id(id).is_none_or(|rule| rule.id() == id));
    }
}

#[test]
fn every_client_has_its_own_name_and_an_id() {
    let names: BTreeSet<_> = Client::ALL.iter().map(|client| client.name).collect();
    assert_eq!(names.len(), Client::ALL.len());
    for client in Client::ALL {
        assert_eq!(Rule::from_id(client.rule.id()), Some(client.rule));
    }
}

#[test]
fn without_available_partitions_unkeyed_records_use_all() {
    let partitioner = Partitioner::new(Rule::from_client("librdkafka").unwrap());
    let dealt =
        [None, Some(&b""[..]), None, None].map(|key| partitioner.partition(key, count(3), &[]));
    assert_eq!(dealt, [Ok(0), Ok(1), Ok(2), Ok(0)]);
}

#[test]
fn an_available_partition_outside_the_topic_is_refused() {
    let refused = Partitioner::new(Scheme::Murmur2).partition(None, count(3), &[1, 3]);
    assert_eq!(refused.unwrap_err().code(), "invalid_partition");
}
