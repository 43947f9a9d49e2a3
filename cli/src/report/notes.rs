//! What a report must say beside its findings: above all, what it did not read or judge.

use kpart::Scheme;
use kpart::audit::Verdict;
use kpart::words::{counted, number, percent, shown, some_of};

use super::View;

impl View<'_> {
    pub(super) fn notes(&self) -> Vec<String> {
        let report = self.report;
        let mut notes = self.notes_on_the_read();
        if let (Verdict::Consistent, [writer]) = (report.verdict, &report.writers[..]) {
            let is_settled = !report.has_fault()
                && !report.partial
                && report.earlier.is_none()
                && !self.origin.is_sample
                && self.way_to_pass().is_none();
            if writer.schemes[0] != Scheme::Murmur2 && is_settled {
                notes.push(format!(
                    "This topic will not co-partition with topics that Java's murmur2 wrote, so \
                     joins in Kafka Streams or ksqlDB would miss. Keep every new producer on {}, \
                     or see with --expect murmur2 what a change takes.",
                    writer.schemes[0]
                ));
            }
            let limit = report
                .detection_limit
                .filter(|&limit| limit >= 0.01 && !report.estimated);
            notes.extend(limit.map(|it| {
                format!(
                    "With so few keys, a writer of under {} of them could hide.",
                    percent(it)
                )
            }));
        }
        if self.expected.is_some() && self.read.since.is_some() {
            notes.push(
                "A time marks no exact place: records with older stamps that come before a partition's \
                 first newer one are not judged. --bookmark is exact."
                    .to_owned(),
            );
        }
        if report.empty_keys_unkeyed && report.empty_key_records > 0 {
            notes.push(format!(
                "The verdict leaves out {} with an empty key, which some clients do not hash.",
                counted(report.empty_key_records, "record")
            ));
        }
        if let Some(name) = self
            .read
            .by_header
            .as_ref()
            .filter(|_| report.by_label.is_empty() && report.records > 0)
        {
            notes.push(format!(
                "No record has the header {}.",
                shown(name.as_bytes())
            ));
        }
        notes
    }

    pub fn notes_on_the_read(&self) -> Vec<String> {
        let report = self.report;
        let mut notes = self.origin.notes(report);
        if let Some(earlier) = &report.earlier {
            let writers = some_of(earlier.writers.iter().map(|it| self.writer_name(it)), 4);
            let writers = if writers.is_empty() {
                "no writer".to_owned()
            } else {
                writers
            };
            let (records, rest) = match self.origin.is_dump() {
                true => (
                    format!(
                        "The {} before the window",
                        counted(earlier.records, "record")
                    ),
                    "",
                ),
                false => (
                    format!(
                        "A sample of {} from before the window",
                        number(earlier.records)
                    ),
                    " Nothing is known of the rest.",
                ),
            };
            notes.push(format!(
                "{records} showed {writers}, and had no other check.{rest}"
            ));
        }
        if report.later_records > 0 {
            notes.push(format!(
                "--until left out {}.",
                counted(report.later_records, "record")
            ));
        }
        if let (Some(routing), 1..) = (&self.read.routing, report.unrouted_records) {
            let (records, part) = (
                counted(report.unrouted_records, "keyed record"),
                routing.description(),
            );
            notes.push(format!("The verdict leaves out {records} without {part}."));
        }
        if report.estimated {
            let mut note = format!(
                "The keys passed --max-memory. Shares, and figures with ~, are estimates from a sample of one key in {}. ",
                number(report.one_key_in)
            );
            note += match report.every_record_checked {
                true => {
                    "Every other record was compared with the largest writer, and kept if it lay elsewhere. A rare twin key can be missed."
                }
                false => {
                    "Not every other record could be compared with a writer, so a rare split key can be missed. Raise the limit, or check exactly with --expect."
                }
            };
            notes.push(note);
        }
        notes
    }
}
