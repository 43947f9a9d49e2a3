//! The files that a command writes beside its standard output.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::input::source;

/// `paths` has every file that the command reads or writes.
pub fn check_distinct<'a>(paths: impl IntoIterator<Item = &'a Option<PathBuf>>) -> Result<()> {
    let paths: Vec<PathBuf> = (paths.into_iter().flatten())
        .map(|path| fs::canonicalize(path).unwrap_or_else(|_| path.clone()))
        .collect();
    for (index, path) in paths.iter().enumerate() {
        ensure!(
            !paths[..index].contains(path),
            "{} is named twice, and would be overwritten",
            source::name(path)
        );
    }
    Ok(())
}

pub fn save(
    path: Option<&Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let saved = File::create(path).and_then(|file| {
        let mut file = BufWriter::new(file);
        write(&mut file)?;
        file.flush()
    });
    saved.with_context(|| format!("cannot write {}", source::name(path)))
}
