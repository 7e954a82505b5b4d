//! The words that the built-in tables can print. Each table is loaded only once an iterator comes to it.

use super::builtin::TABLES;
use super::table::Table;
use super::template::{Source, Template};
use super::{Decoder, Value};

fn tables() -> impl Iterator<Item = &'static Table> {
    (TABLES.iter()).filter_map(|(sms, _)| Some(Decoder::for_sm(sms[0])?.table()))
}

fn spelled(table: &'static Table, spelling: u16) -> impl Iterator<Item = &'static str> {
    let names = table.spellings[usize::from(spelling)].1.iter().flatten();
    names.map(|name| name.0)
}

/// With repeats.
pub fn opcodes() -> impl Iterator<Item = &'static str> {
    tables().flat_map(|table| {
        let spellings = table.forms.iter().filter_map(|it| it.mnemonic.first());
        spellings.flat_map(move |&it| spelled(table, it))
    })
}

/// Those of the chosen opcodes, with repeats.
pub fn modifiers(is_chosen: impl Fn(&str) -> bool + Copy) -> impl Iterator<Item = &'static str> {
    let aliases = ["MOV", "IADD", "SHL"].into_iter();
    let of_table = move |table: &'static Table| {
        (table.forms.iter())
            .filter_map(|form| form.mnemonic.split_first())
            .filter(move |(opcode, _)| spelled(table, **opcode).any(is_chosen))
            .flat_map(move |(_, rest)| rest.iter().flat_map(move |&it| spelled(table, it)))
    };
    (aliases.filter(move |_| is_chosen("IMAD"))).chain(tables().flat_map(of_table))
}

/// The names, suffixes and prefixes in operands, such as `SR_TID`, `H0_H0` and `desc`, with repeats.
pub fn operand_words() -> impl Iterator<Item = &'static str> {
    let of_template = |Template(operand, sources): &'static Template| {
        let own = match operand.value {
            Value::Name(name) => [name, ""],
            Value::Constant { address, .. } => ["c", address.base_suffix],
            Value::Memory {
                prefix, address, ..
            } => [prefix, address.base_suffix],
            _ => ["", ""],
        };
        let others = sources.iter().flat_map(|source| match source {
            Source::Named(_, names) => &names.1[..],
            _ => &[],
        });
        (own.into_iter().chain([operand.suffix, "reuse"])).chain(others.map(|name| name.0))
    };
    let texts = tables().flat_map(move |table| table.templates.iter().flat_map(of_template));
    texts.flat_map(|text| text.split('.'))
}
