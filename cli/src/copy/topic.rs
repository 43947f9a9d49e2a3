//! One of a copy's two topics, as the brokers described it at the start.

use anyhow::{Context, Result, ensure};
use kpart::PartitionCount;
use kpart::copy::Limits;

use crate::kafka::{Failure, TopicSettings, Views, patiently};

pub struct Topic {
    pub name: String,
    pub id: Option<String>,
    pub partitions: PartitionCount,
    pub replicas: usize,
    pub settings: TopicSettings,
    pub limits: Limits,
}

impl Topic {
    pub fn find(views: &Views, name: &str) -> Result<Option<Self>> {
        let Some(shape) = patiently(|| views.all.shape(name))? else {
            return Ok(None);
        };
        let settings = patiently(|| views.all.topic_settings(name))
            .with_context(|| format!("cannot read the settings of {name}"))?;
        Ok(Some(Self {
            name: name.to_owned(),
            id: id_of(views, name)?,
            partitions: shape.partitions,
            replicas: shape.replicas,
            limits: Limits::new(&settings.all),
            settings,
        }))
    }

    pub fn existing(views: &Views, name: &str) -> Result<Self> {
        Self::find(views, name)?.with_context(|| format!("the topic {name} does not exist"))
    }

    /// Without both ids, nothing shows that.
    pub fn is_other_than(&self, id: &Option<String>) -> bool {
        self.id.is_some() && id.is_some() && self.id != *id
    }

    /// Its present partition count, if it is still the same topic.
    pub fn count_again(&self, views: &Views) -> Result<PartitionCount> {
        let count = patiently(|| views.all.partition_count(&self.name))?;
        ensure!(
            !self.is_other_than(&id_of(views, &self.name)?),
            "{} has been deleted and made again during the copy",
            self.name
        );
        Ok(count)
    }
}

fn id_of(views: &Views, name: &str) -> Result<Option<String>> {
    match patiently(|| views.all.topic_id(name)) {
        // Services that only speak Kafka's protocol may not have this request.
        Err(error) if error.downcast_ref().is_some_and(Failure::is_lasting) => Ok(None),
        id => id,
    }
}
