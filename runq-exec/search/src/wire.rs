//! Turns the model into bytes and back, between the command and a test's process.
//!
//! Both are built from this source, so the format has no version and may change freely. It is not
//! serde's, as each first search would have to compile serde, its macros and the code that they write.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
#[cfg(unix)]
use std::{ffi::OsString, os::unix::ffi::OsStringExt, path::PathBuf};

pub use crate::bytes::Reader;
use crate::bytes::write_number;

/// A value that can leave its process.
pub trait Wire: Sized {
    fn encode(&self, out: &mut Vec<u8>);

    fn decode(input: &mut Reader) -> Option<Self>;

    /// This and the next let bytes be copied in bulk.
    fn encode_many(items: &[Self], out: &mut Vec<u8>) {
        for item in items {
            item.encode(out);
        }
    }

    fn decode_many(count: usize, input: &mut Reader) -> Option<Vec<Self>> {
        // A test that has damaged its memory may give any count.
        let mut items = Vec::with_capacity(count.min(input.0.len() / size_of::<Self>().max(1)));
        for _ in 0..count {
            items.push(Self::decode(input)?);
        }
        Some(items)
    }
}

pub fn to_bytes(value: &impl Wire) -> Vec<u8> {
    let mut out = Vec::new();
    value.encode(&mut out);
    out
}

/// `None` unless `bytes` are one whole value.
pub fn from_bytes<T: Wire>(bytes: &[u8]) -> Option<T> {
    let mut input = Reader(bytes);
    T::decode(&mut input).filter(|_| input.0.is_empty())
}

/// Implements [`Wire`] for structs and enums, each given as a pattern that names every field.
///
/// The functions are `#[inline]`, so that each side compiles only the direction that it uses.
#[macro_export]
macro_rules! wire {
    (@struct ($field:ident)) => {
        $crate::wire!(@cases Only [Self($field)] $field;);
    };
    (@struct {$($field:ident),* $(,)?}) => {
        $crate::wire!(@cases Only [Self { $($field),* }] $($field)*;);
    };
    (@enum {$($variant:ident $(($($item:ident),*))? $({$($field:ident),*})?),* $(,)?}) => {
        $crate::wire!(@cases $(
            $variant [Self::$variant $(($($item),*))? $({$($field),*})?] $($($item)*)? $($($field)*)?;
        )*);
    };
    (@cases $($case:ident [$($pattern:tt)*] $($field:ident)*;)*) => {
        #[inline]
        fn encode(&self, out: &mut Vec<u8>) {
            enum Case { $($case),* }
            match self {$(
                $($pattern)* => {
                    if size_of::<Case>() > 0 {
                        out.push(Case::$case as u8);
                    }
                    $($crate::wire::Wire::encode($field, out);)*
                }
            )*}
        }

        #[inline]
        fn decode(input: &mut $crate::wire::Reader) -> Option<Self> {
            enum Case { $($case),* }
            let case = if size_of::<Case>() > 0 { input.byte()? } else { 0 };
            $(if case == Case::$case as u8 {
                $(let $field = $crate::wire::Wire::decode(input)?;)*
                return Some($($pattern)*);
            })*
            None
        }
    };
    ($($keyword:tt $name:ident $shape:tt)*) => {$(
        impl $crate::wire::Wire for $name {
            $crate::wire!(@$keyword $shape);
        }
    )*};
}

/// Implements [`Wire`] with an expression for each direction.
macro_rules! implement {
    ($([$($generics:tt)*] $type:ty: |$it:pat_param, $out:ident| $encode:expr, |$input:ident| $decode:expr;)*) => {$(
        impl<$($generics)*> Wire for $type {
            fn encode(&self, $out: &mut Vec<u8>) {
                let $it = self;
                $encode;
            }

            fn decode($input: &mut Reader) -> Option<Self> {
                Some($decode)
            }
        }
    )*};
}

