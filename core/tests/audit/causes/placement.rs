//! Faults in where keys are put.

use std::collections::BTreeSet;

use kpart::Scheme::{Fnv1a, JavaHashcode};
use kpart::audit::{Finding, Outcome, Severity, Verdict};
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{another_scheme, leads};
use crate::generator::Encoding::Uuid;
use crate::generator::Log;
use crate::topic::count;

fn sender(finding: &Finding) -> Option<&[u8]> {
    finding.sender.as_ref()?.value.as_deref()
}

fn custom_hash(key: &[u8], salt: u64, partitions: i32) -> i32 {
    (xxh3_64_with_seed(key, salt + 77) % partitions as u64) as i32
}

#[test]
fn mixed_writers() {
    let write = |log: &mut Log| {
        let (share, other) = (log.rng.random_range(0.05..0.35), another_scheme(log));
        let has_own_keys = log.rng.random_bool(0.3);
        log.fill(|log, id, _| {
            let key = log.encoding.of(id);
            match if has_own_keys {
                log.ids[..log.ids.len() / 4].contains(&id)
            } else {
                log.rng.random_bool(share)
            } {
                true => log
                    .push(key.clone(), other.partition(&key, count(log.partitions)))
                    .sent_by("small"),
                false => _ = log.put(key),
            }
        });
    };
    leads(
        "mixed_writers",
        Severity::Fault,
        &[],
        write,
        |log, report, it| {
            let misplaced = log
                .rows
                .iter()
                .filter(|row| row.partition != log.place(row.key.as_ref().unwrap()));
            let misplaced = BTreeSet::from_iter(misplaced.map(|row| &row.key)).len();
            assert_eq!(
                (it.ways[0].scheme, it.ways[0].moved_keys),
                (log.scheme, misplaced as u64)
            );
            assert_eq!(
                (
                    &it.figures["misplaced_keys"],
                    report.splits.misplaced().count()
                ),
                (&misplaced.into(), misplaced)
            );
            assert_eq!(
                (it.ways[1].scheme, sender(it)),
                (another_scheme(log), Some(&b"small"[..]))
            );

            let mut options = log.options();
            options.expect = Some(Fnv1a.into());
            let ways = &log.audit(options).finish().findings[0].ways;
            assert_eq!(Vec::from_iter(ways.iter().map(|way| way.scheme)), [Fnv1a]);
        },
    );
}

#[test]
fn switched_by_a_fix_or_a_resize() {
    let write = |log: &mut Log| {
        let (moment, is_resize) = (log.rng.random_range(0.2..0.8), log.rng.random());
        let old_count = *[1, log.partitions / 2, log.partitions - 1]
            .choose(&mut log.rng)
            .unwrap();
        log.fill(|log, id, progress| {
            let key = log.encoding.of(id);
            let partition = match (progress < moment, is_resize) {
                (true, true) => log.scheme.partition(&key, count(old_count)),
                (true, false) => another_scheme(log).partition(&key, count(log.partitions)),
                (false, _) => log.place(&key),
            };
            log.push(key, partition);
        });
    };
    leads("switched", Severity::Fault, &[], write, |_, _, it| {
        assert!(it.ways.is_empty())
    });
}

#[test]
fn stale_count_alone_and_beside_a_fresh_producer() {
    for (share, severity) in [(1.0, Severity::Hint), (0.3, Severity::Fault)] {
        let write = |log: &mut Log| {
            log.fill(|log, id, _| {
                let used = if log.rng.random_bool(share) {
                    log.partitions - 1
                } else {
                    log.partitions
                };
                log.push(
                    log.encoding.of(id),
                    log.scheme.partition(&log.encoding.of(id), count(used)),
                );
            });
        };
        leads("stale_count", severity, &[], write, |log, _, it| {
            assert_eq!(it.figures["partitions_used"], log.partitions - 1)
        });
    }
}

