//! The variants to try, and the launch of each. The user's expressions run as one query over their macros.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, anyhow, ensure};
use regex::{Captures, Regex};
use serde_json::Value;

use super::{Axis, Tune};
use crate::arch::Dim3;
use crate::commands::plan::{Context, stock};
use crate::engine::{self, quote};
use crate::queries::Call;
use crate::toolkit::Configuration;
use crate::value::text;

/// Before `--where`.
const MOST_VARIANTS: usize = 20_000;

/// The last macro changes fastest.
pub fn product(axes: &[Axis]) -> Result<Vec<Configuration>> {
    let mut all = vec![Configuration::default()];
    for (nth, axis) in axes.iter().enumerate() {
        let (name, defines) = (&axis.name, axis.defines());
        ensure!(
            axes[..nth].iter().all(|it| it.name != *name),
            "-D {name} is given twice; put commas between its values"
        );
        ensure!(
            all.len() * defines.len() <= MOST_VARIANTS,
            "the macros have more than {MOST_VARIANTS} combinations"
        );
        let with = |before: &Configuration, define: &String| Configuration {
            defines: [&before.defines[..], std::slice::from_ref(define)].concat(),
            ..Configuration::default()
        };
        all = Vec::from_iter(
            all.iter()
                .flat_map(|it| defines.iter().map(|define| with(it, define))),
        );
    }
    Ok(all)
}

/// The cubins among the inputs.
pub fn already_built(call: &Context) -> Result<Vec<Configuration>> {
    let rows = call.look_up(&stock("tune/built"))?;
    ensure!(
        rows.len() <= MOST_VARIANTS,
        "there are more than {MOST_VARIANTS} variants; choose with --kernel"
    );
    let built = rows.iter().map(|row| Configuration {
        defines: text(row, "defines")
            .split_whitespace()
            .map(Into::into)
            .collect(),
        image_id: row["image_id"].as_i64(),
        ..Configuration::default()
    });
    Ok(built.collect())
}

/// A name alone stands for 1, as it does for the compiler.
pub fn macros(variant: &Configuration) -> impl Iterator<Item = (&str, &str)> {
    (variant.defines.iter()).map(|it| it.split_once('=').unwrap_or((it, "1")))
}

