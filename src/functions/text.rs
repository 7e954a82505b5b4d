//! Functions that make values readable.

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int64Array, StringViewArray};
use datafusion::common::Result;
use twox_hash::XxHash3_64;

use super::arguments::{Arguments, Evaluate};
use crate::arch::Target;
use crate::{names, units};

pub const FUNCTIONS: &[(&str, Evaluate)] = &[
    ("demangle", |call| map_names(call, names::demangle)),
    ("name_template", |call| map_names(call, names::template)),
    ("name_without_params", |call| {
        map_names(call, names::without_params)
    }),
    ("name_outline", |call| {
        map_names(call, |name| {
            names::Outline::of(&names::demangle(name)).to_string()
        })
    }),
    ("is_inductor", |call| {
        let verdicts = call.texts(0, |name| Result::<_>::Ok(names::is_inductor(name)))?;
        Ok(Arc::new(BooleanArray::from(verdicts)))
    }),
    ("arch_sm", |call| {
        let targets = call.texts(0, |text| Ok::<_, Infallible>(text.parse::<Target>().ok()))?;
        let numbers = targets.into_iter().map(|it| Some(i64::from(it??.sm)));
        Ok(Arc::new(Int64Array::from_iter(numbers)))
    }),
    ("cdiv", |call| {
        let pairs = call.integers(0)?.into_iter().zip(call.integers(1)?);
        let up =
            |a: i64, b: i64| Some(a.checked_div(b)? + i64::from(a % b != 0 && (a < 0) == (b < 0)));
        Ok(Arc::new(Int64Array::from_iter(
            pairs.map(|(a, b)| up(a?, b?)),
        )))
    }),
    ("bar", bars),
    ("file_key", file_key),
    ("text_hash", |call| hash_texts(call, |text| text.into())),
    ("name_hash", |call| {
        hash_texts(call, names::without_module_ids)
    }),
    ("nanoseconds", |call| with_unit(call, units::human_time)),
    ("bytes", |call| with_unit(call, units::human_bytes)),
];

fn map_names(arguments: &Arguments, map: fn(&str) -> String) -> Result<ArrayRef> {
    let names = arguments.texts(0, |name| Result::<_>::Ok(map(name)))?;
    Ok(Arc::new(StringViewArray::from_iter(names)))
}

pub fn bar(percent: i64, width: usize) -> String {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (percent.clamp(0, 100) as usize * width.min(200) * 8 + 50) / 100;
    "█".repeat(eighths / 8) + PARTS[eighths % 8]
}

fn bars(arguments: &Arguments) -> Result<ArrayRef> {
    let draw = |(percent, width): (Option<i64>, Option<u32>)| Some(bar(percent?, width? as usize));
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

fn with_unit(arguments: &Arguments, text: fn(i64) -> String) -> Result<ArrayRef> {
    let texts = arguments.integers(0)?.into_iter().map(|it| it.map(text));
    Ok(Arc::new(StringViewArray::from_iter(texts)))
}
