//! How often the audit is wrong, over many topics.

use kpart::Scheme;
use kpart::audit::Verdict;
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::topic::{Topic, count, keys, names, options, rng, writers};

const COUNTS: [i32; 18] = [
    2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 16, 24, 30, 31, 32, 64, 100, 500,
];

#[test]
fn no_clean_topic_gives_a_finding_or_the_wrong_writer() {
    let (mut large, mut named) = (0, 0);
    for seed in 0..1000 {
        let rng = &mut rng(seed);
        let scheme = Scheme::ALL[seed as usize % Scheme::ALL.len()];
        let partitions = *COUNTS.choose(rng).unwrap();
        let size = *[1, 3, 8, 15, 40, 100, 300, 1500].choose(rng).unwrap();
        let keys = keys(rng.random(), size, rng);
        let given = rng.random_bool(0.7).then_some(partitions);
        let mut topic = Topic::with(options(given));
        topic.write(scheme, partitions, &keys);
        for _ in 0..rng.random_range(0..200) {
            topic.write(scheme, partitions, &keys[..1]);
        }
        let report = topic.report();

        let case = format!(
            "seed {seed}: {scheme} at {partitions}, {:?}",
            writers(&report)
        );
        assert_eq!(report.split_keys, 0, "{case}");
        match report.verdict {
            // Keys whose polynomial hashes are all below the count cannot show that count.
            Verdict::Consistent if given.is_none() && !names(&report, scheme, partitions) => {
                let found = report.partitions;
                let alike = |key: &Vec<u8>| {
                    scheme.partition(key, found) == scheme.partition(key, count(partitions))
                };
                assert!(report.writers[0].schemes.contains(&scheme), "{case}");
                assert!(keys.iter().all(alike), "{case}");
            }
            Verdict::Consistent => assert!(names(&report, scheme, partitions), "{case}"),
            verdict => assert_eq!(verdict, Verdict::Inconclusive, "{case}"),
        }
        if size >= 100 {
            large += 1;
            named += usize::from(report.verdict == Verdict::Consistent);
        }
    }
    println!("named {named} of {large} topics with 100 keys or more");
    assert!(named * 100 >= large * 95, "{named} of {large}");
}

#[test]
fn a_writer_of_one_percent_is_found() {
    let (mut tried, mut missed) = (0, Vec::new());
    for seed in 0.. {
        let rng = &mut rng(seed);
        let partitions = *COUNTS.choose(rng).unwrap();
        let [main, minor] = [(); 2].map(|()| *Scheme::ALL.choose(rng).unwrap());
        let mut keys = keys(rng.random(), 5000, rng);
        keys.shuffle(rng);
        let n = count(partitions);
        let differs = |key: &&Vec<u8>| main.partition(key, n) != minor.partition(key, n);
        if keys.iter().filter(differs).count() * 2 <= keys.len() {
            continue;
        }
        let mut topic = Topic::new(partitions);
        // The small writer has its own keys in half of the topics, and shares them in the rest.
        topic.write(main, partitions, &keys[50 * (seed as usize % 2)..]);
        topic.write(minor, partitions, &keys[..50]);
        let report = topic.report();
        let both = names(&report, main, partitions) && names(&report, minor, partitions);
        if !(both && report.writers.len() == 2) {
            assert_ne!(report.verdict, Verdict::Consistent, "seed {seed}");
            // A hash that counts up looks like round-robin, and two partitions say little.
            let counts_up = |it| [Scheme::JavaHashcode, Scheme::KafkaNodeKeyed].contains(&it);
            let is_hard = counts_up(main) || counts_up(minor) || partitions == 2;
            assert!(is_hard, "seed {seed}");
            missed.push((seed, main, minor, partitions, writers(&report)));
        }
        tried += 1;
        if tried == 1000 {
            break;
        }
    }
    println!("missed {} of {tried}", missed.len());
    assert!(missed.len() * 100 <= tried, "{missed:?}");
}

#[test]
fn producers_that_ignore_the_hash_are_never_given_a_scheme() {
    let mut wrong = Vec::new();
    for seed in 0..400 {
        let rng = &mut rng(seed);
        let partitions = *COUNTS.choose(rng).unwrap();
        let size = *[10, 40, 200, 1000, 3000].choose(rng).unwrap();
        let shape = rng.random();
        let keys = keys(shape, size, rng);
        let mut topic = Topic::with(options(rng.random_bool(0.8).then_some(partitions)));
        let beside_java = seed % 2 == 0;
        if beside_java {
            topic.write(Scheme::Murmur2, partitions, &keys);
        }
        let (start, style) = (rng.random_range(0..partitions), rng.random_range(0..5));
        let place = |index: i32, lot: i32| match style {
            0 => (start + index) % partitions,
            1 => (start + index / 16) % partitions,
            2 => lot,
            3 => start,
            _ => index * partitions / size as i32,
        };
        let placed: Vec<i32> = (0..size as i32)
            .map(|index| place(index, rng.random_range(0..partitions)))
            .collect();
        keys.iter()
            .zip(&placed)
            .for_each(|(key, &at)| topic.put(key, at));
        let report = topic.report();

        for writer in &report.writers {
            let java =
                writer.schemes.contains(&Scheme::Murmur2) && writer.partitions.get() == partitions;
            // A counting hash can equal round-robin on sequential ids, and then nothing tells them apart.
            let same = |&(key, &at): &(&Vec<u8>, &i32)| {
                writer.schemes[0].partition(key, writer.partitions) == at
            };
            let equal = keys.iter().zip(&placed).filter(same).count() * 100 >= size * 95;
            if !(equal || beside_java && java) {
                wrong.push((seed, style, shape % 10, size, partitions, writers(&report)));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn mixtures_name_only_writers_that_exist() {
    let (mut wrong, mut complete) = (Vec::new(), 0);
    for seed in 0..150 {
        let rng = &mut rng(seed);
        let partitions = *[6, 12, 16, 24, 30, 50].choose(rng).unwrap();
        let keys = keys(rng.random(), 1000, rng);
        let mut topic = Topic::new(partitions);
        let mut truth = Vec::new();
        for _ in 0..rng.random_range(2..5) {
            let scheme = *Scheme::ALL[..6].choose(rng).unwrap();
            let count = *[partitions, partitions, partitions / 2, partitions - 1]
                .choose(rng)
                .unwrap();
            topic.write(scheme, count, &keys[rng.random_range(0..700)..]);
            truth.push((scheme, count));
        }
        if seed % 3 == 0 {
            topic.round_robin(partitions, &keys[..300]);
        }
        let report = topic.report();
        let exists = |writer: &kpart::audit::Writer| {
            (truth.iter()).any(|(scheme, count)| {
                writer.schemes.contains(scheme) && writer.partitions.get() == *count
            })
        };
        if !report.writers.iter().all(exists) {
            wrong.push((seed, truth.clone(), writers(&report)));
        }
        complete += usize::from(
            truth
                .iter()
                .all(|&(scheme, count)| names(&report, scheme, count)),
        );
    }
    println!("named every writer of {complete} of 150 mixtures");
    assert!(wrong.is_empty(), "{wrong:?}");
    assert!(complete >= 135, "{complete}");
}