impl Tune {
    /// Those that `--where` keeps, each with its launch.
    pub(super) fn launched(
        &self,
        all: &[Configuration],
        call: &Context,
    ) -> Result<Vec<Configuration>> {
        let (table, names) = as_table(all);
        // Macros differ by case, and may be named like SQL's own words.
        let words = Regex::new(r#"'[^']*'|"[^"]*"|\w+|&&|\|\|"#)?;
        let in_sql = |given: &str| {
            let quoted = |word: &Captures| match &word[0] {
                "&&" => " and ".into(),
                "||" => " or ".into(),
                name if names.contains(&name) => format!("\"{name}\""),
                other => other.to_owned(),
            };
            words.replace_all(given, quoted).into_owned()
        };
        let mut kept = "true".to_owned();
        let evaluate = |flag: &str, given: &str, list: &str, kept: &str| {
            let sql = format!(
                "select \"#\" as nth, [{list}\n] as value from {table} where ({kept}\n) order by 1"
            );
            let known = if names.is_empty() {
                "there are none".into()
            } else {
                names.join(", ")
            };
            // The parser's own message would point into SQL that the user has not seen.
            let rows = match engine::parse(&sql) {
                Ok(_) => call.look_up(&Call::of_sql("", &sql)),
                Err(_) => Err(anyhow!("it is not a whole expression")),
            };
            rows.map_err(|why| {
                anyhow!("--{flag} {given}: {why}\nIt is SQL over the macros: {known}")
            })
        };
        let mut chosen = BTreeMap::from_iter((0..).zip(all.iter().cloned()));
        if let Some(condition) = &self.condition {
            kept = in_sql(condition);
            let rows = evaluate("where", condition, "1", &kept)?;
            chosen = rows
                .iter()
                .filter_map(|row| chosen.remove_entry(&row["nth"].as_u64()?))
                .collect();
            ensure!(!chosen.is_empty(), "--where {condition} leaves no variant");
        }
        type Setter = fn(&mut Configuration, [u32; 3]);
        let flags: [(_, _, _, Setter); 3] = [
            ("threads", &self.threads, 3, |it, shape| {
                it.threads = Some(shape)
            }),
            ("grid", &self.grid, 3, |it, shape| it.grid = Some(shape)),
            ("smem-dynamic", &self.smem_dynamic, 1, |it, [bytes, ..]| {
                it.smem_dynamic = Some(bytes)
            }),
        ];
        for (flag, given, most, set) in flags {
            let Some(given) = given else { continue };
            // `32x8` is a shape everywhere else, but no SQL.
            let list = given
                .parse::<Dim3>()
                .map_or_else(|_| in_sql(given), |it| it.to_string());
            for row in evaluate(flag, given, &list, &kept)? {
                let variant = row["nth"]
                    .as_u64()
                    .and_then(|nth| chosen.get_mut(&nth))
                    .context("a variant was lost")?;
                let values = row["value"]
                    .as_array()
                    .map(Vec::as_slice)
                    .unwrap_or_default();
                // Another kernel in the same cache may lack a label.
                if variant.image_id.is_none() || !values.contains(&Value::Null) {
                    let wrong = || {
                        let (value, defines) = (&row["value"], variant.defines.join(" "));
                        let wanted = if most == 1 {
                            "a whole number"
                        } else {
                            "one to three whole numbers"
                        };
                        anyhow!(
                            "--{flag} {given} must give {wanted} from 0 up, but gives {value} with `{defines}`"
                        )
                    };
                    let shape = shape(values)
                        .filter(|_| values.len() <= most)
                        .ok_or_else(wrong)?;
                    set(variant, shape);
                }
            }
        }
        Ok(chosen.into_values().collect())
    }
}

fn shape(values: &[Value]) -> Option<[u32; 3]> {
    let mut shape = Some([1; 3]).filter(|_| !values.is_empty())?;
    for (count, value) in shape.iter_mut().zip(values) {
        *count = value.as_f64().filter(|&it| f64::from(it as u32) == it)? as u32;
    }
    Some(shape)
}

/// A row for each variant and a column for each macro, whose type suits all of its values.
fn as_table(all: &[Configuration]) -> (String, Vec<&str>) {
    let mut names = Vec::new();
    for (name, _) in all.iter().flat_map(macros) {
        names.extend(Some(name).filter(|it| !names.contains(it)));
    }
    let mut rows = Vec::from_iter((0..all.len()).map(|nth| nth.to_string()));
    for name in &names {
        let values = Vec::from_iter(
            all.iter()
                .map(|it| Some(macros(it).find(|it| it.0 == *name)?.1)),
        );
        let are_numbers = values.iter().flatten().all(|it| number(it).is_some());
        for (row, value) in rows.iter_mut().zip(values) {
            let literal = value.map(|it| {
                number(it)
                    .filter(|_| are_numbers)
                    .unwrap_or_else(|| quote(it))
            });
            *row += &format!(", {}", literal.as_deref().unwrap_or("null"));
        }
    }
    let columns = String::from_iter(names.iter().map(|it| format!(", \"{it}\"")));
    (
        format!(
            "(values ({})) as variants(\"#\"{columns})",
            rows.join("), (")
        ),
        names,
    )
}

/// One of C's literals as one of SQL's.
fn number(value: &str) -> Option<String> {
    let digits = value.trim_end_matches(['u', 'U', 'l', 'L']);
    let integer = match (value, digits.strip_prefix("0x")) {
        ("true" | "false", _) => Some(i64::from(value == "true")),
        (_, Some(digits)) => i64::from_str_radix(digits, 16).ok(),
        _ => digits.parse().ok(),
    };
    let float = || {
        value
            .trim_end_matches(['f', 'F'])
            .parse()
            .ok()
            .filter(|it: &f64| it.is_finite())
    };
    (integer.map(|it| it.to_string())).or_else(|| Some(format!("{:?}", float()?)))
}
