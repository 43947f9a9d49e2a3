//! Small numbers for text that many records repeat: a header's value, or a list of headers' names.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Placement;

const MAX_NAMES: usize = 1000;
const MAX_NAME_BYTES: usize = 1024;

pub const ABSENT: u16 = 0;
/// Stands for every name past the limits.
pub const OVERFLOW: u16 = u16::MAX;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Names(BTreeMap<Vec<u8>, u16>);

impl Names {
    pub fn id(&mut self, name: Option<&[u8]>) -> u16 {
        let Some(name) = name else { return ABSENT };
        if let Some(&id) = self.0.get(name) {
            return id;
        }
        if self.0.len() == MAX_NAMES || name.len() > MAX_NAME_BYTES {
            return OVERFLOW;
        }
        let id = self.0.len() as u16 + 1;
        self.0.insert(name.to_vec(), id);
        id
    }

    /// Returns the id here of each id there.
    pub fn merge(&mut self, other: Self) -> BTreeMap<u16, u16> {
        let names = other.0.into_iter();
        names.map(|(name, id)| (id, self.id(Some(&name)))).collect()
    }

    pub fn by_id(self) -> BTreeMap<u16, Vec<u8>> {
        self.0.into_iter().map(|(name, id)| (id, name)).collect()
    }
}

/// Turns one audit's ids into those of the audit that it is merged into.
pub struct Renumbering {
    pub labels: BTreeMap<u16, u16>,
    pub header_names: BTreeMap<u16, u16>,
}

impl Renumbering {
    pub fn label(&self, id: u16) -> u16 {
        self.labels.get(&id).copied().unwrap_or(id)
    }

    pub fn apply(&self, placement: Placement) -> Placement {
        let names = placement.header_names;
        Placement {
            label: self.label(placement.label),
            header_names: self.header_names.get(&names).copied().unwrap_or(names),
            ..placement
        }
    }
}
