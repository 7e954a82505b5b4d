//! What a column of text can hold.
//!
//! A table's DDL lists a column's values with `check (column in ('a', 'b'))`. Targets, devices,
//! versions, opcodes and rules have the same column names in every table, but for those that its header lists.

use crate::schema::TableDef;

#[derive(Clone, Debug, PartialEq)]
pub enum Domain {
    /// Such as `sm_90a` or `compute_80`.
    Target,
    /// A GPU's architecture, for which a product's name may stand.
    Device,
    /// A name in `gpus`.
    Product,
    /// Such as `12.8`.
    Version,
    SassOpcode,
    PtxOpcode,
    /// The name of a stock rule, or of one that `--rules` adds.
    Rule,
    OneOf(Vec<&'static str>),
}

impl Domain {
    pub fn declared(table: &TableDef, column: &str) -> Option<Self> {
        if let Some((_, rest)) = table.ddl.split_once(&format!("check ({column} in ('")) {
            let values = rest.split("'))").next()?.split('\'').step_by(2);
            return Some(Self::OneOf(values.collect()));
        }
        Some(match column {
            _ if table.has_property("products", column) => Self::Product,
            _ if table.has_property("devices", column) => Self::Device,
            "device" | "gpu_arch" => Self::Device,
            "arch" | "image_arch" | "launch_arch" | "virtual_arch" | "ptx_arch" => Self::Target,
            "gpu" => Self::Product,
            "toolkit" | "ptx_version" | "capability" => Self::Version,
            _ if table.has_property("ptx_opcodes", column) => Self::PtxOpcode,
            "opcode" => Self::SassOpcode,
            "rule" | "primary_rule" | "secondary_rule" => Self::Rule,
            _ => return None,
        })
    }

    /// Whether its values are in the order of their numbers, which is not that of their text.
    pub fn is_numbered(&self) -> bool {
        matches!(self, Self::Target | Self::Device | Self::Version)
    }
}
