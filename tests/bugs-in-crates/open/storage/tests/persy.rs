//! persy promises to keep its data through a crash. A record and the journal's entry for it share
//! one sync, and recovery panics if a power cut has kept the entry and not the record's first block.

use std::ffi::c_int;
use std::fs;
use std::sync::Mutex;

use open_storage_bugs::lose_block;
use persy::{Config, Persy};

/// The file as each sync found it.
static IMAGES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

// SAFETY: it has the signature of libc's function, which it replaces in this test alone.
#[unsafe(no_mangle)]
extern "C" fn fsync(file: c_int) -> c_int {
    let image = fs::read(format!("/proc/self/fd/{file}")).unwrap();
    IMAGES.lock().unwrap().push(image);
    0
}

#[test]
fn a_file_with_a_torn_record_can_be_opened() {
    let dir = tempfile::tempdir().unwrap();
    let (path, image) = (dir.path().join("db"), dir.path().join("image"));
    Persy::create(&path).unwrap();
    let db = Persy::open(&path, Config::new()).unwrap();
    let mut transaction = db.begin().unwrap();
    transaction.create_segment("rows").unwrap();
    transaction.insert("rows", b"first").unwrap();
    transaction.prepare().unwrap().commit().unwrap();

    let synced = IMAGES.lock().unwrap().drain(..).next_back().unwrap();
    let mut transaction = db.begin().unwrap();
    transaction.insert("rows", &[7; 9000]).unwrap();
    transaction.prepare().unwrap().commit().unwrap();
    // The power is cut during the first sync of that transaction.
    fs::write(&image, &IMAGES.lock().unwrap()[0]).unwrap();
    lose_block(&image, &synced, synced.len());

    let db = Persy::open(&image, Config::new()).unwrap();
    assert!(db.scan("rows").unwrap().any(|it| it.1 == b"first"));
}
