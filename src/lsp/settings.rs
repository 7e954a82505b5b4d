//! What the editor's settings can say. None of them names a program or makes one compile.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::commands::Devices;
use crate::engine::Scope;
use crate::ingest::is_on_network;

#[derive(Default)]
pub struct Settings {
    /// Further folders of build outputs. A relative one lies in each folder of the workspace.
    pub outputs: Vec<PathBuf>,
    /// The GPU alone, for kernels that record their launch.
    pub on_device: Scope,
    pub launched: Scope,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Given {
    outputs: Vec<String>,
    device: String,
    threads: Value,
    grid: Value,
    smem_dynamic: Value,
}

impl Settings {
    pub fn parse(given: Value) -> Result<Self> {
        let given = serde_json::from_value::<Option<Given>>(given)?.unwrap_or_default();
        let mut on_device = Scope::default();
        if !given.device.is_empty() {
            let devices = Devices::named(&[given.device])?.all;
            ensure!(devices.len() == 1, "`device` must name one GPU");
            on_device.launch.devices = devices.into();
        }
        let mut launched = on_device.clone();
        for (name, value) in [
            ("threads", given.threads),
            ("grid", given.grid),
            ("smem_dynamic", given.smem_dynamic),
        ] {
            match value {
                Value::Null => {}
                Value::String(text) => launched.set(name, &text)?,
                number => launched.set(name, &number.to_string())?,
            }
        }
        let is_local = !given.outputs.iter().any(|it| is_on_network(it));
        ensure!(is_local, "`outputs` cannot name another host");
        Ok(Self {
            outputs: given.outputs.into_iter().map(PathBuf::from).collect(),
            on_device,
            launched,
        })
    }
}