implement! {
    [] bool: |it, out| out.push(u8::from(*it)), |input| input.byte()? != 0;
    [] u32: |it, out| write_number(out, *it), |input| input.number()?;
    [] u64: |it, out| write_number(out, *it), |input| input.number()?;
    [] usize: |it, out| write_number(out, *it as u64), |input| input.number()?;
    [] i32: |it, out| out.extend(it.to_le_bytes()), |input| Self::from_le_bytes(input.array()?);
    [] i64: |it, out| out.extend(it.to_le_bytes()), |input| Self::from_le_bytes(input.array()?);
    [] u128: |it, out| out.extend(it.to_le_bytes()), |input| Self::from_le_bytes(input.array()?);
    [] Duration: |it, out| (it.as_secs(), it.subsec_nanos()).encode(out),
        |input| Self::from_secs(input.number()?).checked_add(Self::from_nanos(input.number()?))?;

    [] String: |it, out| encode_slice(it.as_bytes(), out),
        |input| Self::from_utf8(Vec::decode(input)?).ok()?;
    [] Arc<str>: |it, out| encode_slice(it.as_bytes(), out), |input| String::decode(input)?.into();
    [] Cow<'_, str>: |it, out| encode_slice(it.as_bytes(), out), |input| String::decode(input)?.into();

    [T: Wire] Box<T>: |it, out| T::encode(it, out), |input| T::decode(input)?.into();
    [T: Wire] Arc<T>: |it, out| T::encode(it, out), |input| T::decode(input)?.into();
    [T: Wire] Option<T>: |it, out| (it.is_some().encode(out), T::encode_many(it.as_slice(), out)),
        |input| if bool::decode(input)? { Some(T::decode(input)?) } else { None };
    [T: Wire] Range<T>: |Range { start, end }, out| (start.encode(out), end.encode(out)),
        |input| T::decode(input)?..T::decode(input)?;
    [A: Wire, B: Wire] (A, B): |(a, b), out| (a.encode(out), b.encode(out)),
        |input| (A::decode(input)?, B::decode(input)?);
    [A: Wire, B: Wire, C: Wire] (A, B, C): |(a, b, c), out| (a.encode(out), b.encode(out), c.encode(out)),
        |input| (A::decode(input)?, B::decode(input)?, C::decode(input)?);

    [T: Wire] Vec<T>: |it, out| encode_slice(it, out), |input| T::decode_many(input.number()?, input)?;
    [T: Wire, const N: usize] [T; N]: |it, out| T::encode_many(it, out),
        |input| T::decode_many(N, input)?.try_into().ok()?;
    [T: Wire + Ord] BTreeSet<T>: |it, out| encode_set(it.iter(), out), |input| collect::<T, _>(input)?;
    [T: Wire + Eq + Hash, S: BuildHasher + Default] HashSet<T, S>:
        |it, out| encode_set(it.iter(), out), |input| collect::<T, _>(input)?;
    [K: Wire + Ord, V: Wire] BTreeMap<K, V>:
        |it, out| encode_map(it.iter(), out), |input| collect::<(K, V), _>(input)?;
    [K: Wire + Eq + Hash, V: Wire, S: BuildHasher + Default] HashMap<K, V, S>:
        |it, out| encode_map(it.iter(), out), |input| collect::<(K, V), _>(input)?;
}

#[cfg(unix)]
implement! {
    [] PathBuf: |it, out| encode_slice(it.as_os_str().as_encoded_bytes(), out),
        |input| OsString::from_vec(Vec::decode(input)?).into();
}

impl Wire for u8 {
    fn encode(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn decode(input: &mut Reader) -> Option<Self> {
        input.byte()
    }

    fn encode_many(items: &[Self], out: &mut Vec<u8>) {
        out.extend_from_slice(items);
    }

    fn decode_many(count: usize, input: &mut Reader) -> Option<Vec<Self>> {
        input.0.split_off(..count).map(Vec::from)
    }
}

fn encode_slice<T: Wire>(items: &[T], out: &mut Vec<u8>) {
    items.len().encode(out);
    T::encode_many(items, out);
}

fn encode_set<'a, T: Wire + 'a>(items: impl ExactSizeIterator<Item = &'a T>, out: &mut Vec<u8>) {
    items.len().encode(out);
    for item in items {
        item.encode(out);
    }
}

fn encode_map<'a, K: Wire + 'a, V: Wire + 'a>(
    entries: impl ExactSizeIterator<Item = (&'a K, &'a V)>,
    out: &mut Vec<u8>,
) {
    entries.len().encode(out);
    for (key, value) in entries {
        key.encode(out);
        value.encode(out);
    }
}

fn collect<T: Wire, C: Default + Extend<T>>(input: &mut Reader) -> Option<C> {
    let mut all = C::default();
    all.extend(Vec::decode(input)?);
    Some(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_of_a_value_decodes() {
        let numbers = (
            (u64::MAX, usize::MAX, u128::MAX),
            [i64::MIN, -1],
            Duration::MAX,
        );
        let map = BTreeMap::from([
            (String::from("é"), Some(1..u32::MAX)),
            (String::new(), None),
        ]);
        let value = (numbers, map, vec![0_u8, 255]);
        let mut bytes = to_bytes(&value);
        let mut decoded = from_bytes(&bytes);
        assert_eq!(decoded, Some(value));
        let whole = bytes.len();
        bytes.push(0);
        for length in (0..whole).chain([whole + 1]) {
            decoded = from_bytes(&bytes[..length]);
            assert_eq!(decoded, None);
        }
    }

    #[test]
    fn a_count_beyond_the_input_is_refused() {
        assert_eq!(from_bytes::<Vec<u64>>(&to_bytes(&usize::MAX)), None);
    }
}
