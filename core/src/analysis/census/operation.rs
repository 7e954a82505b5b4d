//! One instruction of SASS or PTX, in terms that fit both.

use std::num::NonZeroU16;

crate::named! {
    /// Each instruction has exactly one.
    Category {
        Fp32 = "fp32",
        Fp16 = "fp16",
        Fp64 = "fp64",
        Integer = "integer",
        Convert = "convert",
        Sfu = "sfu",
        Tensor = "tensor",
        GlobalLoad = "global_load",
        GlobalStore = "global_store",
        GlobalAtomic = "global_atomic",
        SharedLoad = "shared_load",
        SharedStore = "shared_store",
        SharedAtomic = "shared_atomic",
        LocalLoad = "local_load",
        LocalStore = "local_store",
        Constant = "constant",
        Texture = "texture",
        AsyncCopy = "async_copy",
        Tma = "tma",
        Warp = "warp",
        Barrier = "barrier",
        Sync = "sync",
        Branch = "branch",
        Exit = "exit",
        Move = "move",
        Other = "other",
        Unknown = "unknown",
    }
}

crate::named! {
    /// What sets an instruction apart within its category.
    Detail {
        Fma = "fma",
        Max = "max",
        Exp = "exp",
        Scalar = "scalar",
        ReadOnly = "read_only",
        Streaming = "streaming",
        Coherent = "coherent",
        Generic = "generic",
        Shuffle = "shuffle",
        Wgmma = "wgmma",
        Poll = "poll",
        GridWait = "grid_wait",
        Diverge = "diverge",
        BackEdge = "back_edge",
    }
}

crate::named! {
    /// What an instruction is part of, which its neighbours show.
    Idiom {
        Spill = "spill",
        IndexedLocal = "indexed_local",
        FloatViaDouble = "float_via_double",
        LoneWgmma = "lone_wgmma",
        BeforeGridWait = "before_grid_wait",
        AdjacentLoad = "adjacent_load",
    }
}

crate::named! {
    /// Whether code does the function's work, or is there for the rare case.
    Role {
        Main = "main",
        Wait = "wait",
        SlowPath = "slow_path",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// In the order of its key, whose parts can then be loaded together.
#[repr(C)]
pub struct Operation {
    pub category: Category,
    pub detail: Option<Detail>,
    pub idiom: Option<Idiom>,
    pub role: Role,
    /// Bytes that each thread moves.
    pub width: Option<NonZeroU16>,
    /// For each thread; `None` where a descriptor holds the shape.
    pub flops: Option<u32>,
    /// Whether it is a matrix product at the FP8 rate.
    pub is_fp8: bool,
}

impl Operation {
    pub fn new(category: Category) -> Self {
        Self {
            category,
            detail: None,
            idiom: None,
            role: Role::Main,
            width: None,
            flops: Some(0),
            is_fp8: false,
        }
    }

    pub const KEY_BITS: u32 = 96;

    /// All of it as one number, which compares in one step.
    #[inline]
    pub fn key(&self) -> u128 {
        let names = u32::from_le_bytes([
            self.category as u8,
            self.detail.map_or(Detail::ALL.len() as u8, |it| it as u8),
            self.idiom.map_or(Idiom::ALL.len() as u8, |it| it as u8),
            self.role as u8,
        ]);
        let width = self.width.map_or(0, NonZeroU16::get);
        let flops = self.flops.map_or(0, |flops| u64::from(flops) << 1 | 1);
        let work = flops << 1 | u64::from(self.is_fp8);
        u128::from(names) | u128::from(width) << 32 | u128::from(work) << 48
    }

    pub fn with(self, detail: impl Into<Option<Detail>>) -> Self {
        let detail = detail.into();
        Self { detail, ..self }
    }

    pub fn moving(self, bytes: Option<u32>) -> Self {
        let width = bytes.and_then(|bytes| NonZeroU16::new(bytes.try_into().ok()?));
        Self { width, ..self }
    }

    pub fn doing(self, flops: impl Into<Option<u32>>) -> Self {
        let flops = flops.into();
        Self { flops, ..self }
    }

    /// A product of an m×k and a k×n matrix, which a warp or a warpgroup shares.
    pub fn matrix_product(shape: Option<[u16; 3]>, by_warpgroup: bool, is_fp8: bool) -> Self {
        let threads = if by_warpgroup { 128 } else { 32 };
        let flops = shape.map(|shape| 2 * shape.map(u64::from).iter().product::<u64>() / threads);
        let product = Self::new(Category::Tensor)
            .with(by_warpgroup.then_some(Detail::Wgmma))
            .doing(flops.and_then(|flops| flops.try_into().ok()));
        Self { is_fp8, ..product }
    }
}

/// The categories and details that some operations have. A pass for what they lack can be left out.
#[derive(Clone, Copy)]
pub struct Kinds {
    categories: u32,
    details: u32,
}

impl Kinds {
    pub fn of(operations: &[Operation]) -> Self {
        let (mut categories, mut details) = (0, 0);
        for operation in operations {
            categories |= 1 << operation.category as u8;
            details |= 1
                << operation
                    .detail
                    .map_or(Detail::ALL.len() as u8, |it| it as u8);
        }
        Self {
            categories,
            details,
        }
    }

    pub fn has(self, category: Category) -> bool {
        self.categories >> category as u8 & 1 == 1
    }

    pub fn has_detail(self, detail: Detail) -> bool {
        self.details >> detail as u8 & 1 == 1
    }
}
