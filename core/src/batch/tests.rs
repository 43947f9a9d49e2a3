//! Every back end and layout against the single-key path, which the vectors hold to real clients.

use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::{Rng, RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::keys::INLINE_BYTES;
use super::portable::BLOCK;
use super::*;

const COUNTS: [i64; 12] = [
    1,
    2,
    3,
    7,
    12,
    64,
    1000,
    65_537,
    1 << 30,
    (1 << 30) + 1,
    (1 << 31) - 2,
    (1 << 31) - 1,
];

fn backends() -> impl Iterator<Item = (&'static str, Backend)> {
    let named = |name| Some((name, Backend::from_name(name).ok()?));
    Backend::NAMES.into_iter().filter_map(named)
}

fn with_kernels() -> impl Iterator<Item = Rule> {
    let hashes = [
        HashFunction::Murmur2,
        HashFunction::Crc32,
        HashFunction::Fnv1a,
    ];
    let schemes = Scheme::ALL
        .iter()
        .filter(move |s| hashes.contains(&s.hash_function()));
    let clients = ["consistent", "consistent_random"].map(|name| Rule::from_client(name).unwrap());
    schemes.map(|&scheme| scheme.into()).chain(clients)
}

fn count(value: i64) -> PartitionCount {
    PartitionCount::new(value).unwrap()
}

fn random_keys(seed: u64, lengths: impl IntoIterator<Item = usize>) -> Vec<Option<Vec<u8>>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let key_of = |length| {
        let mut key = vec![0; length];
        random.fill_bytes(&mut key);
        Some(key)
    };
    lengths.into_iter().map(key_of).collect()
}

fn view_of(key: &[u8], buffer: usize, offset: usize) -> [u8; 16] {
    let mut view = [0; 16];
    view[..4].copy_from_slice(&(key.len() as u32).to_le_bytes());
    if key.len() <= INLINE_BYTES {
        view[4..4 + key.len()].copy_from_slice(key);
    } else {
        view[4..8].copy_from_slice(&key[..4]);
        view[8..12].copy_from_slice(&(buffer as u32).to_le_bytes());
        view[12..].copy_from_slice(&(offset as u32).to_le_bytes());
    }
    view
}

