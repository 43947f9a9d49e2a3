//! What holds for every key and count.

use std::collections::BTreeSet;

use kpart::key::KeyFormat;
use kpart::{
    Client, Integers, JavaFix, KeyBuffer, PartitionCount, Partitioner, Rule, Scheme, UNKEYED,
};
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

fn formats() -> impl Strategy<Value = KeyFormat> {
    let key_types = select(vec!["text", "int16", "INT32", "long"]);
    (key_types, prop::option::of(0..=i64::from(i32::MAX)))
        .prop_map(|(key_type, schema_id)| KeyFormat::new(Some(key_type), schema_id).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_column_of_numbers_or_of_their_digits_is_placed_as_each_number_is(
        ids in prop::collection::vec(prop::option::weighted(0.9, any::<i16>()), 0..2500),
        format in formats(),
        client in select(vec!["java", "librdkafka", "fnv1a", "sinek"]),
        n in counts(),
    ) {
        let rule = Rule::from_client(client).unwrap();
        let key = |id: &Option<i16>| id.map(|id| format.encode_integer(id.into()).unwrap());
        let expected = Vec::from_iter(ids.iter().map(|id| rule.partition(key(id).as_deref(), n).unwrap_or(UNKEYED)));

        // What lies under a null need not fit the key type.
        let values = Vec::from_iter(ids.iter().map(|id| id.map_or(i64::MAX, i64::from)));
        let bits = |eight: &[Option<i16>]| eight.iter().rfold(0, |bits, id| bits << 1 | u8::from(id.is_some()));
        let validity = Vec::from_iter(ids.chunks(8).map(bits));
        let integers = Integers::new(&values).with_validity(&validity, 0).unwrap();
        let mut placed = vec![0; ids.len()];
        rule.partition_integers(&integers, format, n, &mut placed).unwrap();
        prop_assert_eq!(&placed, &expected);

        let digits = Vec::from_iter(ids.iter().map(|id| id.map(|id| id.to_string())));
        let texts = KeyBuffer::from_iter(digits.iter().map(|it| it.as_deref().map(str::as_bytes)));
        rule.partition_values(&texts.keys(), format, n, &mut placed).unwrap();
        prop_assert_eq!(placed, expected);
    }
}

#[test]
fn a_number_that_does_not_fit_its_key_type_is_refused() {
    let place = |key_type, id: u64| {
        let format = KeyFormat::new(key_type, None).unwrap();
        let rule = Rule::from(Scheme::Murmur2);
        rule.partition_integers(&Integers::new(&[1, id]), format, count(12), &mut [0; 2])
    };
    for (key_type, largest) in [
        ("int16", 32_767),
        ("int32", (1 << 31) - 1),
        ("int64", (1 << 63) - 1),
    ] {
        assert_eq!(place(Some(key_type), largest), Ok(()));
        let refusal = place(Some(key_type), largest + 1).unwrap_err().to_string();
        assert!(refusal.contains(&(largest + 1).to_string()), "{refusal}");
    }
    assert!(place(None, 1).is_err() && place(Some("uuid"), 1).is_err());
}
