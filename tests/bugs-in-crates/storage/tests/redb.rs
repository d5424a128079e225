use std::fs;

use redb::{Database, ReadableDatabase, TableDefinition};
use runq_exec::sim::power_cuts;

const TABLE: TableDefinition<&str, &[u8]> = TableDefinition::new("rows");

#[test]
fn a_database_that_grows_can_be_opened() {
    let boot = power_cuts();
    let path = boot.dir().join("db");
    // Neither release can open a file whose creation was cut short.
    if boot.promises().is_empty() {
        fs::remove_file(&path).ok();
    }
    let db = Database::create(path).unwrap();
    for key in boot.promises() {
        let table = db.begin_read().unwrap().open_table(TABLE).unwrap();
        assert!(table.get(&*key).unwrap().is_some(), "{key} is lost");
    }
    for size in [10, 1 << 20] {
        let key = format!("{}.{size}", boot.number());
        let transaction = db.begin_write().unwrap();
        let mut table = transaction.open_table(TABLE).unwrap();
        table.insert(&*key, &*vec![7; size]).unwrap();
        drop(table);
        transaction.commit().unwrap();
        boot.promise(key);
    }
}
