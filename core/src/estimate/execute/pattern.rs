//! What a request asks of memory, apart from where it starts. A launch repeats a few patterns many times.

use foldhash::HashMap;

use super::access::Memory;
use super::value::{Lanes, Mask, WARP, each, lanes_of, select};
use crate::analysis::ir::cost::{self, BANK_BYTES, Cost, SECTOR_BYTES, Service};
use crate::analysis::ir::step::Direction;

pub const LINE_BYTES: u64 = 128;
/// What working out a pattern costs, in instructions run.
const WORK: u64 = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub memory: Memory,
    pub direction: Direction,
    pub service: Service,
    pub width: u32,
    pub skips_l1: bool,
    pub is_conflict_free: bool,
    pub lanes: Mask,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    shape: Shape,
    offsets: Lanes,
    destinations: Option<Lanes>,
}

/// The part of a request that lies in one cache line.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// In lines from that of the request's address.
    pub line: i64,
    pub bytes: u128,
    pub sectors: u8,
    /// The most lanes that have one address.
    pub turns: u8,
}

#[derive(Debug)]
pub struct Pattern {
    pub shape: Shape,
    pub sectors: Cost,
    pub wavefronts: Cost,
    /// Of the pipe that shared memory and L1 have in common, or for constants their different addresses.
    pub passes: u32,
    pub pieces: Vec<Piece>,
}

#[derive(Default)]
pub struct Patterns {
    pub all: Vec<Pattern>,
    numbers: HashMap<Key, u32>,
    /// By instruction, which spares most hashing.
    latest: Vec<Option<Box<(Key, u32)>>>,
    work: u64,
}

impl Patterns {
    /// The number of the pattern of a request by the instruction with this index.
    pub fn find(
        &mut self,
        index: usize,
        shape: Shape,
        addresses: &Lanes,
        destinations: Option<&Lanes>,
    ) -> u32 {
        let relative = |addresses: &Lanes, unit: u32| {
            let base = addresses[shape.lanes.trailing_zeros() as usize % WARP] & !(unit - 1);
            select(
                shape.lanes,
                &each(|lane| addresses[lane].wrapping_sub(base)),
                &[0; WARP],
            )
        };
        let unit = match shape.memory {
            Memory::Global => LINE_BYTES as u32,
            Memory::Local => BANK_BYTES,
            _ => shape.width.max(BANK_BYTES),
        };
        let key = Key {
            shape,
            offsets: relative(addresses, unit),
            destinations: destinations.map(|it| relative(it, LINE_BYTES as u32)),
        };
        self.latest.resize(self.latest.len().max(index + 1), None);
        if let Some(latest) = self.latest[index].as_ref().filter(|it| it.0 == key) {
            return latest.1;
        }
        let number = self.numbers.get(&key).copied().unwrap_or_else(|| {
            self.all.push(Pattern::new(&key));
            self.numbers.insert(key.clone(), self.all.len() as u32 - 1);
            self.work += WORK;
            self.all.len() as u32 - 1
        });
        match &mut self.latest[index] {
            Some(latest) => **latest = (key, number),
            none => *none = Some(Box::new((key, number))),
        }
        number
    }

    pub fn take_work(&mut self) -> u64 {
        std::mem::take(&mut self.work)
    }
}

