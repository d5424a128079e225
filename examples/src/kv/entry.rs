//! Keys, and the versioned values that replicas keep under them.

use std::str::FromStr;
use std::{fmt, io};

use hyper::body::Bytes;

const MAX_KEY_LEN: usize = 100;
pub(super) const MAX_VALUE_LEN: usize = 1 << 20;
pub(super) const MAX_ENTRY_LEN: usize = size_of::<u64>() + MAX_VALUE_LEN;

/// A name that needs no escaping in a URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(String);

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if (1..=MAX_KEY_LEN).contains(&text.len()) && text.chars().all(is_allowed) {
            Ok(Self(text.to_owned()))
        } else {
            Err(format!(
                "a key is 1 to {MAX_KEY_LEN} ASCII letters, digits, `-`, `_` and `.`"
            ))
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The greater of two entries is the newer. Concurrent writes may pick the same version, and then
/// the value breaks the tie, alike on every replica. Version 0 means that there is no value.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub version: u64,
    pub value: Bytes,
}

impl Entry {
    /// For the disk and for the network.
    pub fn encode(&self) -> Vec<u8> {
        [&self.version.to_be_bytes(), &self.value[..]].concat()
    }

    pub fn decode(bytes: Bytes) -> io::Result<Self> {
        let Some(&version) = bytes.first_chunk() else {
            return Err(io::Error::other("an entry starts with an 8-byte version"));
        };
        Ok(Self {
            version: u64::from_be_bytes(version),
            value: bytes.slice(version.len()..),
        })
    }
}
