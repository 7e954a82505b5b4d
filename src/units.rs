//! Sizes as people read them.

pub const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_well() {
        let sizes = [0, 1023, 1024, -1536, (1 << 20) - 1, i64::MIN].map(human_bytes);
        assert_eq!(
            sizes,
            [
                "0 B", "1023 B", "1.0 KiB", "-1.5 KiB", "1.0 MiB", "-8.0 EiB"
            ]
        );
    }
}
