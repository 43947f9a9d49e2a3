//! The topic that a copy writes: found or planned, judged by its settings, and created.

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use kpart::copy::{Limits, Unfit};

use super::topic::Topic;
use crate::commands::copy::Args;
use crate::kafka::{NewTopic, Settings, Views, patiently};

const TIMESTAMP_TYPE: &str = "message.timestamp.type";
const COMPRESSION: &str = "compression.type";
const CODECS: [&str; 4] = ["gzip", "snappy", "lz4", "zstd"];

pub struct Destination {
    /// Until it is created, this is what it will be.
    pub topic: Topic,
    pub is_missing: bool,
    /// What the writer packs batches with.
    pub compression: String,
    pub notes: Vec<String>,
}

impl Destination {
    pub fn find(views: &Views, args: &Args, source: &Topic, client: &Settings) -> Result<Self> {
        let mut notes = Vec::new();
        let found = Topic::find(views, &args.to)?;
        let is_missing = found.is_none();
        let topic = match found {
            Some(topic) => existing(topic, args, &mut notes)?,
            None => planned(args, source, &mut notes)?,
        };
        if source.limits.compacts && !topic.limits.compacts {
            notes.push(format!(
                "{} is compacted and {} is not, so its retention applies to every key's last value.",
                source.name, topic.name
            ));
        }
        // Not every client can unpack every codec, so the writer picks none of its own accord.
        let of_topic = topic.settings.all.get(COMPRESSION).map(String::as_str);
        let codec = (client.config.get(COMPRESSION)).or(of_topic.filter(|it| CODECS.contains(it)));
        let mut destination = Self {
            compression: codec.unwrap_or("none").to_owned(),
            topic,
            is_missing,
            notes,
        };
        destination.judge(source)?;
        Ok(destination)
    }

    /// Asks whether the brokers would create it.
    pub fn validate(&self, views: &Views) -> Result<()> {
        self.ask_to_create(views, true)
    }

    pub fn create(&mut self, views: &Views, source: &Topic) -> Result<()> {
        if !self.is_missing {
            return Ok(());
        }
        self.ask_to_create(views, false)?;
        let Topic {
            name, partitions, ..
        } = &self.topic;
        patiently(|| views.all.partition_count(name))?;
        let created = Topic::existing(views, name)?;
        ensure!(
            created.partitions == *partitions,
            "someone else has just created {name}, with {} partitions",
            created.partitions
        );
        (self.topic, self.is_missing) = (created, false);
        self.judge(source)
    }

    /// Adds the way out, which depends on whether the topic is there yet.
    pub fn refusal(&self, Unfit { cause, setting }: Unfit) -> Error {
        let name = &self.topic.name;
        match self.is_missing {
            true => anyhow!(
                "{name} was not created, because {cause}. Add --config {setting} to create it \
                 with another setting."
            ),
            false => anyhow!(
                "cannot write to {name}, because {cause}. Change that with kafka-configs --alter \
                 --topic {name} --add-config {setting}, and run the copy again."
            ),
        }
    }

    fn judge(&mut self, source: &Topic) -> Result<()> {
        self.topic.limits.is_compressed = CODECS.contains(&self.compression.as_str());
        (self.topic.limits.suit(&source.limits)).map_err(|unfit| self.refusal(unfit))
    }

    fn ask_to_create(&self, views: &Views, only_validate: bool) -> Result<()> {
        if !self.is_missing {
            return Ok(());
        }
        let new = NewTopic {
            name: self.topic.name.clone(),
            partitions: self.topic.partitions,
            replicas: self.topic.replicas,
            settings: self.topic.settings.own.clone(),
        };
        patiently(|| views.all.create_topic(&new, only_validate))
            .with_context(|| format!("the brokers refuse to create {}", new.name))
    }
}

fn existing(topic: Topic, args: &Args, notes: &mut Vec<String>) -> Result<Topic> {
    let Topic {
        name, partitions, ..
    } = &topic;
    if let Some(given) = args.partitions.filter(|it| it != partitions) {
        bail!(
            "{name} has {partitions} partitions, not {given}: leave out -n, or name a new topic with --to"
        );
    }
    for (setting, value) in &args.config {
        if topic.settings.all.get(setting) != Some(value) {
            let setting = kpart::words::shown(setting.as_bytes());
            notes.push(format!(
                "{name} exists, so --config did not change its {setting}."
            ));
        }
    }
    Ok(topic)
}

fn planned(args: &Args, source: &Topic, notes: &mut Vec<String>) -> Result<Topic> {
    let partitions = args.partitions.with_context(|| {
        format!(
            "the topic {} does not exist. Add -n with a partition count to create it with the \
             settings of {}, which has {}",
            args.to, source.name, source.partitions
        )
    })?;
    let mut changes = args.config.clone();
    if source.limits.overwrites_times && changes.iter().all(|it| it.0 != TIMESTAMP_TYPE) {
        changes.push((TIMESTAMP_TYPE.to_owned(), "CreateTime".to_owned()));
        notes.push(format!(
            "Unlike its source, {} has {TIMESTAMP_TYPE}=CreateTime, so that the records keep their \
             times. You can change that after the copy.",
            args.to
        ));
    }
    let mut settings = source.settings.clone();
    // These name the source's partitions and brokers, during a reassignment.
    settings
        .own
        .retain(|name, _| !name.ends_with(".throttled.replicas"));
    settings.own.extend(changes.clone());
    settings.all.extend(changes);
    Ok(Topic {
        name: args.to.clone(),
        id: None,
        partitions,
        replicas: source.replicas,
        limits: Limits::new(&settings.all),
        settings,
    })
}
