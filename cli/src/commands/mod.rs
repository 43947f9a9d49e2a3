//! One module for each command.

pub mod audit;
pub mod clients;
pub mod cluster_wide;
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

impl NamedRule {
    pub fn check_expectable(&self) -> anyhow::Result<()> {
        let name = &self.name;
        anyhow::ensure!(
            self.rule.scheme().is_some(),
            "{name} ignores the key, so there is no placement to expect"
        );
        Ok(())
    }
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
