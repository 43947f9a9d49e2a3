//! Keys and values that are placed well, and still do not do their job.

use kpart::audit::Severity;
use rand::Rng;
use rand::seq::IndexedRandom;

use super::leads;
use crate::generator::Log;

#[test]
fn no_useful_key_which_is_a_fault_when_compacted() {
    let write = |log: &mut Log| {
        let useless = *[None, Some(&b""[..]), Some(b"null"), Some(b"constant")]
            .choose(&mut log.rng)
            .unwrap();
        let (share, is_a_change) = (
            *[0.3, 1.0].choose(&mut log.rng).unwrap(),
            useless == Some(b"constant") || log.rng.random(),
        );
        log.fill(|log, id, progress| {
            match if is_a_change {
                progress >= 1.0 - share
            } else {
                log.rng.random_bool(share)
            } {
                true => log.put(useless.unwrap_or_default().into()).key = useless.map(Vec::from),
                false => _ = log.put(log.encoding.of(id)),
            }
        });
    };
    leads("no_useful_key", Severity::Hint, &[], write, |log, _, it| {
        let mut options = log.options();
        options.compacted = true;
        // A key that took over lately may only be the one that compaction has not reached.
        let took_over = it.summary.starts_with("Since");
        assert_eq!(log.audit(options).finish().has_fault(), !took_over);
    });
}

#[test]
fn too_few_keys() {
    let write = |log: &mut Log| {
        log.partitions *= 2;
        log.ids.truncate(log.partitions as usize * 2 / 3);
        log.fill_healthily();
    };
    leads("too_few_keys", Severity::Hint, &[], write, |log, _, it| {
        assert_eq!(it.figures["keys"], log.ids.len())
    });
}

#[test]
fn empty_values() {
    let write = |log: &mut Log| {
        log.fill_healthily();
        (0..9).for_each(|at| log.put(log.encoding.of(log.ids[at])).value = Some(Vec::new()));
    };
    leads("empty_values", Severity::Hint, &[], write, |_, _, it| {
        assert_eq!(it.figures["keys"], 9)
    });
}

#[test]
fn keys_never_repeat() {
    let write = |log: &mut Log| {
        log.fill(|log, id, _| {
            let key = log.encoding.of(log.rows.len() as u64);
            log.put(key).value = Some(format!(r#"{{"order_id":{id}}}"#).into());
        });
    };
    leads(
        "keys_never_repeat",
        Severity::Hint,
        &[],
        write,
        |_, _, it| assert!(it.fix.contains("\"order_id\"")),
    );
}

#[test]
fn backward_timestamps() {
    let write = |log: &mut Log| {
        log.fill_healthily();
        for at in 0..5 {
            let key = log.encoding.of(log.ids[at]);
            log.put(key.clone());
            log.put(key);
            let last = log.rows.len() - 1;
            log.rows.swap(last - 1, last);
            log.rows[last - 1].time += 1;
            log.put(log.encoding.of(log.ids[9])).time += 20_000;
        }
    };
    leads(
        "backward_timestamps",
        Severity::Hint,
        &[],
        write,
        |_, _, it| assert_eq!(it.figures["keys"], 5),
    );
}
