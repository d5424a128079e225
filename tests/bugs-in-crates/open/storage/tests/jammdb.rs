//! jammdb promises ACID. A commit's pages and the header that points to them share one sync, so
//! a power cut can keep the header alone. Earlier commits are then lost too.

use std::fs;

use jammdb::DB;
use open_storage_bugs::lose_block;

#[test]
fn a_torn_commit_leaves_the_one_before() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("db");
    let commit = |key: &'static str| {
        let db = DB::open(&path).unwrap();
        let transaction = db.tx(true).unwrap();
        let bucket = transaction.get_or_create_bucket("rows").unwrap();
        bucket.put(key, "value").unwrap();
        transaction.commit().unwrap();
        fs::read(&path).unwrap()
    };
    let (synced, written) = (commit("first"), commit("second"));
    let offset = written.windows(6).position(|it| it == b"second").unwrap();
    lose_block(&path, &synced, offset);

    let db = DB::open(&path).unwrap();
    let transaction = db.tx(false).unwrap();
    let bucket = transaction.get_bucket("rows").unwrap();
    assert!(bucket.get("first").is_some(), "the first commit is lost");
}