#[test]
fn routed_by_each_kind_of_part_and_declared() {
    let write = |log: &mut Log| {
        let (kind, tenants) = (log.rng.random_range(0..6), log.rng.random_range(25..60));
        log.fill(|log, id, progress| {
            let tenant = format!(
                "tenant{}",
                xxh3_64_with_seed(&id.to_le_bytes(), 1) % tenants
            );
            let key: Vec<u8> = match kind {
                0 => format!("{tenant}/{id}").into(),
                1 => format!("{id}|{tenant}").into(),
                2 => format!(r#"{{"tenant":"{tenant}","id":{id}}}"#).into(),
                3 => [
                    tenant.as_bytes(),
                    &(1_790_000_000_000 + (progress * 50.0) as i64 * 60_000).to_be_bytes(),
                ]
                .concat(),
                _ => log.encoding.of(id),
            };
            let row = log.push(key, log.place(tenant.as_bytes()));
            match kind {
                4 => {
                    row.value = Some(
                        format!(r#"{{"customer":{{"tenant":"{tenant}"}},"amount":{id}}}"#).into(),
                    )
                }
                5 => row.headers.push(("tenant", tenant)),
                _ => {}
            }
        });
    };
    leads(
        "routed_by_part",
        Severity::Hint,
        &[],
        write,
        |log, _, it| {
            assert!(!it.fix.contains("whole key"));
            let mut options = log.options();
            options.routing = Some(it.routing.as_ref().unwrap().to_string().parse().unwrap());
            options.expect = Some(log.scheme.into());
            let declared = log.audit(options).finish();
            assert_eq!(
                (declared.verdict, declared.expectation.unwrap().outcome),
                (Verdict::Consistent, Outcome::Pass)
            );
        },
    );
}

#[test]
fn routed_by_a_part_with_a_custom_hash() {
    let write = |log: &mut Log| {
        log.fill(|log, id, _| {
            let tenant = format!("t{}", id % 23);
            log.push(
                format!("{tenant}:{id}").into(),
                custom_hash(tenant.as_bytes(), 0, log.partitions),
            );
        });
    };
    leads("routed_by_part", Severity::Hint, &[], write, |_, _, it| {
        assert_eq!(
            (&it.figures["part"], &it.routing),
            (&"before::".into(), &None)
        );
    });
}

#[test]
fn renumbered() {
    let write = |log: &mut Log| {
        let source = log.partitions + *[0, 0, 3, log.partitions].choose(&mut log.rng).unwrap();
        let mut mapping = Vec::from_iter((0..source).map(|it| it % log.partitions));
        while mapping
            .iter()
            .zip(0..)
            .filter(|(to, from)| **to != from % log.partitions)
            .count()
            < 2
        {
            mapping.shuffle(&mut log.rng);
        }
        log.fill(|log, id, _| {
            let key = log.encoding.of(id);
            log.push(
                key.clone(),
                mapping[log.scheme.partition(&key, count(source)) as usize],
            );
        });
    };
    leads("renumbered", Severity::Hint, &[], write, |_, report, _| {
        assert_eq!(report.split_keys, 0)
    });
}

#[test]
fn fixed_partition_from_some_time_on_or_for_one_producer() {
    let write = |log: &mut Log| {
        log.scheme = *[log.scheme, JavaHashcode].choose(&mut log.rng).unwrap();
        log.encoding = if log.scheme == JavaHashcode {
            Uuid
        } else {
            log.encoding
        };
        let (share, is_a_reset) = (log.rng.random_range(0.1..0.6), log.rng.random());
        log.fill(|log, id, progress| {
            match if is_a_reset {
                progress > 1.0 - share
            } else {
                log.rng.random_bool(share)
            } {
                true => log.push(log.encoding.of(id), 0).sent_by("fixed"),
                false => _ = log.put(log.encoding.of(id)),
            }
        });
    };
    leads(
        "fixed_partition",
        Severity::Fault,
        &[],
        write,
        |log, report, it| {
            assert_eq!(
                (&it.figures["partition"], sender(it)),
                (&0.into(), Some(&b"fixed"[..]))
            );
            assert!(report.writers[0].schemes.contains(&log.scheme));
        },
    );
}

#[test]
fn fixed_partition_beside_a_custom_hash() {
    let write = |log: &mut Log| {
        log.partitions = log.partitions.max(6);
        log.fill(|log, id, progress| {
            let key = log.encoding.of(id);
            let partition = if progress > 0.7 {
                2
            } else {
                custom_hash(&key, 0, log.partitions)
            };
            log.push(key, partition);
        });
    };
    leads(
        "fixed_partition",
        Severity::Fault,
        &[],
        write,
        |_, _, it| assert!(it.summary.starts_with("Since")),
    );
}

#[test]
fn failover() {
    let write = |log: &mut Log| {
        log.length = log.length.max(50 * log.partitions as usize);
        let (down, scatters) = (log.rng.random_range(0..log.partitions), log.rng.random());
        log.fill(|log, id, progress| {
            let key = log.encoding.of(id);
            let step = if scatters {
                log.rng.random_range(1..log.partitions)
            } else {
                1
            };
            let is_down = log.place(&key) == down && (0.4..0.7).contains(&progress);
            let partition = if is_down {
                (down + step) % log.partitions
            } else {
                log.place(&key)
            };
            log.push(key, partition);
        });
    };
    leads("failover", Severity::Fault, &[], write, |log, _, it| {
        let stray = log
            .rows
            .iter()
            .find(|row| row.partition != log.place(row.key.as_ref().unwrap()));
        assert_eq!(
            it.figures["unavailable"][0],
            log.place(stray.unwrap().key.as_ref().unwrap())
        );
    });
}

#[test]
fn unstable_hash() {
    let write = |log: &mut Log| {
        let runs = log.rng.random_range(2..5);
        log.fill(|log, id, progress| {
            let key = log.encoding.of(id);
            let partition = custom_hash(&key, (progress * f64::from(runs)) as u64, log.partitions);
            log.push(key, partition);
        });
    };
    leads("unstable_hash", Severity::Fault, &[], write, |_, _, it| {
        assert!(it.figures["changes"].as_array().unwrap().len() <= 3)
    });
}

#[test]
fn key_ignored_at_random_in_turn_or_in_batches() {
    let write = |log: &mut Log| {
        let (style, share) = (
            log.rng.random_range(0..4),
            *[1.0, 0.5].choose(&mut log.rng).unwrap(),
        );
        let mut turn = 0;
        log.fill(|log, id, _| {
            if style < 3 && !log.rng.random_bool(share) {
                log.put(log.encoding.of(id));
                return;
            }
            turn += 1;
            let partition = match style {
                0 => log.rng.random_range(0..log.partitions),
                1 => turn % log.partitions,
                2 => custom_hash(&(turn / 10).to_le_bytes(), 0, log.partitions),
                _ => log.rng.random_range(0..2),
            };
            log.push(log.encoding.of(id), partition);
        });
    };
    leads(
        "key_ignored",
        Severity::Fault,
        &[],
        write,
        |_, report, it| assert_eq!(it.figures["split_keys"], report.split_keys),
    );
}

#[test]
fn unknown_hash_alone_or_beside_a_writer() {
    let write = |log: &mut Log| {
        let share = *[1.0, 0.4, 0.1].choose(&mut log.rng).unwrap();
        log.fill(|log, id, _| {
            let key = log.encoding.of(id);
            let partition = if log.rng.random_bool(share) {
                custom_hash(&key, 0, log.partitions)
            } else {
                log.place(&key)
            };
            log.push(key, partition);
        });
    };
    leads("unknown_hash", Severity::Fault, &[], write, |_, _, it| {
        assert!(!it.summary.contains("file"))
    });
}
