//! A macro and the values to try.

use std::str::FromStr;

/// `NAME=VALUE,VALUE`, or a name alone. A comma inside brackets or quotes is part of its value.
#[derive(Clone, Debug)]
pub struct Axis {
    /// The macro.
    pub name: String,
    /// Empty for a name alone.
    pub values: Vec<String>,
}

impl Axis {
    /// Each as the compiler's `-D` takes it.
    pub(crate) fn defines(&self) -> Vec<String> {
        let with_values = self.values.iter().map(|it| format!("{}={it}", self.name));
        let alone = self.values.is_empty().then(|| self.name.clone());
        with_values.chain(alone).collect()
    }
}

impl FromStr for Axis {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, list) = text.split_once('=').unzip();
        let name = name.unwrap_or(text).trim().to_owned();
        let is_name = (name.chars()).all(|it| it.is_ascii_alphanumeric() || "_(),".contains(it));
        if !is_name || !name.starts_with(|it: char| !it.is_ascii_digit()) {
            return Err("expected NAME=VALUE, such as BM=64".into());
        }
        let mut values = list.map(split).unwrap_or_default();
        if values.len() > 1 && values.iter().any(String::is_empty) {
            return Err("one of its values is empty".into());
        }
        let mut seen = std::collections::HashSet::new();
        values.retain(|it| seen.insert(it.clone()));
        Ok(Self { name, values })
    }
}

fn split(list: &str) -> Vec<String> {
    let (mut depth, mut quote) = (0_u32, None);
    // A shift is no bracket.
    let has_angles = list.matches('<').count() == list.matches('>').count() && !list.contains("<<");
    let is_boundary = |sign: char| {
        match (quote, sign) {
            (Some(open), _) => quote = Some(open).filter(|&it| it != sign),
            (_, '"' | '\'') => quote = Some(sign),
            (_, '<' | '>') if !has_angles => {}
            (_, '(' | '[' | '{' | '<') => depth += 1,
            (_, ')' | ']' | '}' | '>') => depth = depth.saturating_sub(1),
            _ => return sign == ',' && depth == 0,
        }
        false
    };
    list.split(is_boundary)
        .map(|it| it.trim().to_owned())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Vec<String> {
        text.parse::<Axis>().unwrap().values
    }

    #[test]
    fn values_part_only_at_bare_commas() {
        let kinds = [
            "64",
            "1<<4",
            "Vec<float,4>",
            "f(1,2)",
            "\"a,b\"",
            "','",
            "{1,2}",
            "-1.5f",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut chosen = random.choose_multiple(kinds, 3);
            chosen.retain(|it| !it.contains("<<") || random.bool());
            if !(chosen.contains(&kinds[1]) && chosen.contains(&kinds[2])) {
                assert_eq!(values(&format!("A={}", chosen.join(", "))), chosen);
            }
        }
        assert_eq!(values("A=1,2,1"), ["1", "2"]);
        assert_eq!(values("AT(r,c)=(c^r),c"), ["(c^r)", "c"]);
        assert_eq!((values("A"), values("A=")), (vec![], vec![String::new()]));
        for wrong in ["", "=1", "1A=2", "A B=1", "A=1,,2", "A=1,"] {
            assert!(wrong.parse::<Axis>().is_err(), "{wrong}");
        }
    }
}
