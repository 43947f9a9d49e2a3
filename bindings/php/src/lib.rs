//! The PHP extension. It converts values and errors; the logic is in the `kpart` crate.
//!
//! ext-php-rs runs each function under a guard that turns a panic into an `Error`.
//! `kpart.stub.php` documents what PHP sees.

mod arguments;
mod batch;
mod clients;
mod encoders;
mod error;
mod placement;
mod router;
mod scheme_choice;

use ext_php_rs::prelude::*;

fn startup(_type: i32, _module: i32) -> i32 {
    error::register().map_or(-1, |()| 0)
}

#[php_module]
#[php(startup = "startup")]
pub fn get_module(module: ModuleBuilder) -> ModuleBuilder {
    [
        placement::register,
        batch::register,
        clients::register,
        encoders::register,
        router::register,
    ]
    .iter()
    .fold(module.name("kpart"), |module, register| register(module))
}
