//! okaywal promises atomic writes, and that `read_all_chunks` gives `None` for an entry that was
//! not completely written. It gives an error, so the log of its own example cannot be opened.

use std::{fs, io};

use okaywal::{Entry, EntryId, LogManager, SegmentReader, WriteAheadLog};
use open_storage_bugs::lose_block;

#[derive(Debug)]
struct Manager;

impl LogManager for Manager {
    fn recover(&mut self, entry: &mut Entry<'_>) -> io::Result<()> {
        entry.read_all_chunks().map(drop)
    }

    fn checkpoint_to(
        &mut self,
        _: EntryId,
        _: &mut SegmentReader,
        _: &WriteAheadLog,
    ) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_log_with_a_torn_entry_can_be_opened() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("wal-1");
    let commit = |record: &[u8]| {
        let log = WriteAheadLog::recover(&dir, Manager).unwrap();
        let mut entry = log.begin_entry().unwrap();
        entry.write_chunk(record).unwrap();
        entry.commit().unwrap();
        log.shutdown().unwrap();
    };
    commit(b"first");
    let synced = fs::read(&path).unwrap();
    commit(&[7; 5000]);
    lose_block(&path, &synced, 4096);

    WriteAheadLog::recover(&dir, Manager).unwrap();
}