impl Pattern {
    fn new(key: &Key) -> Self {
        let (shape, low, width) = (&key.shape, key.offsets, key.shape.width);
        let offsets = &low.map(|it| it as i32 as u64);
        let cost = |service, addresses| {
            let request = cost::Request { service, width };
            request.cost(&request.addresses(addresses, 0, &each(|lane| shape.lanes >> lane & 1)))
        };
        let wavefronts = |addresses| match cost(shape.service, addresses) {
            cost if shape.is_conflict_free => Cost {
                actual: cost.ideal,
                ..cost
            },
            cost => cost,
        };
        let mut pattern = Self {
            shape: *shape,
            sectors: Cost::default(),
            wavefronts: Cost::default(),
            passes: 0,
            pieces: Vec::new(),
        };
        let lanes = || lanes_of(shape.lanes);
        match (shape.memory, &key.destinations) {
            (Memory::Constant(_), _) => {
                pattern.passes = distinct(lanes().map(|lane| offsets[lane]))
            }
            (Memory::Shared, _) => {
                pattern.wavefronts = wavefronts(&low);
                pattern.passes = pattern.wavefronts.actual;
            }
            (Memory::Local, _) => {
                let words = |lane: usize| {
                    (0..width.div_ceil(4))
                        .map(move |word| i64::from(low[lane] as i32 >> 2) + i64::from(word))
                };
                let places = lanes().flat_map(|lane| {
                    words(lane).map(move |word| ((word << 7) as u64 | (4 * lane as u64), 0))
                });
                pattern.pieces = pieces(places, width.min(4));
                pattern.passes = width.div_ceil(4);
            }
            (_, None) => {
                let is_atomic = shape.direction == Direction::Atomic;
                pattern.sectors = cost(
                    if is_atomic {
                        Service::GlobalAtomic
                    } else {
                        Service::Global
                    },
                    &low,
                );
                pattern.pieces = pieces(lanes().map(|lane| (offsets[lane], 0)), width);
                pattern.passes = cost(Service::SharedStore, &low).actual;
            }
            (_, Some(destinations)) => {
                (pattern.sectors, pattern.wavefronts) =
                    (cost(Service::Global, &low), wavefronts(destinations));
                pattern.passes = pattern.wavefronts.actual;
                pattern.pieces = pieces(lanes().map(|lane| (offsets[lane], 0)), width);
                if shape.skips_l1 {
                    pattern.follow_destinations(offsets, destinations);
                } else {
                    pattern.passes += cost(Service::SharedStore, &low).actual;
                }
            }
        }
        pattern
    }

    /// A copy that goes past L1 is cut at the lines and sectors of its destination too.
    fn follow_destinations(&mut self, offsets: &[u64; WARP], destinations: &[u32; WARP]) {
        let (lanes, sector) = (|| lanes_of(self.shape.lanes), u64::from(SECTOR_BYTES));
        let target = |lane: usize| u64::from(destinations[lane]) / sector;
        let is_torn = |lane: usize| {
            lanes().any(|other| {
                offsets[other] / sector == offsets[lane] / sector
                    && offsets[other] != offsets[lane]
                    && target(other) != target(lane)
            })
        };
        let route = |lane: usize| {
            let half = if is_torn(lane) {
                1 + offsets[lane] / 16 % 2
            } else {
                0
            };
            (
                offsets[lane],
                u64::from(destinations[lane]) / LINE_BYTES * 4 + half,
            )
        };
        let sectors = distinct(lanes().map(|lane| (offsets[lane] / LINE_BYTES, target(lane))));
        self.pieces = pieces(lanes().map(route), self.shape.width);
        self.sectors.actual = self.sectors.actual.max(sectors);
    }
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> u32 {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items.len() as u32
}

/// Places that have one line and one route travel together.
fn pieces(places: impl Iterator<Item = (u64, u64)>, width: u32) -> Vec<Piece> {
    let mut places = Vec::from_iter(places.map(|(offset, route)| {
        (
            offset as i64 >> 7,
            route,
            (offset % LINE_BYTES) & !u64::from(width - 1),
        )
    }));
    places.sort_unstable();
    let piece = |places: &[(i64, u64, u64)]| {
        let bytes = places
            .iter()
            .fold(0, |all, it| all | ((1_u128 << width) - 1) << it.2);
        Piece {
            line: places[0].0,
            bytes,
            sectors: sectors_of(bytes),
            turns: places
                .chunk_by(|a, b| a == b)
                .map(<[_]>::len)
                .max()
                .unwrap_or(0) as u8,
        }
    };
    places
        .chunk_by(|a, b| (a.0, a.1) == (b.0, b.1))
        .map(piece)
        .collect()
}

/// One bit for each sector that has some of these bytes.
pub fn sectors_of(bytes: u128) -> u8 {
    (0..4)
        .map(|sector| u8::from((bytes >> (32 * sector)) as u32 != 0) << sector)
        .sum()
}
