//! A topic's ends at one moment, stored so that a later audit starts exactly there.
//! docs/audit-json.md describes the format.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kpart::audit::Start;
use kpart::words::{exact_time, shown};
use serde::{Deserialize, Serialize};

const FORMAT: &str = "kpart-bookmark";
const VERSION: u64 = 1;
/// Room for more partitions than an audit takes.
const MAX_FILE_BYTES: u64 = 8 << 20;
const START_AGAIN: &str = "Delete the bookmark to save a new one";

#[derive(Serialize, Deserialize)]
pub struct Bookmark {
    format: String,
    version: u64,
    pub topic: Option<String>,
    topic_id: Option<String>,
    pub saved_at: String,
    /// The next offset of each partition, from partition 0 on.
    pub offsets: Vec<i64>,
}

impl Bookmark {
    pub fn new(topic: Option<String>, topic_id: Option<String>, offsets: Vec<i64>) -> Self {
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            topic,
            topic_id,
            saved_at: exact_time(jiff::Timestamp::now().as_millisecond()),
            offsets,
        }
    }

    /// `None` where there is no such file.
    pub fn load(path: &Path) -> Result<Option<Self>> {
        /// What every version has.
        #[derive(Deserialize)]
        struct Label {
            format: String,
            version: u64,
        }
        let file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.context("cannot open it")?,
        };
        let mut text = Vec::new();
        file.take(MAX_FILE_BYTES)
            .read_to_end(&mut text)
            .context("cannot read it")?;
        let label = serde_json::from_slice::<Label>(&text)
            .ok()
            .filter(|it| it.format == FORMAT);
        let version = label.context("it is not a bookmark, or is cut short. To save one, name a file that does not exist")?.version;
        ensure!(
            version == VERSION,
            "it is a bookmark of version {version}, and this kpart reads version {VERSION}"
        );
        let bookmark = serde_json::from_slice::<Self>(&text)
            .ok()
            .filter(|it| it.offsets.iter().all(|&it| it >= 0));
        bookmark
            .with_context(|| format!("its fields are damaged. {START_AGAIN}"))
            .map(Some)
    }

    /// The file appears whole or not at all, and replaces none.
    pub fn save(&self, path: &Path) -> Result<()> {
        let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
        let mut file = tempfile::Builder::new()
            .make_in(folder.unwrap_or(Path::new(".")), |it| File::create_new(it))?;
        writeln!(file, "{}", serde_json::to_string(self)?)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path)?;
        Ok(())
    }

    pub fn start(&self) -> Start {
        Start::Offsets((0..).zip(self.offsets.iter().copied()).collect())
    }

    pub fn check_name(&self, topic: &str) -> Result<()> {
        match self.topic.as_deref().filter(|&own| own != topic) {
            Some(own) => bail!(
                "the bookmark is of the topic {}, not {}",
                shown(own.as_bytes()),
                shown(topic.as_bytes())
            ),
            None => Ok(()),
        }
    }

    /// The offsets of one log mean nothing in another.
    #[cfg(feature = "live")]
    pub fn check_log(&self, topic_id: Option<String>, ends: &[i64]) -> Result<()> {
        let is_same = (self.topic_id.as_ref().zip(topic_id)).is_none_or(|(own, now)| *own == now);
        ensure!(
            is_same,
            "the topic was made again since the bookmark, or is in another cluster. {START_AGAIN}"
        );
        let fits = self.offsets.len() <= ends.len()
            && self.offsets.iter().zip(ends).all(|(own, end)| own <= end);
        ensure!(
            fits,
            "the bookmark lies past the topic's end, so the topic was cut or made again. {START_AGAIN}"
        );
        Ok(())
    }
}
