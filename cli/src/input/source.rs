//! A file or standard input, opened with a progress bar.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use kpart::words::quoted;
use kpart_dumps::Dump;

/// A read that ends sooner shows no bar.
const QUIET_START: Duration = Duration::from_millis(500);

/// Opens `path`, or standard input for `-`.
pub fn open(path: &Path, show_progress: bool) -> Result<Dump> {
    let file = (path != Path::new("-"))
        .then(|| File::open(path).context("cannot open it"))
        .transpose()?;
    let (mut raw, size): (Box<dyn Read>, _) = match &file {
        Some(file) => (Box::new(file.try_clone()?), file.metadata()?.len()),
        None => (Box::new(io::stdin()), 0),
    };
    if show_progress {
        raw = Box::new(Progress::new(raw, (size > 0).then_some(size))?);
    }
    Ok(Dump::from_reader(raw, file)?)
}

/// What messages call the input.
pub fn name(path: &Path) -> String {
    if path == Path::new("-") {
        return "standard input".to_owned();
    }
    quoted(path.as_os_str().as_encoded_bytes())
}

/// The bar draws on standard error, and only when that is a terminal.
struct Progress {
    inner: Box<dyn Read>,
    bar: ProgressBar,
    show_at: Option<Instant>,
}

impl Progress {
    fn new(inner: Box<dyn Read>, size: Option<u64>) -> Result<Self> {
        let template = match size {
            Some(_) => "{bar:40} {bytes} of {total_bytes}, {eta} left",
            None => "{spinner} {bytes} read",
        };
        let bar = ProgressBar::with_draw_target(size, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template)?)
            .with_finish(ProgressFinish::AndClear);
        Ok(Self {
            inner,
            bar,
            show_at: Some(Instant::now() + QUIET_START),
        })
    }
}

impl Read for Progress {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        if self.show_at.take_if(|at| Instant::now() >= *at).is_some() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(length as u64);
        Ok(length)
    }
}
