//! Numbers as people read them.

const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/// A size in binary units with one decimal, as in `1.5 MiB`.
pub fn human_bytes(bytes: i64) -> String {
    let (mut amount, mut unit) = (bytes as f64, 0);
    // Not 1024, or rounding would print `1024.0 KiB`.
    while amount.abs() >= 1023.95 {
        (amount, unit) = (amount / 1024.0, unit + 1);
    }
    match unit {
        0 => format!("{bytes} B"),
        _ => format!("{amount:.1} {}", UNITS[unit]),
    }
}

/// Whether `text` is a number with a unit, such as `1.5 MiB`, `+3%` or `2x`.
pub(super) fn is_quantity(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let unit = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_size = unit.strip_prefix(' ').is_some_and(|u| UNITS.contains(&u));
    unit.len() < unsigned.len() && (is_size || unit == "%" || unit == "x")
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
