//! Small numbers for the labels that records are broken down by.

use std::collections::BTreeMap;

const MAX_LABELS: usize = 1000;
const MAX_LABEL_BYTES: usize = 1024;

const ABSENT: u16 = 0;
/// Stands for every label past the limits.
pub(super) const OVERFLOW: u16 = u16::MAX;

#[derive(Debug, Default)]
pub(super) struct Labels(BTreeMap<Vec<u8>, u16>);

impl Labels {
    pub(super) fn id(&mut self, label: Option<&[u8]>) -> u16 {
        let Some(label) = label else { return ABSENT };
        if let Some(&id) = self.0.get(label) {
            return id;
        }
        if self.0.len() == MAX_LABELS || label.len() > MAX_LABEL_BYTES {
            return OVERFLOW;
        }
        let id = self.0.len() as u16 + 1;
        self.0.insert(label.to_vec(), id);
        id
    }

    pub(super) fn into_names(self) -> BTreeMap<u16, Vec<u8>> {
        self.0.into_iter().map(|(name, id)| (id, name)).collect()
    }
}
