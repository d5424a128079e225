use std::path::Path;

use fjall::{Database, Keyspace, KeyspaceCreateOptions, PersistMode, Result};

fn open(path: &Path) -> Result<(Keyspace, Database)> {
    let db = Database::builder(path).open()?;
    Ok((db.keyspace("rows", KeyspaceCreateOptions::default)?, db))
}

/// Commits a batch for each key. Any call may fail, but a commit that has not must last.
fn commit_and_reopen(keys: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let Ok((rows, db)) = open(folder.path()) else {
        return;
    };
    let committed = Vec::from_iter(keys.iter().filter(|key| {
        let mut batch = db.batch().durability(Some(PersistMode::SyncAll));
        batch.insert(&rows, **key, vec![7; 20_000]);
        batch.commit().is_ok()
    }));
    drop((rows, db));

    if let Ok((rows, _db)) = open(folder.path()) {
        for key in committed {
            assert!(rows.contains_key(key).unwrap(), "the {key} batch is lost");
        }
    }
}

#[test]
fn a_batch_is_kept() {
    commit_and_reopen(&["only"]);
}

#[test]
fn a_batch_after_another_is_kept() {
    commit_and_reopen(&["first", "second"]);
}
