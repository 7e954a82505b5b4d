//! What a host needs to know in order to offer the commands.

use std::any::TypeId;
use std::path::PathBuf;

use clap::{Arg, ArgAction};
use serde_json::{Value, json};

use crate::arch::Dim3;
use crate::cli;
use crate::commands::{Argument, Axis, Devices, public};
use crate::error::Error;
use crate::estimate;

/// Each command of the program by its name, with its `about` and its `arguments`.
pub fn commands() -> Value {
    let describe = |command: &clap::Command| {
        let shown = command.get_arguments().filter(|it| !it.is_hide_set());
        let about = command.get_about().map(ToString::to_string);
        let arguments = Value::from_iter(shown.map(argument));
        let name = command.get_name().to_owned();
        (name, json!({"about": about, "arguments": arguments}))
    };
    cli::command().get_subcommands().map(describe).collect()
}

fn argument(arg: &Arg) -> Value {
    let types = [
        (TypeId::of::<bool>(), "bool"),
        (TypeId::of::<u8>(), "integer"),
        (TypeId::of::<u32>(), "integer"),
        (TypeId::of::<u64>(), "integer"),
        (TypeId::of::<f64>(), "float"),
        (TypeId::of::<PathBuf>(), "path"),
        (TypeId::of::<Dim3>(), "shape"),
        (TypeId::of::<Argument>(), "pair"),
        (TypeId::of::<Axis>(), "macro"),
        (TypeId::of::<estimate::Argument>(), "parameter"),
    ];
    let parser = arg.get_value_parser();
    let known = types.iter().find(|it| parser.type_id() == it.0);
    let is_switch = matches!(arg.get_action(), ArgAction::SetTrue);
    let choices = parser.possible_values().filter(|_| !is_switch);
    let choices = choices.into_iter().flatten();
    json!({
        "name": arg.get_long().unwrap_or(arg.get_id().as_str()).replace('-', "_"),
        "is_positional": arg.is_positional(),
        "is_required": arg.is_required_set(),
        "is_repeated": matches!(arg.get_action(), ArgAction::Append),
        "type": if is_switch { "bool" } else { known.map_or("text", |it| it.1) },
        "delimiter": arg.get_value_delimiter(),
        "value_name": arg.get_value_names().and_then(|it| it.first()).map(|it| it.as_str()),
        "choices": Value::from_iter(choices.map(|it| it.get_name().to_owned())),
        "help": arg.get_help().map(ToString::to_string),
    })
}

/// The name and the architecture's number of each GPU that `--device` takes a text for.
pub fn devices(text: &str) -> Result<Vec<(String, u32)>, Error> {
    let devices = Devices::named(&[text.to_owned()]).map_err(public)?.all;
    Ok(Vec::from_iter(
        devices.iter().map(|it| (it.to_string(), it.limits.sm)),
    ))
}
