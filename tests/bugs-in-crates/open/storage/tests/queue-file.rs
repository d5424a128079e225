//! queue-file promises that a change is atomic. After a write that fails halfway, its cached
//! position in the file is stale, so the next `add` skips its seek and writes to the wrong place.

use open_storage_bugs::with_full_disk;
use queue_file::QueueFile;

#[test]
fn an_add_after_a_failed_one_lasts() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("queue");
    let mut queue = QueueFile::with_capacity(&path, 1 << 16).unwrap();
    // The elements start at byte 8192.
    with_full_disk(8200, || queue.add(b"first")).unwrap_err();
    queue.add(b"second").unwrap();
    drop(queue);

    let queue = QueueFile::open(&path).unwrap();
    assert_eq!(queue.peek().unwrap().unwrap(), b"second");
}
