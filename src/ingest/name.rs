//! The forms of a function's name. A library repeats each name for every architecture, and
//! demangling is slow, so each is worked out once.

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use crate::names;
use crate::sync::lock;

/// Several times the names of the largest library; past it the cache starts again.
const MOST_NAMES: usize = 50_000;

#[derive(Default)]
pub struct Name {
    pub demangled: String,
    template: OnceLock<String>,
    match_key: OnceLock<String>,
}

impl Name {
    pub fn template(&self) -> &str {
        self.template
            .get_or_init(|| names::template(&self.demangled))
    }

    pub fn match_key(&self) -> &str {
        self.match_key
            .get_or_init(|| names::match_key(&self.demangled))
    }
}

#[derive(Default)]
pub struct Names(Mutex<HashMap<Box<str>, Arc<Name>>>);

impl Names {
    pub fn of(&self, mangled: &str) -> Arc<Name> {
        if let Some(known) = lock(&self.0).get(mangled) {
            return known.clone();
        }
        let demangled = names::demangle(mangled);
        let name = Arc::new(Name {
            demangled,
            ..Name::default()
        });
        let mut known = lock(&self.0);
        if known.len() >= MOST_NAMES {
            known.clear();
        }
        known.insert(mangled.into(), name.clone());
        name
    }
}
