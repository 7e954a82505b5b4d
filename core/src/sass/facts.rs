//! Facts about instructions, found once for each shape and remembered for later functions.
//!
//! A library has tens of millions of instructions and a few thousand shapes, and a look-up costs far less than decoding.

use std::cell::RefCell;
use std::sync::{LazyLock, Mutex};

use foldhash::HashMap;

use super::shape::Shaper;
use super::{Code, Word};
use crate::sync::lock;

/// Of text, and of shapes that come after all numbers are taken. Such instructions are decoded each time.
const UNNUMBERED: u16 = u16::MAX;

const RECENT_BITS: u32 = 13;

/// The number of each instruction's shape. Numbers depend on what was interner first, so no result may depend on them.
pub struct Shapes {
    sm: u32,
    numbers: Vec<u16>,
}

impl Shapes {
    pub fn of(code: &Code) -> Self {
        let sm = code.sm();
        let Some((shaper, bytes)) = Shaper::for_sm(sm).zip(code.bytes()) else {
            let numbers = vec![UNNUMBERED; code.len()];
            return Self { sm, numbers };
        };
        thread_local!(static INTERNERS: RefCell<HashMap<u32, ShapeInterner>> = RefCell::default());
        let numbers = INTERNERS.with_borrow_mut(|interner| {
            let interner = interner.entry(sm).or_insert_with(|| ShapeInterner::new(sm));
            (Word::all(bytes).map(|word| interner.number(shaper.shape(word)))).collect()
        });
        Self { sm, numbers }
    }

    /// Whether what is found of this instruction is kept for others.
    pub fn is_shared(&self, index: usize) -> bool {
        self.numbers[index] != UNNUMBERED
    }
}

/// The shapes of one architecture that one thread has met.
struct ShapeInterner {
    sm: u32,
    all: HashMap<u128, u16>,
    /// Some of `all`, each where its hash says. They spare nearly all look-ups there.
    recent: Box<[([u64; 2], u16); 1 << RECENT_BITS]>,
}

impl ShapeInterner {
    fn new(sm: u32) -> Self {
        let (all, recent) = (HashMap::default(), Box::new([([!0; 2], UNNUMBERED); _]));
        Self { sm, all, recent }
    }

    #[inline(always)]
    fn number(&mut self, shape: u128) -> u16 {
        let halves @ [low, high] = [shape as u64, (shape >> 64) as u64];
        let hash = (low ^ high.rotate_left(17)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let place = (hash >> (u64::BITS - RECENT_BITS)) as usize;
        let ([known_low, known_high], _) = self.recent[place];
        if (known_low ^ low) | (known_high ^ high) != 0 {
            self.recent[place] = (halves, self.look_up(shape));
        }
        self.recent[place].1
    }

    /// All threads use the same numbers.
    #[cold]
    fn look_up(&mut self, shape: u128) -> u16 {
        static NUMBERS: LazyLock<Mutex<HashMap<u32, HashMap<u128, u16>>>> =
            LazyLock::new(Mutex::default);
        if let Some(&number) = self.all.get(&shape) {
            return number;
        }
        let mut numbers = lock(&NUMBERS);
        let numbers = numbers.entry(self.sm).or_default();
        let number = numbers.get(&shape).copied().unwrap_or(numbers.len() as u16);
        if number != UNNUMBERED {
            numbers.insert(shape, number);
            self.all.insert(shape, number);
        }
        number
    }
}

/// For a fact that all words of one shape share.
pub struct ByShape<T> {
    /// Each by the number of the shape.
    by_sm: HashMap<u32, Vec<Option<T>>>,
}

impl<T> Default for ByShape<T> {
    fn default() -> Self {
        let by_sm = HashMap::default();
        Self { by_sm }
    }
}

impl<T> ByShape<T> {
    pub fn of<'a>(&'a mut self, shapes: &'a Shapes) -> Facts<'a, T> {
        Facts {
            numbers: &shapes.numbers,
            known: self.by_sm.entry(shapes.sm).or_default(),
            unshared: None,
        }
    }
}

/// The facts about one function's instructions.
pub struct Facts<'a, T> {
    numbers: &'a [u16],
    known: &'a mut Vec<Option<T>>,
    unshared: Option<T>,
}

impl<T> Facts<'_, T> {
    /// What `find` says of the instruction with this index, or said of another of its shape.
    #[inline(always)]
    pub fn get(&mut self, index: usize, find: impl FnOnce() -> T) -> &T {
        let number = usize::from(self.numbers[index]);
        if !matches!(self.known.get(number), Some(Some(_))) {
            return self.find(number, find);
        }
        self.known[number].as_ref().expect("it was just seen")
    }

    #[cold]
    fn find(&mut self, number: usize, find: impl FnOnce() -> T) -> &T {
        if number == usize::from(UNNUMBERED) {
            return self.unshared.insert(find());
        }
        (self.known).resize_with(self.known.len().max(number + 1), || None);
        self.known[number].insert(find())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn facts_stay_right_when_there_are_more_shapes_than_numbers() {
        let mut random = fastrand::Rng::with_seed(5);
        let bytes: Vec<_> = (0..70_000 * Word::SIZE).map(|_| random.u8(..)).collect();
        let code = Code::encoded(&bytes, 107).unwrap();
        let (shapes, mut known) = (Shapes::of(&code), ByShape::default());
        assert!(!shapes.is_shared(code.len() - 1));
        let mut opcodes = known.of(&shapes);
        for index in (0..code.len()).chain(0..code.len()) {
            assert_eq!(
                *opcodes.get(index, || code.opcode(index)),
                code.opcode(index)
            );
        }
    }
}
