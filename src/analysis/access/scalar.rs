//! Instructions that are worked out only for numbers, never for symbols.

use super::lanes::{Lanes, Store};

/// The conversions and the reciprocal are here because an integer division by a variable is built from them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Permute,
    CountBits,
    ReverseBits,
    HighestBit,
    LeadingZeros,
    BitMask,
    SignExtend,
    ZeroExtend,
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
    Reciprocal,
    FloatAdd,
    FloatMultiply,
    FloatMultiplyAdd,
}

/// Each kind has a closure of its own, since the store knows an operation by its type.
pub fn evaluate(store: &mut Store, scalar: Scalar, inputs: [Lanes; 3]) -> Lanes {
    fn float(bits: u32) -> f32 {
        f32::from_bits(bits)
    }
    match scalar {
        Scalar::Permute => store.map(inputs, permute),
        Scalar::CountBits => store.map(inputs, |[n, ..]| n.count_ones()),
        Scalar::ReverseBits => store.map(inputs, |[n, ..]| n.reverse_bits()),
        Scalar::HighestBit => store.map(inputs, |[n, ..]| n.checked_ilog2().unwrap_or(!0)),
        Scalar::LeadingZeros => store.map(
            inputs,
            |[n, ..]| if n == 0 { !0 } else { n.leading_zeros() },
        ),
        Scalar::BitMask => store.map(inputs, |[first, count, _]| {
            low_bits(count).unbounded_shl(first)
        }),
        Scalar::ZeroExtend => store.map(inputs, |[n, count, _]| n & low_bits(count)),
        Scalar::SignExtend => store.map(inputs, |[n, count, _]| {
            let sign = low_bits(count) ^ low_bits(count) >> 1;
            (n & low_bits(count) ^ sign).wrapping_sub(sign)
        }),
        Scalar::SignedToFloat => store.map(inputs, |[n, ..]| (n as i32 as f32).to_bits()),
        Scalar::UnsignedToFloat => store.map(inputs, |[n, ..]| (n as f32).to_bits()),
        Scalar::FloatToSigned => store.map(inputs, |[n, ..]| float(n) as i32 as u32),
        Scalar::FloatToUnsigned => store.map(inputs, |[n, ..]| float(n) as u32),
        Scalar::Reciprocal => store.map(inputs, |[n, ..]| float(n).recip().to_bits()),
        Scalar::FloatAdd => store.map(inputs, |[a, b, _]| (float(a) + float(b)).to_bits()),
        Scalar::FloatMultiply => store.map(inputs, |[a, b, _]| (float(a) * float(b)).to_bits()),
        Scalar::FloatMultiplyAdd => store.map(inputs, |[a, b, c]| {
            float(a).mul_add(float(b), float(c)).to_bits()
        }),
    }
}

fn low_bits(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

/// Each digit of `selector` picks a byte of `high:low`, or with its top bit that byte's sign.
fn permute([low, selector, high]: [u32; 3]) -> u32 {
    let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
    u32::from_le_bytes(std::array::from_fn(|index| {
        let digit = selector >> (4 * index);
        let byte = bytes[digit as usize & 7];
        if digit & 8 == 0 {
            byte
        } else {
            (byte as i8 >> 7) as u8
        }
    }))
}
