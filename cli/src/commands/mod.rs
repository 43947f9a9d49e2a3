//! One module for each command.

pub mod audit;
pub mod clients;
pub mod compare;
pub mod copy;
mod generate;
pub mod joinable;
pub mod moves;
pub mod partition;
pub mod spread;
mod spread_report;
pub mod trace;
pub mod wait;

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
