//! Prints include/kpart.h. `make c-header` stores it, and `make test-c` fails if that copy is stale.

use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(root.join("cbindgen.toml"))?)
        .with_src(root.join("src/lib.rs"))
        .generate()?
        .write(std::io::stdout());
    Ok(())
}
