//! Functions that make values readable.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringViewArray};
use arrow::datatypes::DataType;
use datafusion::common::Result;
use twox_hash::XxHash3_64;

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
        evaluate: |arguments| map_names(arguments, names::demangle),
    },
    Definition {
        name: "name_template",
        description: "A demangled name as in the `template` column: template arguments folded to `<…>`, and no parameters.",
        example: "select name_template('void scale<float, 4>(float*)')",
        params: &[Param("name", Kind::Text, "A demangled name.")],
        required: 1,
        returns: || DataType::Utf8View,
        evaluate: |arguments| map_names(arguments, names::template),
    },
    Definition {
        name: "name_without_params",
        description: "A demangled name without its return type and parameters. Template arguments stay.",
        example: "select name_without_params('void scale<float, 4>(float*)')",
        params: &[Param("name", Kind::Text, "A demangled name.")],
        required: 1,
        returns: || DataType::Utf8View,
        evaluate: |arguments| map_names(arguments, names::without_params),
    },
    Definition {
        name: "bar",
        description: "A bar of block characters for a chart in a table, to an eighth of a character.",
        example: "select bar(37.5, 20)",
        params: &[
            Param(
                "percent",
                Kind::Number,
                "How much of the width to fill, from 0 to 100.",
            ),
            Param(
                "width",
                Kind::Integer,
                "The characters of a full bar, up to 200. 20 if left out.",
            ),
        ],
        required: 1,
        returns: || DataType::Utf8View,
        evaluate: bar,
    },
    Definition {
        name: "file_key",
        description: "A file's name without its folders, version numbers and Python build tags, so that it matches between releases.",
        example: "select file_key('dist/libk.so.1.2')",
        params: &[Param(
            "path",
            Kind::Text,
            "A path, which may reach into an archive.",
        )],
        required: 1,
        returns: || DataType::Utf8View,
        evaluate: file_key,
    },
    Definition {
        name: "text_hash",
        description: "A 64-bit hash (XXH3). Grouping by it is several times faster than by a long name.",
        example: "select text_hash('void scale<float, 4>(float*)')",
        params: &[Param("text", Kind::Text, "Any text.")],
        required: 1,
        returns: || DataType::Int64,
        evaluate: |arguments| hash_texts(arguments, |text| text.into()),
    },
    Definition {
        name: "name_hash",
        description: "As `text_hash`, of a symbol without the marks of its translation unit. It groups as `name` does, with no demangling.",
        example: "select name_hash('_Z5scalePfi')",
        params: &[Param("mangled", Kind::Text, "A mangled name.")],
        required: 1,
        returns: || DataType::Int64,
        evaluate: |arguments| hash_texts(arguments, names::without_module_ids),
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

fn map_names(arguments: &Arguments, map: fn(&str) -> String) -> Result<ArrayRef> {
    let names = arguments.texts(0, |name| Result::<_>::Ok(map(name)))?;
    Ok(Arc::new(StringViewArray::from_iter(names)))
}

fn bar(arguments: &Arguments) -> Result<ArrayRef> {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let draw = |(percent, width): (Option<i64>, Option<u32>)| {
        let eighths = (percent?.clamp(0, 100) as usize * width?.min(200) as usize * 8 + 50) / 100;
        Some("█".repeat(eighths / 8) + PARTS[eighths % 8])
    };
    let sizes = arguments
        .integers(0)?
        .into_iter()
        .zip(arguments.counts(1, Some(20))?);
    Ok(Arc::new(StringViewArray::from_iter(sizes.map(draw))))
}

fn file_key(arguments: &Arguments) -> Result<ArrayRef> {
    let keys = arguments.texts(0, |path| {
        Result::<_>::Ok(names::unversioned_file_name(path))
    })?;
    Ok(Arc::new(StringViewArray::from_iter(keys)))
}

fn hash_texts(arguments: &Arguments, part: fn(&str) -> Cow<str>) -> Result<ArrayRef> {
    let hash =
        |text: &str| Result::<_>::Ok(XxHash3_64::oneshot(part(text).as_bytes()).cast_signed());
    Ok(Arc::new(Int64Array::from(arguments.texts(0, hash)?)))
}

fn bytes(arguments: &Arguments) -> Result<ArrayRef> {
    let sizes = arguments
        .integers(0)?
        .into_iter()
        .map(|size| size.map(units::human_bytes));
    Ok(Arc::new(StringViewArray::from_iter(sizes)))
}
