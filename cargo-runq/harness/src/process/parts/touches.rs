//! What a call touches. A path, a descriptor or a variable is contested as an address is.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

/// Stands for a thing that calls may race for. It is no address of the program's.
#[derive(Clone, Copy)]
pub struct Touched(pub(in crate::process) usize);

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    Writes,
    /// It changes one entry of a folder, so the order of two such calls does not matter.
    Amends,
}

pub type Touch = (Touched, Effect);

impl Touched {
    pub const ROOT: Self = Self(0);
    pub const ENVIRONMENT: Self = Self(1);
    pub const WORKING_FOLDER: Self = Self(usize::MAX);

    pub fn channel(channel: usize) -> Self {
        Self(2).entry(&channel.to_ne_bytes())
    }

    pub fn entry(self, name: &[u8]) -> Self {
        Self(FxBuildHasher.hash_one((self.0, name)) as usize | 1 << (usize::BITS - 1))
    }

    /// The entries of this folder, as against its own name.
    pub fn listing(self) -> Self {
        self.entry(b"/")
    }

    /// The folder of what `path` leads to from here, and then that itself. Links and `..` are not
    /// followed, so a race between two names of one file is not aimed at.
    pub fn walk(self, path: &[u8]) -> [Self; 2] {
        let names = path.split(|byte| *byte == b'/');
        let names = names.filter(|name| !matches!(name, [] | [b'.']));
        names.fold([self; 2], |[_, folder], name| [folder, folder.entry(name)])
    }
}

/// What a real descriptor leads to.
#[derive(Clone, Copy)]
pub struct OpenFile {
    /// The path by which it was opened.
    pub path: Touched,
    /// Only its duplicates share this.
    pub offset: Touched,
}

/// By number, with how many have been opened.
#[derive(Default)]
pub struct OpenFiles(RefCell<Vec<Option<OpenFile>>>, Cell<u64>);

impl OpenFiles {
    pub fn open(&self, number: c_int, path: Option<Touched>) {
        let serial = self.1.replace(self.1.get() + 1);
        let offset = Touched(3).entry(&serial.to_ne_bytes());
        self.set(number, path.map(|path| OpenFile { path, offset }));
    }

    pub fn get(&self, number: c_int) -> Option<OpenFile> {
        *self.0.try_borrow().ok()?.get(number as usize)?
    }

    pub fn set(&self, number: c_int, file: Option<OpenFile>) {
        // It is borrowed already if this is an allocator's call, made as the list grows.
        if (file.is_some() || self.get(number).is_some())
            && let Ok(mut all) = self.0.try_borrow_mut()
        {
            let length = all.len().max(number as usize + 1);
            all.resize(length, None);
            all[number as usize] = file;
        }
    }
}
