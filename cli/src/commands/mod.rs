//! The commands that answer from keys alone, without a topic.

pub mod clients;
pub mod compare;
mod generate;
pub mod moves;
pub mod partition;
pub mod spread;
mod spread_report;

/// A rule with the name that the user chose it by.
#[derive(Clone, Debug)]
pub struct NamedRule {
    pub name: String,
    pub rule: kpart::Rule,
}

impl std::str::FromStr for NamedRule {
    type Err = kpart::Error;

    fn from_str(name: &str) -> Result<Self, kpart::Error> {
        Ok(Self {
            rule: kpart::Rule::from_name(name)?,
            name: name.to_owned(),
        })
    }
}
