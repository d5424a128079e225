//! Which function an address is in.

use std::path::Path;

use crate::protocol::{Function, Kind};

/// The index has an entry for each stretch of this many bytes.
const STRETCH: usize = 256;

pub struct Functions {
    all: Vec<Function>,
    /// For each stretch, the function in which it starts.
    index: Vec<u32>,
}

impl Functions {
    pub fn read(path: &Path) -> Self {
        let bytes = std::fs::read(path).expect("the command lists the functions");
        let all: Vec<Function> = postcard::from_bytes(&bytes).expect("the list is whole");
        let mut index = Vec::new();
        for (place, next) in all.iter().skip(1).enumerate() {
            index.resize((next.0 as usize).div_ceil(STRETCH), place as u32);
        }
        Self { all, index }
    }

    /// The hash of its name, and its kind. `offset` counts from the start of the program.
    #[inline]
    pub fn find(&self, offset: usize) -> (u32, Kind) {
        let Some(&first) = self.index.get(offset / STRETCH) else {
            return (0, Kind::Foreign);
        };
        let later = self.all[first as usize..].iter();
        let found = later.take_while(|it| it.0 as usize <= offset).last();
        found.map_or((0, Kind::Foreign), |it| {
            (it.1, Kind::ALL[usize::from(it.2)])
        })
    }
}
