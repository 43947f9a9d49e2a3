//! A wrong type is PHP's `TypeError`. A wrong value is a `Kpart\KpartError`, which is a `ValueError`.

use ext_php_rs::builders::{ClassBuilder, ClassProperty};
use ext_php_rs::convert::IntoZval;
use ext_php_rs::error::Result;
use ext_php_rs::flags::{ClassFlags, DataType, PropertyFlags};
use ext_php_rs::prelude::*;
use ext_php_rs::types::{ZendObject, Zval};
use ext_php_rs::zend::{ClassEntry, ce};

const CLASS: &str = "Kpart\\KpartError";
const CODE_PROPERTY: &str = "errorCode";

/// The class has no Rust data, so PHP creates its objects and gives them a file, line and trace.
pub fn register() -> Result<()> {
    ClassBuilder::new(CLASS)
        .extends((ce::value_error, "\\ValueError"))
        .flags(ClassFlags::Final)
        .property(ClassProperty {
            name: CODE_PROPERTY.into(),
            flags: PropertyFlags::Public,
            default: None,
            docs: &[],
            ty: Some(DataType::String),
            nullable: false,
            readonly: false,
            default_stub: None,
        })
        .registration(|_, _| {})
        .register()
}

#[cold]
pub fn refused(error: kpart::Error) -> PhpException {
    let class = ClassEntry::try_find(CLASS).expect("the class is registered at startup");
    let message = error.to_string();
    let create = || {
        let mut object = ZendObject::new(class);
        object.try_call_method("__construct", vec![&message])?;
        object.set_property(CODE_PROPERTY, error.code())?;
        object.into_zval(false)
    };
    match create() {
        Ok(object) => PhpException::new(message, 0, class).with_object(object),
        Err(failure) => failure.into(),
    }
}

#[cold]
pub fn wrong_type(expectation: &str, value: &Zval) -> PhpException {
    let message = format!("{expectation}, not {}", type_name(value));
    PhpException::new(message, 0, ce::type_error())
}

#[cold]
pub fn wrong_key(subject: &str, value: &Zval) -> PhpException {
    let mut message = format!(
        "{subject} must be a string or null, not {}",
        type_name(value)
    );
    if value.is_long() || value.is_double() {
        message += ". A number has many encodings: choose one with (string), $keyType, \
            Kpart\\encode_int(), Kpart\\encode_long() or Kpart\\encode_short()";
    }
    PhpException::new(message, 0, ce::type_error())
}

fn type_name(value: &Zval) -> String {
    match value.get_type() {
        DataType::Long => "int".into(),
        DataType::Double => "float".into(),
        DataType::True | DataType::False => "bool".into(),
        other => other.to_string().to_lowercase(),
    }
}
