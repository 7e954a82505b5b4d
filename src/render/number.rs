//! Numbers as people read them.

use crate::units::UNITS;

/// Whether `text` is a number, perhaps with a unit, such as `1.5 MiB`, `+3%` or `2x`.
pub(super) fn is_quantity(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let unit = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_size = unit.strip_prefix(' ').is_some_and(|u| UNITS.contains(&u));
    unit.len() < unsigned.len() && (is_size || ["", "%", "x"].contains(&unit))
}

/// The decimals that `value` needs: up to two, or three significant digits below 1.
pub(super) fn decimals(value: f64) -> usize {
    if !is_positional(value) || value == 0.0 {
        return 1;
    }
    let most = (2.0 - value.abs().log10().floor()).max(2.0) as usize;
    let most = if value.abs() >= 1.0 { 2 } else { most };
    let text = format!("{value:.most$}");
    let zeros = text.len() - text.trim_end_matches('0').len();
    (most - zeros).max(1)
}

/// `value` with that many decimals, or with an exponent if it is tiny or huge.
pub(super) fn rounded(value: f64, decimals: usize) -> String {
    if is_positional(value) {
        format!("{value:.decimals$}")
    } else {
        format!("{value:.2e}")
    }
}

fn is_positional(value: f64) -> bool {
    value == 0.0 || (1e-4..1e15).contains(&value.abs())
}