/// Lays the keys out in every way, behind three keys that are sliced off.
fn in_every_layout(keys: &[Option<Vec<u8>>], check: impl Fn(&Keys<'_>)) {
    const SLICED: usize = 3;
    let mut bytes = b"abc".to_vec();
    let mut offsets = vec![SLICED as i32];
    let mut bitmap = vec![0; (SLICED + keys.len()).div_ceil(8)];
    let (mut views, mut buffers) = (Vec::new(), [Vec::new(), Vec::new()]);
    for (bit, key) in (SLICED..).zip(keys) {
        bitmap[bit / 8] |= u8::from(key.is_some()) << (bit % 8);
        let content = key.as_deref().unwrap_or(b"what a null slot holds");
        bytes.extend(content);
        offsets.push(bytes.len() as i32);
        let buffer = bit / 50 % 2;
        views.push(match key {
            Some(key) => view_of(key, buffer, buffers[buffer].len()),
            None => [0xee; 16],
        });
        buffers[buffer].extend(content);
    }
    let large: Vec<i64> = offsets.iter().map(|&offset| offset.into()).collect();
    let buffers = [&buffers[0][..], &buffers[1][..]];
    for layout in [
        Keys::from_offsets(&bytes, &offsets).unwrap(),
        Keys::from_large_offsets(&bytes, &large).unwrap(),
        Keys::from_views(&views, &buffers),
    ] {
        check(&layout.with_validity(&bitmap, SLICED).unwrap());
    }
    check(&KeyBuffer::from_iter(keys.iter().map(Option::as_deref)).keys());
}

fn assert_placed(batch: &Keys<'_>, keys: &[Option<Vec<u8>>], rule: Rule, n: PartitionCount) {
    let one_by_one = |key: &Option<Vec<u8>>| rule.partition(key.as_deref(), n).unwrap_or(UNKEYED);
    let expected: Vec<i32> = keys.iter().map(one_by_one).collect();
    for (name, backend) in backends() {
        let mut placed = vec![-7; keys.len()];
        rule.partition_many_on(backend, batch, n, &mut placed)
            .unwrap();
        assert_eq!(placed, expected, "{name}, {rule:?}, {n} partitions");
    }
}

fn assert_kernels_agree(keys: &[Option<Vec<u8>>], n: i64) {
    in_every_layout(keys, |batch| {
        with_kernels().for_each(|rule| assert_placed(batch, keys, rule, count(n)));
    });
}

#[test]
fn reports_the_back_ends_that_this_cpu_cannot_run() {
    let missing: Vec<_> = Backend::NAMES
        .into_iter()
        .filter(|n| Backend::from_name(n).is_err())
        .collect();
    let ran: Vec<_> = backends().map(|(name, _)| name).collect();
    // Written directly, because the harness hides what `eprintln!` prints.
    writeln!(
        std::io::stderr(),
        "back ends tested: {ran:?}; NOT tested on this CPU: {missing:?}"
    )
    .unwrap();
    assert!(ran.contains(&"scalar"));
    assert!(
        Backend::from_name("neon")
            .unwrap_err()
            .to_string()
            .contains("this CPU runs")
    );
}

#[test]
fn every_length_to_300() {
    for length in 0..=300 {
        assert_kernels_agree(&random_keys(length as u64, [length; 35]), i32::MAX.into());
    }
    assert_kernels_agree(&random_keys(1, 0..=300), 12);
}

#[test]
fn whole_blocks_of_one_length_and_blocks_with_one_odd_key() {
    for length in (0..=45).chain(126..=130) {
        let mut lengths = vec![length; 3 * BLOCK + length];
        lengths[BLOCK + (length * 31) % BLOCK] += 1;
        assert_kernels_agree(&random_keys(length as u64, lengths), i32::MAX.into());
    }
}

#[test]
fn many_keys_of_mixed_lengths() {
    let mut random = ChaCha8Rng::seed_from_u64(8);
    for longest in [3, 9, 40, 140] {
        let lengths = (0..3001).map(|_| random.random_range(0..=longest));
        let mut keys = random_keys(9, lengths);
        keys.iter_mut().step_by(97).for_each(|key| *key = None);
        assert_kernels_agree(&keys, i32::MAX.into());
    }
}

#[test]
fn a_huge_key_among_short_ones() {
    for position in [0, 15, 16, 31, 32, 40, 63] {
        let lengths = (0..64).map(|index| {
            if index == position {
                100_003
            } else {
                index % 9
            }
        });
        assert_kernels_agree(&random_keys(2, lengths), 1000);
    }
}

#[test]
fn every_kind_of_count_on_the_extreme_hashes() {
    let recorded = include_str!("../../../tests/oracles/recorded/murmur2.tsv");
    let key_of = |row: &str| Some(hex::decode(row.split('\t').next().unwrap()).unwrap());
    let mut keys: Vec<_> = recorded.lines().skip(1).map(key_of).collect();
    // Padding, so that none of the recorded keys falls to the guarded path at the buffer's end.
    keys.extend(random_keys(3, [40; 32]));
    for hash in [crate::hash::murmur2, crate::hash::crc32, crate::hash::fnv1a] {
        for extreme in [0, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff] {
            assert!(keys.iter().flatten().any(|key| hash(key) == extreme));
        }
    }
    COUNTS
        .into_iter()
        .for_each(|n| assert_kernels_agree(&keys, n));
}

#[test]
fn every_scheme_and_client_places_and_hashes_as_one_by_one() {
    let mut keys = random_keys(4, (0..BLOCK + 70).map(|index| index % 23));
    keys[17] = None;
    in_every_layout(&keys, |batch| {
        let clients = crate::Client::ALL.iter().map(|client| client.rule);
        for rule in clients.chain(Scheme::ALL.iter().map(|&scheme| scheme.into())) {
            assert_placed(batch, &keys, rule, count(12));
        }
        for &scheme in Scheme::ALL {
            let one_by_one =
                |key: &Option<Vec<u8>>| scheme.hash(key.as_deref().unwrap_or_default());
            let expected: Vec<_> = keys.iter().map(one_by_one).collect();
            for (name, backend) in backends() {
                assert_eq!(
                    scheme.hash_many_on(backend, batch).unwrap(),
                    expected,
                    "{name}, {scheme}"
                );
            }
        }
    });
}

#[test]
fn bad_offsets_are_refused() {
    for (offsets, cause) in [
        (&[0, 3, 2, 4][..], "offset 2 is below"),
        (&[-1, 2], "first offset is -1"),
        (&[0, 5], "past 4 bytes"),
        (&[0, i32::MAX, i32::MIN], "offset 2 is below"),
    ] {
        let large: Vec<i64> = offsets.iter().map(|&offset| offset.into()).collect();
        for refused in [
            Keys::from_offsets(b"abcd", offsets),
            Keys::from_large_offsets(b"abcd", &large),
        ] {
            assert!(
                refused.unwrap_err().to_string().contains(cause),
                "{offsets:?}"
            );
        }
    }
    let keys = Keys::from_offsets(b"abcd", &[0, 2, 4]).unwrap();
    assert!(keys.with_validity(&[0xff], 7).is_err());
    assert!(keys.with_validity(&[0xff], usize::MAX).is_err());
    assert!(
        Scheme::Crc32
            .partition_many(&keys, count(3), &mut [0; 3])
            .is_err()
    );
}

#[test]
fn a_view_outside_its_buffer_is_refused_in_any_lane() {
    let data = [7; 4096];
    let buffers = [&data[..]];
    let mut negative_length = view_of(&data[..20], 0, 0);
    negative_length[3] = 0x80;
    let strays = [
        view_of(&data[..20], 0, 4077),
        view_of(&data[..20], 0, u32::MAX as usize),
        view_of(&data[..20], 1, 0),
        negative_length,
    ];
    for (stray, lane) in strays
        .into_iter()
        .flat_map(|s| (0..32).map(move |lane| (s, lane)))
    {
        let mut views = [view_of(&data[..20], 0, 0); BLOCK];
        views[lane] = stray;
        for (name, backend) in backends() {
            let keys = Keys::from_views(&views, &buffers);
            let result = Rule::from(Scheme::Murmur2).partition_many_on(
                backend,
                &keys,
                count(3),
                &mut [0; BLOCK],
            );
            assert!(
                result
                    .unwrap_err()
                    .to_string()
                    .contains(&format!("key {lane} ")),
                "{name}"
            );
        }
    }
}

#[test]
#[allow(unsafe_code)]
fn nothing_is_read_past_a_buffer_that_ends_at_a_guard_page() {
    let page = region::page::size();
    let mut memory = region::alloc(2 * page, region::Protection::READ_WRITE).unwrap();
    let start = memory.as_mut_ptr::<u8>();
    // SAFETY: both pages are ours, and only the first is borrowed.
    let readable = unsafe {
        region::protect(start.add(page), page, region::Protection::NONE).unwrap();
        std::slice::from_raw_parts_mut(start, page)
    };
    let mut random = ChaCha8Rng::seed_from_u64(5);
    for longest in 1..=100 {
        let lengths: Vec<_> = (0..32).map(|_| random.random_range(0..=longest)).collect();
        let keys = random_keys(6, lengths);
        let joined: Vec<u8> = keys.iter().flatten().flatten().copied().collect();
        let bytes = &mut readable[page - joined.len()..];
        bytes.copy_from_slice(&joined);
        let (mut offsets, mut views) = (vec![0], Vec::new());
        for key in keys.iter().flatten() {
            let at = offsets[views.len()];
            views.push(view_of(key, 0, at as usize));
            offsets.push(at + key.len() as i32);
        }
        let buffers = [&*bytes];
        for batch in [
            Keys::from_offsets(bytes, &offsets).unwrap(),
            Keys::from_views(&views, &buffers),
        ] {
            with_kernels().for_each(|rule| assert_placed(&batch, &keys, rule, count(12)));
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn ragged_batches_at_any_count(
        keys in (1..200_usize).prop_flat_map(|longest| {
            let key = prop::option::weighted(0.97, prop::collection::vec(any::<u8>(), 0..longest));
            prop::collection::vec(key, 0..100)
        }),
        n in prop_oneof![1..100_i64, 1..=i64::from(i32::MAX)],
    ) {
        assert_kernels_agree(&keys, n);
    }
}
