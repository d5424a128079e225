//! canopydb promises ACID. `write_all_vectored_at` does not advance its offset after a short
//! write, so the rest of a record lands on its start and the commit returns `Ok`.

use canopydb::Database;
use open_storage_bugs::with_full_disk;

#[test]
fn a_commit_fails_or_lasts() {
    let dir = tempfile::tempdir().unwrap();
    let db = Database::new(&dir).unwrap();
    let commit = |key: &[u8], size| {
        let transaction = db.begin_write().unwrap();
        let mut tree = transaction.get_or_create_tree(b"rows").unwrap();
        tree.insert(key, &vec![7; size]).unwrap();
        drop(tree);
        transaction.commit_with(true)
    };
    commit(b"first", 10).unwrap();
    let has_committed = with_full_disk(8192, || commit(b"second", 9000).is_ok());
    drop(db);

    let transaction = Database::new(&dir).unwrap().begin_read().unwrap();
    let tree = transaction.get_tree(b"rows").unwrap().unwrap();
    let is_kept = tree.get(b"second").unwrap().is_some();
    assert!(is_kept || !has_committed, "the commit is lost");
}
