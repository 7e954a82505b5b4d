//! `occupancy_cliffs` and `nearest_cliff`.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, Float64Array, Int64Array, ListArray, StringViewArray, StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;

use super::arguments::Arguments;
use super::definition::Definition;
use super::occupancy::{LAUNCH, launches, structs};
use crate::arch::cliffs::{Cliff, cliffs};
use crate::arch::occupancy::Resource;

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        name: "occupancy_cliffs",
        description: "The smallest changes to registers alone, or shared memory alone, that gain or lose a block: a list of up to four structs, the nearest in proportion first. Each has `kind` (`gain`, `loss`), `resource` (`registers`, `shared_memory`), the first value past the edge (`at`), the way there (`delta`), the `blocks_per_sm` and `occupancy_pct` (to one decimal) there, and a `summary` for people.",
        example: "select unnest(occupancy_cliffs('sm_90', 72, 256, 16384))",
        params: LAUNCH,
        required: 3,
        returns: || DataType::List(list_item()),
        evaluate: all,
    },
    Definition {
        name: "nearest_cliff",
        description: "The first of `occupancy_cliffs`, or NULL if there is none.",
        example: "select nearest_cliff('sm_120', 168, 256)['summary']",
        params: LAUNCH,
        required: 3,
        returns: || to_structs(&[]).data_type().clone(),
        evaluate: nearest,
    },
];

fn find(arguments: &Arguments) -> Result<Vec<Option<Vec<Cliff>>>> {
    let find = |(limits, launch)| cliffs(limits, launch);
    Ok(launches(arguments)?
        .into_iter()
        .map(|launch| launch.map(find))
        .collect())
}

fn all(arguments: &Arguments) -> Result<ArrayRef> {
    let lists = find(arguments)?;
    let items: Vec<_> = lists
        .iter()
        .flatten()
        .flatten()
        .copied()
        .map(Some)
        .collect();
    Ok(Arc::new(ListArray::try_new(
        list_item(),
        OffsetBuffer::from_lengths(lists.iter().map(|list| list.as_ref().map_or(0, Vec::len))),
        Arc::new(to_structs(&items)),
        Some(lists.iter().map(Option::is_some).collect()),
    )?))
}

fn nearest(arguments: &Arguments) -> Result<ArrayRef> {
    let firsts = find(arguments)?
        .into_iter()
        .map(|list| list?.first().copied());
    Ok(Arc::new(to_structs(&firsts.collect::<Vec<_>>())))
}

fn list_item() -> FieldRef {
    Arc::new(Field::new_list_field(
        to_structs(&[]).data_type().clone(),
        true,
    ))
}

fn to_structs(cliffs: &[Option<Cliff>]) -> StructArray {
    let each = || cliffs.iter().map(Option::as_ref);
    let texts = |text: fn(&Cliff) -> String| -> ArrayRef {
        Arc::new(StringViewArray::from_iter(
            each().map(|cliff| cliff.map(text)),
        ))
    };
    let integers = |value: fn(&Cliff) -> i64| -> ArrayRef {
        Arc::new(Int64Array::from_iter(each().map(|cliff| cliff.map(value))))
    };
    let percent = |cliff: &Cliff| (cliff.beyond.percent * 10.0).round() / 10.0;
    let percents = Float64Array::from_iter(each().map(|cliff| cliff.map(percent)));
    let columns = [
        (
            "kind",
            texts(|cliff| if cliff.delta < 0 { "gain" } else { "loss" }.to_owned()),
        ),
        ("resource", texts(|cliff| cliff.resource.name().to_owned())),
        ("at", integers(|cliff| cliff.at.into())),
        ("delta", integers(|cliff| cliff.delta)),
        (
            "blocks_per_sm",
            integers(|cliff| cliff.beyond.blocks.into()),
        ),
        ("occupancy_pct", Arc::new(percents)),
        ("summary", texts(summary)),
    ];
    structs(cliffs, &columns)
}

/// `33.3% at 128 regs (-40)`.
fn summary(cliff: &Cliff) -> String {
    let Cliff {
        at, delta, beyond, ..
    } = cliff;
    let unit = match cliff.resource {
        Resource::Registers => "regs",
        _ => "B smem",
    };
    match beyond.blocks {
        0 => format!("no launch at {at} {unit} ({delta:+})"),
        _ => format!("{:.1}% at {at} {unit} ({delta:+})", beyond.percent),
    }
}
