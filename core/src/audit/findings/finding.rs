//! A named cause, with its evidence and its fix.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::repair::Leftovers;
use super::{Repair, Way};
use crate::audit::key_index::KeyIndex;
use crate::audit::span::Span;
use crate::audit::{Routing, ShownKey, shown};
use crate::words::exact_time;

const EXAMPLES: usize = 3;

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Order, deletes or joins are broken.
    Fault,
    /// It may be meant, or harmless.
    Hint,
}

/// A named cause. Its sentences never hold a key: only `examples` and `sender` hold users' data.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind, such as `twin_keys`.
    pub code: &'static str,
    /// How bad it is.
    pub severity: Severity,
    /// What is wrong, with the evidence.
    pub summary: String,
    /// What to do.
    pub fix: String,
    /// The numbers and times behind the summary.
    pub figures: BTreeMap<&'static str, Value>,
    /// A few keys that show it.
    pub examples: Vec<Example>,
    /// The header that sets the records at fault apart, if one does.
    pub sender: Option<Sender>,
    /// The routing to declare, where a scheme fits that part of the records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub routing: Option<Routing>,
    /// The ways for producers to agree, the one that moves the fewest keys first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ways: Vec<Way>,
    /// The copy that repairs the records that are already written, where one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy: Option<Repair>,
    #[serde(skip)]
    pub(in crate::audit) leftovers: Leftovers,
    /// Which of two topics it is about, counted from 0. `None` means both, or the only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<usize>,
}

/// A key that shows a finding.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// Its bytes.
    #[serde(flatten)]
    pub key: ShownKey<'static>,
    /// Where its records are.
    pub partitions: Vec<i32>,
    /// The key that it should have met.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub twin: Option<Box<Example>>,
}

/// A header that the records at fault have, and others mostly lack.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Sender {
    /// Its name.
    pub header: String,
    /// Its value, unless that is redacted.
    #[serde(serialize_with = "shown::lossy")]
    pub value: Option<Vec<u8>>,
    /// The user chose this header, so it is no secret.
    #[serde(skip)]
    pub(super) is_chosen: bool,
}

impl Example {
    pub(in crate::audit) fn of(index: &KeyIndex, key: usize) -> Self {
        Self {
            key: ShownKey::new(index.key(key).to_vec()),
            partitions: index.partitions(key),
            twin: None,
        }
    }

    pub(in crate::audit) fn with_twin(self, twin: Self) -> Self {
        let twin = Some(Box::new(twin));
        Self { twin, ..self }
    }
}

impl Finding {
    /// Whether it is a fault.
    pub fn is_fault(&self) -> bool {
        self.severity == Severity::Fault
    }

    pub(in crate::audit) fn fault(summary: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            code: "",
            severity: Severity::Fault,
            summary: summary.into(),
            fix: fix.into(),
            figures: BTreeMap::new(),
            examples: Vec::new(),
            sender: None,
            routing: None,
            ways: Vec::new(),
            copy: None,
            leftovers: Leftovers::None,
            topic: None,
        }
    }

    pub(in crate::audit) fn hint(summary: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::fault(summary, fix).fault_if(false)
    }

    pub(in crate::audit) fn fault_if(self, is_fault: bool) -> Self {
        let severity = if is_fault {
            Severity::Fault
        } else {
            Severity::Hint
        };
        Self { severity, ..self }
    }

    pub(in crate::audit) fn figure(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        self.figures.insert(name, value.into());
        self
    }

    pub(in crate::audit) fn during(self, times: Span) -> Self {
        self.figure("first_time", times.first().map(exact_time))
            .figure("last_time", times.last().map(exact_time))
    }

    pub(in crate::audit) fn examples(mut self, examples: impl Iterator<Item = Example>) -> Self {
        self.examples
            .extend(examples.take(EXAMPLES - self.examples.len()));
        self
    }

    pub(in crate::audit) fn keys(self, index: &KeyIndex, keys: &[usize]) -> Self {
        self.examples(keys.iter().map(|&key| Example::of(index, key)))
    }

    pub(super) fn sent_by(self, sender: Option<Sender>) -> Self {
        Self { sender, ..self }
    }

    pub(in crate::audit) fn redact(&mut self) {
        for example in &mut self.examples {
            example.key.redact();
            example.twin.iter_mut().for_each(|twin| twin.key.redact());
        }
        if let Some(sender) = self.sender.as_mut().filter(|it| !it.is_chosen) {
            sender.value = None;
        }
    }
}
