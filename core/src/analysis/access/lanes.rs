//! One number for each thread of a block.
//!
//! Kernels repeat the same index arithmetic, within themselves and across a template's instances. So each
//! distinct vector is stored once and each operation on stored vectors is remembered: most cost one look-up.

use std::any::TypeId;
use std::array;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use foldhash::HashMap;

use super::value::Flips;
pub use crate::analysis::ir::cost::{WARP, Warp};

const MOST_ARGUMENTS: usize = 5;

/// Equal vectors have equal handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lanes {
    /// The same number in every thread.
    All(u32),
    /// A place in the [`Store`].
    Stored(u32),
}

impl Lanes {
    pub const ZERO: Self = Self::All(0);
    pub const ONE: Self = Self::All(1);

    #[inline(always)]
    pub fn number(self) -> u32 {
        let (Self::All(number) | Self::Stored(number)) = self;
        number
    }
}

/// An operation, the numbers of its arguments, and last a bit for each that is stored.
#[derive(Eq)]
struct Application(TypeId, [u32; MOST_ARGUMENTS + 1]);

/// The derived one loads the numbers together just after they were stored apart, which stalls.
impl PartialEq for Application {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 && self.1.iter().zip(&other.1).all(|(a, b)| a == b)
    }
}

/// In fewer steps than the derived one takes.
impl Hash for Application {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
        for &[low, high] in self.1.as_chunks().0 {
            state.write_u64(u64::from(high) << 32 | u64::from(low));
        }
    }
}

struct Vector {
    warps: Rc<[Warp]>,
    set_bits: u32,
    varying_bits: u32,
}

/// The vectors of blocks with a given number of warps.
#[derive(Default)]
pub struct Store {
    warps: usize,
    vectors: Vec<Vector>,
    places: HashMap<Rc<[Warp]>, u32>,
    results: HashMap<Application, Lanes>,
    pub flips: Flips,
}

impl Store {
    pub fn new(warps: usize) -> Self {
        let mut store = Self {
            warps,
            ..Self::default()
        };
        store.insert(
            (0..warps)
                .map(|warp| array::from_fn(|lane| (warp * WARP + lane) as u32))
                .collect(),
        );
        store
    }

    /// Each thread's number in its block.
    pub fn threads(&self) -> Lanes {
        Lanes::Stored(0)
    }

    pub fn warps(&self) -> usize {
        self.warps
    }

    /// Roughly the memory in use.
    pub fn bytes(&self) -> usize {
        self.vectors.len() * self.warps * size_of::<Warp>()
            + self.results.len() * 128
            + self.flips.bytes()
    }

    pub fn warp(&self, lanes: Lanes, warp: usize) -> Warp {
        match lanes {
            Lanes::All(number) => [number; WARP],
            Lanes::Stored(place) => self.vectors[place as usize].warps[warp],
        }
    }

    /// The bits that are set in some thread.
    #[inline]
    pub fn set_bits(&self, lanes: Lanes) -> u32 {
        match lanes {
            Lanes::All(number) => number,
            Lanes::Stored(place) => self.vectors[place as usize].set_bits,
        }
    }

    /// The bits in which two lanes of some warp differ.
    #[inline]
    pub fn varying_bits(&self, lanes: Lanes) -> u32 {
        match lanes {
            Lanes::All(_) => 0,
            Lanes::Stored(place) => self.vectors[place as usize].varying_bits,
        }
    }

    #[inline]
    pub fn is_uniform(&self, lanes: Lanes) -> bool {
        self.varying_bits(lanes) == 0
    }

    /// Applies `operation` in each thread. It must capture nothing: its type stands for it.
    #[inline(always)]
    pub fn map<const N: usize>(
        &mut self,
        arguments: [Lanes; N],
        operation: impl Fn([u32; N]) -> u32 + 'static,
    ) -> Lanes {
        if arguments.iter().all(|lanes| matches!(lanes, Lanes::All(_))) {
            return Lanes::All(operation(array::from_fn(|at| arguments[at].number())));
        }
        self.map_warps(arguments, move |warps| {
            array::from_fn(|lane| operation(array::from_fn(|index| warps[index][lane])))
        })
    }

    /// As [`Self::map`], for an operation that sees a whole warp.
    pub fn map_warps<const N: usize, F>(&mut self, arguments: [Lanes; N], operation: F) -> Lanes
    where
        F: Fn(&[Warp; N]) -> Warp + 'static,
    {
        const { assert!(size_of::<F>() == 0 && N <= MOST_ARGUMENTS) };
        let is_stored =
            |bits, lanes: &Lanes| bits << 1 | u32::from(matches!(lanes, Lanes::Stored(_)));
        let mut numbers = [arguments.iter().fold(0, is_stored); MOST_ARGUMENTS + 1];
        (numbers.iter_mut().zip(arguments)).for_each(|(number, lanes)| *number = lanes.number());
        let key = Application(TypeId::of::<F>(), numbers);
        if let Some(&result) = self.results.get(&key) {
            return result;
        }
        let warp = |warp| operation(&arguments.map(|lanes| self.warp(lanes, warp)));
        let result = self.insert((0..self.warps).map(warp).collect());
        self.results.insert(key, result);
        result
    }

    pub fn add(&mut self, a: Lanes, b: Lanes) -> Lanes {
        match (a, b) {
            (Lanes::ZERO, other) | (other, Lanes::ZERO) => other,
            _ => self.map([a, b], |[a, b]| a.wrapping_add(b)),
        }
    }

    pub fn and(&mut self, a: Lanes, mask: u32) -> Lanes {
        if self.set_bits(a) & !mask == 0 {
            return a;
        }
        self.map([a, Lanes::All(mask)], |[a, mask]| a & mask)
    }

    /// The threads that are in one set or the other.
    pub fn either(&mut self, a: Lanes, b: Lanes) -> Lanes {
        if a == b {
            return a;
        }
        self.map([a, b], |[a, b]| a | b)
    }

    pub fn xor(&mut self, a: Lanes, b: Lanes) -> Lanes {
        self.map([a, b], |[a, b]| a ^ b)
    }

    fn insert(&mut self, warps: Rc<[Warp]>) -> Lanes {
        let (mut set_bits, mut common_bits, mut varying_bits) = (0, !0, 0);
        for warp in warps.iter() {
            let (any, all) = warp
                .iter()
                .fold((0, !0), |(any, all), n| (any | n, all & n));
            set_bits |= any;
            common_bits &= all;
            varying_bits |= any ^ all;
        }
        if set_bits == common_bits {
            return Lanes::All(set_bits);
        }
        Lanes::Stored(*self.places.entry(warps.clone()).or_insert_with(|| {
            self.vectors.push(Vector {
                warps,
                set_bits,
                varying_bits,
            });
            self.vectors.len() as u32 - 1
        }))
    }
}
