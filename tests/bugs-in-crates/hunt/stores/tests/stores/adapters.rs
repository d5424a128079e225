//! Each crate as a `Store`, with the settings for which it promises durability.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};

use nebari::io::fs::StdFile;
use nebari::tree::{Root, Unversioned};
use redb::{ReadableDatabase, ReadableTable};

use crate::{Result, Rows, Store};

/// For a store that has no keys, a record is a key of two bytes and then its value.
fn split(record: &[u8]) -> (Vec<u8>, Vec<u8>) {
    (record[..2].into(), record[2..].into())
}

pub struct Files(PathBuf);

impl Store for Files {
    fn open(dir: &Path) -> Result<Self> {
        Ok(Self(dir.into()))
    }

    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let path = self.0.join(str::from_utf8(key)?);
        let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
        file.write_all(value)?;
        Ok(file.commit()?)
    }

    fn rows(&mut self) -> Result<Rows> {
        let mut rows = Rows::new();
        for entry in fs::read_dir(&self.0)? {
            let name = entry?.file_name();
            // Its manual says that a crash may leave a hidden draft.
            if !name.as_encoded_bytes().starts_with(b".") {
                rows.insert(
                    name.as_encoded_bytes().into(),
                    fs::read(self.0.join(&name))?,
                );
            }
        }
        Ok(rows)
    }
}

impl Store for canopydb::Database {
    fn open(dir: &Path) -> Result<Self> {
        let mut options = canopydb::EnvOptions::new(dir);
        options.wait_bg_threads_on_drop = true;
        Ok(Self::with_options(options, Default::default())?)
    }

    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let transaction = self.begin_write()?;
        transaction
            .get_or_create_tree(b"rows")?
            .insert(key, value)?;
        transaction.commit_with(true)?;
        Ok(())
    }

    fn rows(&mut self) -> Result<Rows> {
        let transaction = self.begin_read()?;
        let Some(tree) = transaction.get_tree(b"rows")? else {
            return Ok(Rows::new());
        };
        let rows = tree
            .iter()?
            .map(|it| Ok(it.map(|it| (it.0.to_vec(), it.1.to_vec()))?));
        rows.collect()
    }
}

impl Store for (fjall::Keyspace, fjall::Database) {
    fn open(dir: &Path) -> Result<Self> {
        let db = fjall::Database::builder(dir).open()?;
        Ok((db.keyspace("rows", Default::default)?, db))
    }

    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.0.insert(key, value)?;
        Ok(self.1.persist(fjall::PersistMode::SyncAll)?)
    }

    fn rows(&mut self) -> Result<Rows> {
        let rows = self.0.iter().map(|it| it.into_inner());
        rows.map(|it| Ok(it.map(|it| (it.0.to_vec(), it.1.to_vec()))?))
            .collect()
    }
}

impl Store for jammdb::DB {
    fn open(dir: &Path) -> Result<Self> {
        Ok(Self::open(dir.join("db"))?)
    }

    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let transaction = self.tx(true)?;
        transaction
            .get_or_create_bucket("rows")?
            .put(key.to_vec(), value.to_vec())?;
        Ok(transaction.commit()?)
    }

    fn rows(&mut self) -> Result<Rows> {
        let transaction = self.tx(false)?;
        let pairs = transaction.buckets().flat_map(|it| it.1.kv_pairs());
        Ok(pairs
            .map(|it| (it.key().into(), it.value().into()))
            .collect())
    }
}

pub struct Nebari(nebari::Roots<StdFile>);

impl Store for Nebari {
    fn open(dir: &Path) -> Result<Self> {
        Ok(Self(nebari::Config::default_for(dir).open()?))
    }

    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let tree = self.0.tree(Unversioned::tree("rows"))?;
        tree.set(key.to_vec(), value.to_vec())?;
        Ok(())
    }

    fn rows(&mut self) -> Result<Rows> {
        let rows = self.0.tree(Unversioned::tree("rows"))?.get_range(&(..))?;
        Ok(rows
            .iter()
            .map(|it| (it.0.to_vec(), it.1.to_vec()))
            .collect())
    }
}

