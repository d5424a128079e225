//! nebari promises that an interrupted write does no harm. After one that fails halfway, the next
//! takes the file for shorter than it is, and so records wrong positions.

use nebari::Config;
use nebari::tree::{Root, Unversioned};
use open_storage_bugs::with_full_disk;

#[test]
fn a_write_after_a_failed_one_lasts() {
    let dir = tempfile::tempdir().unwrap();
    let open = || {
        let roots = Config::default_for(&dir).open().unwrap();
        roots.tree(Unversioned::tree("rows")).unwrap()
    };
    let tree = open();
    with_full_disk(11, || tree.set("first", "value")).unwrap_err();
    tree.set("second", "value").unwrap();
    drop(tree);

    assert!(open().get(b"second").unwrap().is_some(), "the row is lost");
}
