//! A token as text.

use std::sync::LazyLock;

use data_encoding::{BitOrder, Encoding, Specification};

use super::two;
use crate::bytes::{Reader, hash};
use crate::format_one;
use crate::model::Contents;

/// No token that we show is longer, unless it could not be stored.
pub(super) const MAX_LEN: usize = 200;

static BASE_32: LazyLock<Encoding> = LazyLock::new(|| {
    let mut base = Specification::new();
    base.symbols.push_str("abcdefghijklmnopqrstuvwxyz234567");
    base.bit_order = BitOrder::LeastSignificantFirst;
    base.encoding().expect("there are 32 different digits")
});

#[derive(Clone, Debug)]
pub struct Token {
    pub text: String,
    pub contents: Contents,
}

impl Token {
    /// Takes any case, and what pasting adds: spaces, line breaks, quotes and `RUNQ_REPLAY=`.
    pub fn parse(pasted: &str) -> Result<Self, String> {
        let refuse = |why: &str| {
            let shown: String = pasted.chars().take(MAX_LEN + 20).collect();
            format!("{shown:?} is not a replay token: {why}")
        };
        // The whole of a report's last line may have come along.
        let (_, named) = pasted.rsplit_once("RUNQ_REPLAY=").unwrap_or_default();
        let named = named.split(" cargo ").next().filter(|it| !it.is_empty());
        let is_padding = |c: char| c.is_whitespace() || "\"'`\u{feff}".contains(c);
        let text = named
            .unwrap_or(pasted)
            .replace(is_padding, "")
            .to_ascii_lowercase();
        let rest = text.strip_prefix("runq");
        let Some((version, digits)) = rest.and_then(|rest| rest.split_once('-')) else {
            return Err(refuse("one starts with `runq2-` or `runq1-`"));
        };
        let read = match version {
            "1" if text.len() > MAX_LEN => return Err(refuse("none of its format is so long")),
            "1" => format_one::read,
            "2" => two::read,
            _ => {
                let version: String = version.chars().take(20).collect();
                let why =
                    format!("its format is {version:?}, and this release reads formats 1 and 2");
                return Err(refuse(&why));
            }
        };
        let bytes = BASE_32.decode(digits.as_bytes()).unwrap_or_default();
        let Some((body, _)) = bytes
            .split_last_chunk()
            .filter(|(body, sum)| !body.is_empty() && **sum == checksum(body))
        else {
            return Err(refuse("it has been cut short or altered"));
        };
        let contents = read(Reader(body));
        let contents = contents.ok_or_else(|| {
            refuse("it has been cut short or altered, or a later release wrote it")
        })?;
        Ok(Self { text, contents })
    }
}

/// The token for `contents`, in the latest format.
pub(super) fn write(contents: &Contents) -> String {
    let mut bytes = two::write(contents);
    bytes.extend(checksum(&bytes));
    format!("runq2-{}", BASE_32.encode(&bytes))
}

fn checksum(bytes: &[u8]) -> [u8; 2] {
    (hash(bytes) as u16).to_le_bytes()
}

/// Of a test's package, a space and its path. Never zero.
pub fn hash_of_test(test: &str) -> u32 {
    (hash(test.as_bytes()) as u32).max(1)
}
