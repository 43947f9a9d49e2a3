//! Generates topics with each kind of fault, at many sizes, counts and shapes of key. The right
//! finding must come first.

mod encodings;
mod hints;
mod placement;

use kpart::Scheme::{self, Crc32, Murmur2};
use kpart::audit::{Finding, Report, Severity};

use crate::generator::{Log, codes, seeds};

const TOPICS: u64 = 30;

/// `write` breaks each topic. The finding must come first, and be the only fault apart from `effects`.
#[track_caller]
fn leads(
    code: &str,
    severity: Severity,
    effects: &[&str],
    write: impl Fn(&mut Log),
    check: impl Fn(&Log, &Report, &Finding),
) {
    let mut wrong = Vec::new();
    for seed in seeds(TOPICS) {
        let mut log = Log::new(seed);
        write(&mut log);
        let report = log.report();
        let is_expected =
            |it: &Finding| !it.is_fault() || it.code == code || effects.contains(&it.code);
        match report.findings.first() {
            Some(it)
                if (it.code, it.severity) == (code, severity)
                    && report.findings.iter().all(is_expected) =>
            {
                println!("seed {seed}: {}", it.summary);
                check(&log, &report, it);
            }
            _ => wrong.push((
                seed,
                log.encoding,
                log.scheme,
                log.partitions,
                log.ids.len(),
                crate::topic::writers(&report),
                codes(&report.findings),
            )),
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

fn another_scheme(log: &Log) -> Scheme {
    if log.scheme == Murmur2 {
        Crc32
    } else {
        Murmur2
    }
}
