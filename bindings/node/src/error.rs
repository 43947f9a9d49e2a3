//! Errors as JavaScript sees them: napi makes the status the `code` property.

pub type Error = napi::Error<&'static str>;
pub type Result<T> = std::result::Result<T, Error>;

#[cold]
pub fn thrown(error: kpart::Error) -> Error {
    match error {
        kpart::Error::InvalidOption(_) => bad_argument(error),
        _ => Error::new(error.code(), error),
    }
}

#[cold]
pub fn bad_argument(message: impl ToString) -> Error {
    Error::new("invalid_argument", message)
}