/// Sends on the records that okaywal recovers.
#[derive(Debug)]
struct Recovered(Sender<Vec<u8>>);

impl okaywal::LogManager for Recovered {
    fn recover(&mut self, entry: &mut okaywal::Entry<'_>) -> io::Result<()> {
        for record in entry.read_all_chunks()?.unwrap_or_default() {
            self.0.send(record).unwrap();
        }
        Ok(())
    }

    fn checkpoint_to(
        &mut self,
        _: okaywal::EntryId,
        _: &mut okaywal::SegmentReader,
        _: &okaywal::WriteAheadLog,
    ) -> io::Result<()> {
        unreachable!("the log stays far below the size for a checkpoint")
    }
}

impl Store for (okaywal::WriteAheadLog, Rows) {
    fn open(dir: &Path) -> Result<Self> {
        let (sender, records) = channel();
        let log = okaywal::WriteAheadLog::recover(dir, Recovered(sender))?;
        Ok((log, records.try_iter().map(|it| split(&it)).collect()))
    }

    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let mut entry = self.0.begin_entry()?;
        entry.write_chunk(&[key, value].concat())?;
        entry.commit()?;
        Ok(())
    }

    fn rows(&mut self) -> Result<Rows> {
        Ok(self.1.clone())
    }
}

impl Store for persy::Persy {
    fn open(dir: &Path) -> Result<Self> {
        Ok(persy::OpenOptions::new()
            .create(true)
            .open(dir.join("db"))?)
    }

    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let mut transaction = self.begin()?;
        if !transaction.exists_segment("rows")? {
            transaction.create_segment("rows")?;
        }
        transaction.insert("rows", &[key, value].concat())?;
        Ok(transaction.prepare()?.commit()?)
    }

    fn rows(&mut self) -> Result<Rows> {
        if !self.exists_segment("rows")? {
            return Ok(Rows::new());
        }
        Ok(self.scan("rows")?.map(|it| split(&it.1)).collect())
    }
}

impl Store for queue_file::QueueFile {
    fn open(dir: &Path) -> Result<Self> {
        let mut queue = Self::open(dir.join("queue"))?;
        queue.set_sync_writes(true);
        Ok(queue)
    }

    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        Ok(self.add(&[key, value].concat())?)
    }

    fn rows(&mut self) -> Result<Rows> {
        Ok(self.iter().map(|it| split(&it)).collect())
    }
}

const TABLE: redb::TableDefinition<&[u8], &[u8]> = redb::TableDefinition::new("rows");

impl Store for redb::Database {
    fn open(dir: &Path) -> Result<Self> {
        Ok(Self::create(dir.join("db"))?)
    }

    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let transaction = self.begin_write()?;
        transaction.open_table(TABLE)?.insert(key, value)?;
        Ok(transaction.commit()?)
    }

    fn rows(&mut self) -> Result<Rows> {
        let table = match self.begin_read()?.open_table(TABLE) {
            Err(redb::TableError::TableDoesNotExist(_)) => return Ok(Rows::new()),
            table => table?,
        };
        let rows = table.iter()?;
        rows.map(|it| Ok(it.map(|it| (it.0.value().into(), it.1.value().into()))?))
            .collect()
    }
}

impl Store for sled::Db {
    fn open(dir: &Path) -> Result<Self> {
        Ok(sled::open(dir)?)
    }

    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.insert(key, value)?;
        self.flush()?;
        Ok(())
    }

    fn rows(&mut self) -> Result<Rows> {
        self.iter()
            .map(|it| Ok(it.map(|it| (it.0.to_vec(), it.1.to_vec()))?))
            .collect()
    }
}
