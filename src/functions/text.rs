//! Functions that make values readable.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewArray};
use arrow::datatypes::DataType;
use datafusion::common::Result;

use super::arguments::Arguments;
use super::definition::{Definition, Kind, Param};
use crate::{names, units};

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        name: "demangle",
        description: "The C++ name behind a symbol. Any other text comes back unchanged.",
        example: "select demangle('_Z5scalePfi')",
        params: &[Param("name", Kind::Text, "A mangled name.")],
        required: 1,
        returns: || DataType::Utf8View,
        evaluate: demangle,
    },
    Definition {
        name: "bytes",
        description: "A size as text for people to read, in binary units.",
        example: "select bytes(1572864)",
        params: &[Param("n", Kind::Number, "A number of bytes.")],
        required: 1,
        returns: || DataType::Utf8View,
        evaluate: bytes,
    },
];

fn demangle(arguments: &Arguments) -> Result<ArrayRef> {
    let names = arguments.texts(0, |name| Result::<_>::Ok(names::demangle(name)))?;
    Ok(Arc::new(StringViewArray::from_iter(names)))
}

fn bytes(arguments: &Arguments) -> Result<ArrayRef> {
    let sizes = arguments
        .integers(0)?
        .into_iter()
        .map(|size| size.map(units::human_bytes));
    Ok(Arc::new(StringViewArray::from_iter(sizes)))
}
