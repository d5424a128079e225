use std::fs::{self, File};

use lsm_tree::{AbstractTree, Config};
use runq_exec::sim::{Durability, power_cuts_with};

#[test]
fn a_flushed_key_is_kept() {
    let boot = power_cuts_with(Durability::Posix);
    let path = boot.dir().join("tree");
    // Neither release can open a tree whose creation was cut short.
    if boot.promises().is_empty() {
        fs::remove_dir_all(&path).ok();
        fs::create_dir(&path).unwrap();
        File::open(boot.dir()).unwrap().sync_all().unwrap();
    }
    let tree = Config::new(path).open().unwrap();
    for key in boot.promises() {
        assert!(tree.contains_key(&key, None).unwrap(), "{key} is lost");
    }
    let key = boot.number().to_string();
    tree.insert(&key, "value", boot.number().into());
    tree.flush_active_memtable(0).unwrap();
    boot.promise(key);
}
