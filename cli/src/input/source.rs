//! A file or standard input as a stream of bytes, with a progress bar.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::output::quoted;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const BUFFER_BYTES: usize = 1 << 18;
/// A read that ends sooner shows no bar.
const QUIET_START: Duration = Duration::from_millis(500);

pub type Source = BufReader<Box<dyn Read>>;

/// Opens `path`, or standard input for `-`. Gzip is unpacked, a byte order mark is dropped, and
/// UTF-16 behind one becomes UTF-8. All other bytes pass untouched.
pub fn open(path: &Path, show_progress: bool) -> Result<Source> {
    let (mut raw, size): (Box<dyn Read>, _) = if path == Path::new("-") {
        (Box::new(io::stdin()), None)
    } else {
        let file = File::open(path).context("cannot open it")?;
        let size = file.metadata()?.len();
        (Box::new(file), (size > 0).then_some(size))
    };
    if show_progress {
        raw = Box::new(Progress::new(raw, size)?);
    }

    let mut raw = BufReader::new(raw);
    let unpacked: Box<dyn Read> = match raw.fill_buf()?.starts_with(&GZIP_MAGIC) {
        true => Box::new(MultiGzDecoder::new(raw)),
        false => Box::new(raw),
    };
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(unpacked);
    Ok(BufReader::with_capacity(BUFFER_BYTES, Box::new(decoded)))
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
