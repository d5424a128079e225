//! Every store must keep each row that it has acknowledged, and any other whole or not at all.

mod adapters;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use runq_exec::sim::power_cuts;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Rows = BTreeMap<Vec<u8>, Vec<u8>>;

trait Store: Sized {
    fn open(dir: &Path) -> Result<Self>;
    /// Returns once the crate has said that the row is durable.
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()>;
    fn rows(&mut self) -> Result<Rows>;
}

/// A key is a round and an index into these sizes of values. Some take several blocks.
const SIZES: [usize; 4] = [10, 9000, 3000, 20];

/// Noise, so that no compression shrinks it.
fn value(key: &[u8]) -> Vec<u8> {
    let size = SIZES[usize::from(key[1] - b'0')];
    let seed = u32::from_le_bytes([key[0], key[1], 1, 1]);
    let states = std::iter::successors(Some(seed), |it| Some(it.wrapping_mul(69069) ^ 1));
    states.map(|it| (it >> 24) as u8).take(size).collect()
}

/// A schedule has at most three faults, so a fourth error is the store's own.
fn open_and_check<S: Store>(dir: &Path, acknowledged: &[String]) -> S {
    let open = || S::open(dir).and_then(|mut it| Ok((it.rows()?, it)));
    let opened = (0..3).fold(open(), |last, _| last.or_else(|_| open()));
    let error = opened.as_ref().err();
    assert!(error.is_none(), "the store cannot be read: {error:?}");
    let (rows, store) = opened.unwrap();
    for key in acknowledged {
        assert!(rows.contains_key(key.as_bytes()), "row {key} is lost");
    }
    for (key, found) in rows {
        assert!(found == value(&key), "row {key:?} is damaged");
    }
    store
}

/// Goes on after an error, as a server would.
fn put_rows(store: &mut impl Store, round: u32, mut acknowledge: impl FnMut(String)) {
    for index in 0..SIZES.len() {
        let key = format!("{round}{index}");
        if store.put(key.as_bytes(), &value(key.as_bytes())).is_ok() {
            acknowledge(key);
        }
    }
}

fn cuts<S: Store>() {
    let boot = power_cuts();
    // A store that has acknowledged nothing has broken no promise, so it is made afresh.
    if boot.promises().is_empty() {
        fs::remove_dir_all(boot.dir()).ok();
        fs::create_dir(boot.dir()).unwrap();
    }
    let mut store = open_and_check::<S>(boot.dir(), &boot.promises());
    put_rows(&mut store, boot.number(), |key| boot.promise(key));
}

fn faults<S: Store>() {
    let dir = tempfile::tempdir().unwrap();
    let mut store = S::open(dir.path()).unwrap();
    let mut acknowledged = Vec::new();
    for round in 1..=2 {
        put_rows(&mut store, round, |key| acknowledged.push(key));
        drop(store);
        store = open_and_check(dir.path(), &acknowledged);
    }
    assert!(!acknowledged.is_empty());
}

macro_rules! tests {
    ($($name:ident: $store:ty,)*) => {
        mod cuts {$(
            #[test]
            fn $name() {
                crate::cuts::<$store>();
            }
        )*}

        mod faults {$(
            #[test]
            fn $name() {
                crate::faults::<$store>();
            }
        )*}
    };
}

tests! {
    atomic_write_file: crate::adapters::Files,
    canopydb: canopydb::Database,
    fjall: (fjall::Keyspace, fjall::Database),
    jammdb: jammdb::DB,
    nebari: crate::adapters::Nebari,
    okaywal: (okaywal::WriteAheadLog, crate::Rows),
    persy: persy::Persy,
    queue_file: queue_file::QueueFile,
    redb: redb::Database,
    sled: sled::Db,
}
