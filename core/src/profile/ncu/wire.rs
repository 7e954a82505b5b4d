//! The wire format of Protocol Buffers.

use crate::binary::varint;
use crate::error::Fault;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Integer(u64),
    /// The report uses its fixed-width fields for `float` and `double` alone.
    Real(f64),
    Bytes(&'a [u8]),
}

impl<'a> Value<'a> {
    pub fn integer(self) -> Option<u64> {
        match self {
            Self::Integer(value) => Some(value),
            Self::Real(value) => (value >= 0.0).then_some(value.round() as u64),
            Self::Bytes(_) => None,
        }
    }

    pub fn real(self) -> Option<f64> {
        match self {
            Self::Integer(value) => Some(value as f64),
            Self::Real(value) => value.is_finite().then_some(value),
            Self::Bytes(_) => None,
        }
    }

    pub fn bytes(self) -> Option<&'a [u8]> {
        if let Self::Bytes(bytes) = self {
            Some(bytes)
        } else {
            None
        }
    }
}

/// A message whose own fields are known to be well formed.
#[derive(Clone, Copy)]
pub struct Message<'a>(&'a [u8]);

impl<'a> Message<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Fault> {
        let mut rest = bytes;
        while !rest.is_empty() {
            field(&mut rest).ok_or_else(|| Fault::corrupt("a record is malformed"))?;
        }
        Ok(Self(bytes))
    }

    pub fn fields(self) -> impl Iterator<Item = (u64, Value<'a>)> {
        let mut rest = self.0;
        std::iter::from_fn(move || field(&mut rest))
    }

    fn all(self, number: u64) -> impl Iterator<Item = Value<'a>> {
        self.fields()
            .filter(move |field| field.0 == number)
            .map(|field| field.1)
    }

    pub fn integer(self, number: u64) -> Option<u64> {
        self.all(number).find_map(Value::integer)
    }

    pub fn strings(self, number: u64) -> impl Iterator<Item = &'a [u8]> {
        self.all(number).filter_map(Value::bytes)
    }

    pub fn bytes(self, number: u64) -> Option<&'a [u8]> {
        self.strings(number).next()
    }

    pub fn messages(self, number: u64) -> impl Iterator<Item = Result<Self, Fault>> {
        self.strings(number).map(Self::parse)
    }

    /// An absent message has no fields.
    pub fn message(self, number: u64) -> Result<Self, Fault> {
        Self::parse(self.bytes(number).unwrap_or_default())
    }

    /// The value of a message that holds one of several types.
    pub fn variant(self, number: u64) -> Result<Option<Value<'a>>, Fault> {
        Ok(self.message(number)?.fields().next().map(|field| field.1))
    }
}

fn field<'a>(rest: &mut &'a [u8]) -> Option<(u64, Value<'a>)> {
    let key = varint(rest)?;
    let value = match key & 7 {
        0 => Value::Integer(varint(rest)?),
        1 => Value::Real(f64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?)),
        2 => {
            let length = varint(rest)?.try_into().ok()?;
            Value::Bytes(rest.split_off(..length)?)
        }
        5 => Value::Real(f32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?).into()),
        _ => return None,
    };
    (key >> 3 > 0).then_some((key >> 3, value))
}
