//! The values of a kernel's parameters, as `--arg` gives them.

use std::fmt;
use std::str::FromStr;

crate::named! {
    Type {
        I8 = "i8",
        U8 = "u8",
        I16 = "i16",
        U16 = "u16",
        I32 = "i32",
        U32 = "u32",
        I64 = "i64",
        U64 = "u64",
        F32 = "f32",
        F64 = "f64",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Number {
    Integer(i128),
    /// The bits of an `f64`.
    Float(u64),
}

/// `ORDINAL=VALUE`, or for a field of a struct `ORDINAL+OFFSET:TYPE=VALUE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Argument {
    pub ordinal: u16,
    pub offset: u16,
    /// Without one, the value fills the whole parameter.
    kind: Option<Type>,
    value: Number,
}

impl Type {
    fn size(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }
}

impl Argument {
    /// Reads arguments with commas or spaces between.
    pub fn list(text: &str) -> Result<Vec<Self>, String> {
        let words = text.split(|it: char| it == ',' || it.is_whitespace());
        words.filter(|it| !it.is_empty()).map(str::parse).collect()
    }

    /// What it puts at its offset in a parameter of this size.
    pub fn bytes(self, param_size: u32) -> Result<Vec<u8>, String> {
        let (ordinal, size) = (self.ordinal, self.kind.map_or(param_size, Type::size));
        if u32::from(self.offset) + size > param_size {
            return Err(format!(
                "--arg {self} lies outside parameter {ordinal}, which has {param_size} bytes"
            ));
        }
        if ![1, 2, 4, 8].contains(&size) {
            return Err(format!(
                "parameter {ordinal} is a struct of {size} bytes; give its fields as --arg {ordinal}+OFFSET:TYPE=VALUE"
            ));
        }
        (self
            .bits(size)
            .map(|bits| bits.to_le_bytes()[..size as usize].into()))
        .ok_or_else(|| {
            format!("--arg {self} does not fit parameter {ordinal}, which has {size} bytes")
        })
    }

    /// Without a type, a number must be written as what the kernel takes it for.
    pub fn suits(self, is_float: bool, size: u32) -> Result<(), String> {
        let ordinal = self.ordinal;
        let (what, how, other) = match (self.kind, self.value, is_float) {
            (None, Number::Integer(number), true) if number != 0 => ("a float", "with", 'i'),
            (None, Number::Float(1..), false) => ("an integer", "without", 'f'),
            _ => return Ok(()),
        };
        Err(format!(
            "the kernel takes parameter {ordinal} for {what}; write its value {how} a point or an exponent, or insist with --arg {ordinal}:{other}{}=VALUE",
            8 * size
        ))
    }

    fn bits(self, size: u32) -> Option<u64> {
        let is_float = matches!(self.kind, Some(Type::F32 | Type::F64));
        let float = match self.value {
            Number::Integer(number) if is_float => number as f64,
            Number::Float(bits) if is_float || self.kind.is_none() => f64::from_bits(bits),
            Number::Float(_) => return None,
            Number::Integer(number) => {
                let half = 1 << (8 * size - 1);
                let range = match self.kind {
                    Some(Type::I8 | Type::I16 | Type::I32 | Type::I64) => -half..half,
                    Some(_) => 0..2 * half,
                    None => -half..2 * half,
                };
                return range.contains(&number).then_some(number as u64);
            }
        };
        match size {
            4 => Some((float as f32).to_bits().into()),
            8 => Some(float.to_bits()),
            _ => None,
        }
    }
}

impl FromStr for Argument {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("`{text}` is not an argument such as 3=2048, 4=0.5 or 0+16:i32=64");
        let (place, value) = text.split_once('=').ok_or_else(wrong)?;
        let (place, kind) = place
            .split_once(':')
            .map_or((place, None), |it| (it.0, Some(it.1)));
        let (ordinal, offset) = match place.split_once('+') {
            Some(_) if kind.is_none() => return Err(wrong()),
            parts => parts.unwrap_or((place, "0")),
        };
        let named = |name: &str| {
            let types = Type::ALL.map(Type::name).join(", ");
            Type::from_name(name.trim())
                .ok_or_else(|| format!("`{name}` is not one of the types {types}"))
        };
        let small = |text| integer(text).and_then(|it| it.try_into().ok());
        let argument = Self {
            ordinal: small(ordinal).ok_or_else(wrong)?,
            offset: small(offset).ok_or_else(wrong)?,
            kind: kind.map(named).transpose()?,
            value: number(value.trim()).ok_or_else(wrong)?,
        };
        match argument
            .kind
            .filter(|it| argument.bits(it.size()).is_none())
        {
            Some(kind) => Err(format!("`{value}` is not of the type {}", kind.name())),
            None => Ok(argument),
        }
    }
}

fn integer(text: &str) -> Option<i128> {
    match text.trim().strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.trim().parse().ok(),
    }
}

fn number(text: &str) -> Option<Number> {
    let truth = text.to_lowercase().parse::<bool>().ok().map(i128::from);
    let float = || Some(Number::Float(text.parse::<f64>().ok()?.to_bits()));
    truth.or(integer(text)).map(Number::Integer).or_else(float)
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.ordinal)?;
        if let Some(kind) = self.kind {
            write!(f, "+{}:{}", self.offset, kind.name())?;
        }
        match self.value {
            Number::Integer(number) => write!(f, "={number}"),
            Number::Float(bits) => write!(f, "={:?}", f64::from_bits(bits)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(text: &str, size: u32) -> Result<Vec<u8>, String> {
        text.parse::<Argument>()?.bytes(size)
    }

    #[test]
    fn a_value_takes_the_size_of_its_parameter_or_its_type() {
        assert_eq!(bytes("3=2048", 4).unwrap(), [0, 8, 0, 0]);
        assert_eq!(bytes("3=-2", 8).unwrap(), (-2_i64).to_le_bytes());
        assert_eq!(bytes("3=0xffff", 2).unwrap(), [255, 255]);
        assert_eq!(bytes("3=True", 1).unwrap(), [1]);
        assert_eq!(bytes("3=0.5", 4).unwrap(), 0.5_f32.to_le_bytes());
        assert_eq!(bytes("3=1e-3", 8).unwrap(), 0.001_f64.to_le_bytes());
        assert_eq!(bytes("0+0x10:f32=2", 24).unwrap(), 2_f32.to_le_bytes());
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        for (text, size, why) in [
            ("3=4294967296", 4, "does not fit"),
            ("3=0.5", 2, "does not fit"),
            ("3=1", 24, "is a struct"),
            ("3+22:i32=1", 24, "lies outside"),
            ("3+4:u8=-1", 24, "not of the type u8"),
            ("3+4:i32=1.5", 24, "not of the type i32"),
            ("3+4:int=1", 24, "not one of the types"),
            ("3+4=1", 24, "not an argument"),
            ("n=1", 4, "not an argument"),
            ("-1=1", 4, "not an argument"),
        ] {
            assert!(bytes(text, size).unwrap_err().contains(why), "{text}");
        }
    }

    #[test]
    fn any_text_is_refused_or_survives_printing() {
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(18), 0);
        let parts = [
            "0", "3", "17", "=", "=", "+", ":", "i32", "f64", "-", ".", "e", "0x", "é",
        ];
        for _ in 0..50_000 {
            let pick = |_| parts[random.usize(..parts.len())];
            let text: String = (0..5).map(pick).collect();
            if let Ok(argument) = text.parse::<Argument>() {
                assert_eq!(argument.to_string().parse(), Ok(argument), "{text}");
                accepted += 1;
            }
        }
        assert!(accepted > 100, "{accepted}");
    }
}
