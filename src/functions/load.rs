//! What a GPU and its driver can load.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, ListBuilder, StringViewArray, StringViewBuilder};
use arrow::datatypes::DataType;
use datafusion::common::Result;

use super::arguments::Arguments;
use super::definition::{Definition, Kind, Param};
use crate::arch::{Device, Form, Target, load};

const IMAGE_ARCH: Param = Param(
    "image_arch",
    Kind::Text,
    "An image's target: `sm_90a`, `compute_80`, `lto_90`.",
);
const DEVICE: Param = Param(
    "device",
    Kind::Text,
    "An architecture in `archs` (`sm_103`, `12.1`) or a product in `gpus` (`H100`).",
);

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        name: "load_rule",
        description: "How a GPU can use an image: `native`, `jit` (the driver compiles it), `not_guaranteed` (machine code that crosses to or from a Tegra GPU) or `missing` (not at all).",
        example: "select load_rule('sm_100f', 'B300')",
        params: &[IMAGE_ARCH, DEVICE],
        required: 2,
        returns: || DataType::Utf8View,
        evaluate: load_rule,
    },
    Definition {
        name: "min_driver",
        description: "The oldest driver branch (580 for 580.65.06) that can read an image, going by its PTX version, or a cubin's toolkit, and its compression. A lower bound for versions newer than cuxray; NULL if nothing known sets one.",
        example: "select min_driver('compute_80', ptx_version => '8.7')",
        params: &[
            IMAGE_ARCH,
            Param("ptx_version", Kind::Text, "As in `images`: `8.7`."),
            Param("toolkit", Kind::Text, "As in `images`: `12.8`."),
            Param("compression", Kind::Text, "As in `images`: `zstd`."),
        ],
        required: 1,
        returns: || DataType::Int64,
        evaluate: min_driver,
    },
    Definition {
        name: "driver_branch",
        description: "A driver's branch, to compare with `min_driver`.",
        example: "select driver_branch('580.65.06')",
        params: &[Param(
            "version",
            Kind::Text,
            "Either version that `nvidia-smi` prints: the driver's (`580.65.06`, `580`) or CUDA's (`13.0`).",
        )],
        required: 1,
        returns: || DataType::Int64,
        evaluate: driver_branch,
    },
    Definition {
        name: "device_arch",
        description: "A GPU's architecture, as `archs` names it.",
        example: "select device_arch('RTX 4090')",
        params: &[DEVICE],
        required: 1,
        returns: || DataType::Utf8View,
        evaluate: |arguments| describe_devices(arguments, arch_of),
    },
    Definition {
        name: "device_archs",
        description: "The `device_arch` of several GPUs, as a list.",
        example: "select device_archs('H100,12.1')",
        params: &[Param(
            "devices",
            Kind::Text,
            "Devices, separated by commas.",
        )],
        required: 1,
        returns: || DataType::new_list(DataType::Utf8View, true),
        evaluate: device_archs,
    },
    Definition {
        name: "device_name",
        description: "A GPU's name as `gpus` spells it, or its architecture if no product was named.",
        example: "select device_name('NVIDIA H100 80GB HBM3')",
        params: &[DEVICE],
        required: 1,
        returns: || DataType::Utf8View,
        evaluate: |arguments| describe_devices(arguments, |device| device.to_string()),
    },
];

fn load_rule(arguments: &Arguments) -> Result<ArrayRef> {
    let images = arguments.texts(0, str::parse::<Target>)?;
    let devices = arguments.texts(1, str::parse::<Device>)?;
    let rules = (images.into_iter().zip(devices))
        .map(|(image, device)| Some(load::rule(image?, device?.limits.sm).name()));
    Ok(Arc::new(StringViewArray::from_iter(rules)))
}

fn min_driver(arguments: &Arguments) -> Result<ArrayRef> {
    let images = arguments.texts(0, str::parse::<Target>)?;
    let ptx_versions = arguments.texts(1, version)?;
    let toolkits = arguments.texts(2, version)?;
    let zstd = arguments.texts(3, |text| Result::<_>::Ok(text == "zstd"))?;
    let drivers = (0..arguments.rows()).map(|row| {
        let for_code = match images[row]?.form {
            Form::Ptx => ptx_versions[row].and_then(load::driver_for_ptx),
            _ => toolkits[row].and_then(|(major, _)| load::driver_for_toolkit(major)),
        };
        let for_compression = (zstd[row] == Some(true)).then_some(load::ZSTD_DRIVER);
        for_code.max(for_compression).map(i64::from)
    });
    Ok(Arc::new(Int64Array::from_iter(drivers)))
}

fn driver_branch(arguments: &Arguments) -> Result<ArrayRef> {
    let branches = arguments.texts(0, |text| load::driver_branch(text).map(i64::from))?;
    Ok(Arc::new(Int64Array::from(branches)))
}

fn arch_of(device: Device) -> String {
    Target::sass(device.limits.sm).to_string()
}

fn device_archs(arguments: &Arguments) -> Result<ArrayRef> {
    let read = |list: &str| {
        list.split(',')
            .map(|name| name.parse().map(arch_of))
            .collect()
    };
    let mut lists = ListBuilder::new(StringViewBuilder::new());
    for archs in arguments.texts::<Vec<_>, _>(0, read)? {
        lists.append_option(archs.map(|archs| archs.into_iter().map(Some)));
    }
    Ok(Arc::new(lists.finish()))
}

fn describe_devices(arguments: &Arguments, describe: fn(Device) -> String) -> Result<ArrayRef> {
    let texts = arguments.texts(0, |text| text.parse().map(describe))?;
    Ok(Arc::new(StringViewArray::from_iter(texts)))
}

/// The major and minor numbers of `12`, `12.8` or `12.8.93`.
fn version(text: &str) -> Result<(u32, u32), String> {
    let mut numbers = text.split('.').map(str::parse);
    match (numbers.next(), numbers.next().unwrap_or(Ok(0))) {
        (Some(Ok(major)), Ok(minor)) => Ok((major, minor)),
        _ => Err(format!("{text:?} is not a version such as 12.8")),
    }
}
