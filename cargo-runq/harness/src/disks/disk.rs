//! One disk, which follows each call on its files.

use std::ffi::{c_int, c_long};
use std::fs::{self, Metadata};
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use runq_exec_search::model::Topic;
use runq_exec_search::wire;
use runq_exec_search::wire::{Reader, Wire};
use rustc_hash::{FxHashMap, FxHashSet};

use super::action::{Edit, Naming, descriptor_path};
use super::blocks::{self, BLOCK, WHOLE_FILE};
use super::choices::{Choices, Halt};
use super::contents::{Contents, Edited};
use super::mappings::Snapshot;
use super::tree::{Entry, NodeId, Tree, look};
use crate::real;

/// Makes the test's call, and gives what the kernel did.
pub type Call<'a> = &'a dyn Fn() -> c_long;

pub struct Disk {
    /// The folder that the test is given, which is in the tree's root so that it can be removed too.
    name: String,
    pub tree: Tree,
    files: FxHashMap<NodeId, File>,
    /// The files that have unsynced changes, or are mapped for writing.
    unsynced: FxHashSet<NodeId>,
    /// How many have changed a file's contents.
    calls: u64,
    /// The first file that has changed unseen, as a report shows it.
    pub unseen: Option<String>,
}

#[derive(Default)]
struct File {
    contents: Contents,
    /// Its length and time after the last change that was seen.
    stamp: Option<[i64; 3]>,
    snapshot: Option<Snapshot>,
}

wire! {
    struct Disk { name, tree, files, unsynced, calls, unseen }
}

/// A mapping ends with its process.
impl Wire for File {
    fn encode(&self, out: &mut Vec<u8>) {
        self.contents.encode(out);
        self.stamp.encode(out);
    }

    fn decode(input: &mut Reader) -> Option<Self> {
        Some(Self {
            contents: Wire::decode(input)?,
            stamp: Wire::decode(input)?,
            snapshot: None,
        })
    }
}

impl File {
    /// False if it has changed unseen, which then counts as a sync.
    fn check(&mut self, now: &Metadata) -> bool {
        let before = self.stamp.replace(stamp(now));
        let is_known = self.snapshot.is_some() || before.is_none_or(|it| it == stamp(now));
        if !is_known {
            self.contents = Contents::default();
        }
        is_known
    }
}

fn stamp(file: &Metadata) -> [i64; 3] {
    [file.len() as i64, file.mtime(), file.mtime_nsec()]
}

impl Disk {
    /// All that it holds already counts as synced.
    pub fn open(home: PathBuf, name: String, is_ordered: bool) -> io::Result<Self> {
        Self::of(Tree::new(&home, is_ordered)?, name, None)
    }

    fn of(tree: Tree, name: String, unseen: Option<String>) -> io::Result<Self> {
        let mut disk = Self {
            tree,
            name,
            files: FxHashMap::default(),
            unsynced: FxHashSet::default(),
            calls: 0,
            unseen: None,
        };
        disk.check().map(|()| Self { unseen, ..disk })
    }

    pub fn has_unsynced_data(&self) -> bool {
        !self.unsynced.is_empty()
    }

    /// Every call asks for this, so it looks at no more than a few files.
    pub fn unsynced_blocks(&self) -> u32 {
        let files = (self.unsynced.iter().take(16)).filter_map(|it| self.files.get(it));
        files.map(|it| it.contents.changes() as u32).sum()
    }

    /// Takes each file's length and time for those that its last change has left.
    pub fn note_times(&mut self) {
        for (node, file) in &mut self.files {
            file.stamp = fs::metadata(self.tree.path(*node))
                .ok()
                .map(|it| stamp(&it));
        }
    }

    pub fn dir(&self) -> PathBuf {
        self.tree.root().join(&self.name)
    }

    fn show(&self, node: NodeId) -> String {
        self.tree.show(&self.tree.path(node))
    }

    fn file(&mut self, node: NodeId) -> &mut File {
        self.files.entry(node).or_default()
    }

    /// Looks at the whole disk for changes that were not seen.
    pub fn check(&mut self) -> io::Result<()> {
        let (files, mut changed) = (&mut self.files, None);
        let mut visit = |node, now: &Metadata| {
            if !files.entry(node).or_default().check(now) {
                changed = Some(node);
            }
        };
        let renamed = self.tree.check(&mut visit)?;
        if renamed.is_some() {
            self.files.retain(|node, _| self.tree.has_name(*node));
            self.unsynced.retain(|node| self.tree.has_name(*node));
        }
        let path = renamed.or(changed.map(|it| self.tree.path(it)));
        self.unseen = self.unseen.take().or(path.map(|it| self.tree.show(&it)));
        Ok(())
    }

    /// Takes in what has happened to these bytes of a file since it was last looked at.
    fn catch_up(
        &mut self,
        node: NodeId,
        range: Range<u64>,
        choices: &mut Choices<'_>,
    ) -> io::Result<()> {
        let path = self.tree.path(node);
        let now = fs::metadata(&path)?;
        if !self.file(node).check(&now) && self.unseen.is_none() {
            self.unseen = Some(self.show(node));
        }
        let File {
            contents, snapshot, ..
        } = self.files.entry(node).or_default();
        if let Some(snapshot) = snapshot {
            let (changed, old) = snapshot.update(&path, range)?;
            let blocks = changed.into_iter().map(|it| it..now.len().min(it + BLOCK));
            self.calls += 1;
            let what = format!(
                "write to {} through its mapping{}",
                self.tree.show(&path),
                snapshot.place
            );
            let edited = Edited {
                call: self.calls,
                what: &|_| what.clone(),
                written: Vec::from_iter(blocks.filter(|it| !it.is_empty())),
                old,
                lengths: [now.len(); 2],
            };
            contents.add(edited, choices);
        }
        Ok(())
    }

    pub fn edit(
        &mut self,
        node: NodeId,
        edit: &Edit,
        call: Call<'_>,
        choices: &mut Choices<'_>,
    ) -> Result<c_long, Halt> {
        let (path, file) = (self.tree.path(node), self.show(node));
        let length = fs::metadata(&path)?.len();
        let range = edit.range(length);
        let what = |count| match edit {
            Edit::Write { .. } => {
                format!(
                    "write of bytes {}..{} of {file}",
                    range.start,
                    range.start.saturating_add(count)
                )
            }
            Edit::Resize(new) => format!("change of the length of {file} from {length} to {new}"),
            Edit::Allocate(_) => format!("`fallocate` of {file}"),
        };
        choices.before(&|| what(range.end - range.start))?;
        // A block at the end changes with the length, even if the call writes elsewhere.
        let tail = length.saturating_sub(1)..length;
        for range in [range.clone(), tail.clone()] {
            self.catch_up(node, range, choices)?;
        }
        let old = blocks::read(&path, range.start..range.end.min(length))?;
        let result = call();
        let now = fs::metadata(&path)?;
        let count = result.max(0) as u64;
        let written = match edit {
            Edit::Write { .. } => Vec::from_iter(blocks::split(range.start..range.start + count)),
            Edit::Allocate(_) if result == 0 => Vec::from_iter(
                old.iter()
                    .map(|(start, bytes)| *start..start + bytes.len() as u64),
            ),
            Edit::Allocate(_) | Edit::Resize(_) => Vec::new(),
        };
        self.calls += 1;
        let edited = Edited {
            call: self.calls,
            what: &|choices| what(count) + &choices.place(),
            written,
            old,
            lengths: [length, now.len()],
        };
        if count > 0 || now.len() != length || !edited.written.is_empty() {
            self.unsynced.insert(node);
        }
        let file = self.file(node);
        file.contents.add(edited, choices);
        file.stamp = Some(stamp(&now));
        if let Some(snapshot) = &mut file.snapshot {
            snapshot.update(&path, range.clone())?;
            snapshot.update(&path, tail)?;
        }
        if let (Edit::Write { syncs: true, .. }, 1..) = (edit, count) {
            self.save(node, range.start..range.start + count)?;
        }
        Ok(result)
    }

    /// `paths` are the name that the call may take away, and the one that it may make.
    pub fn change_names(
        &mut self,
        naming: Naming,
        paths: [Option<(&Path, Option<Entry>)>; 2],
        call: Call<'_>,
        choices: &mut Choices<'_>,
    ) -> Result<c_long, Halt> {
        let entries = Vec::from_iter(paths.iter().flatten().filter_map(|it| it.1.clone()));
        if !self.tree.agrees(&entries) {
            self.check()?;
        }
        let [from, to] = paths.each_ref().map(|it| match it {
            Some((_, Some(entry))) => self.tree.show(&self.tree.path_of(entry)),
            Some((path, None)) => format!("`{}`", path.display()),
            None => String::new(),
        });
        let what = match naming {
            Naming::Create | Naming::Link => format!("creation of {to}"),
            Naming::Remove => format!("removal of {from}"),
            Naming::Rename => format!("rename of {from} to {to}"),
        };
        match (naming, self.tree.node_at(&entries[0])) {
            // The call will fail.
            (Naming::Create | Naming::Link, Some(_)) | (Naming::Remove, None) => return Ok(call()),
            _ => choices.before(&|| what.clone())?,
        }
        let mut losable = || choices.losable(Topic::LoseName, &|it| what.clone() + &it.place());
        let mut result = 0;
        if !(self.tree).follow(naming, &entries, &mut || result = call(), &mut losable)? {
            self.check()?;
        } else if let (Naming::Create, Some(node)) = (naming, self.tree.node_at(&entries[0])) {
            self.file(node).stamp = look(&self.tree.path(node)).map(|it| stamp(&it));
        }
        Ok(result)
    }

    /// The test has made a file with no name, which it may give one later.
    pub fn add_unnamed(&mut self, number: c_int) -> io::Result<()> {
        let path = descriptor_path(number);
        let file = fs::metadata(&path)?;
        let node = self.tree.add_node(&file);
        self.file(node).stamp = Some(stamp(&file));
        real::link_through(&path, &self.tree.waiting_path(node))
    }

    pub fn sync(
        &mut self,
        node: NodeId,
        range: Range<u64>,
        choices: &mut Choices<'_>,
    ) -> Result<(), Halt> {
        choices.before(&|| format!("sync of {}", self.show(node)))?;
        if self.tree.path(node).is_file() {
            self.catch_up(node, range.clone(), choices)?;
        }
        Ok(self.save(node, range)?)
    }

    fn save(&mut self, node: NodeId, range: Range<u64>) -> io::Result<()> {
        self.save_contents(node, range);
        self.save_names(Some(node))
    }

    fn save_contents(&mut self, node: NodeId, range: Range<u64>) {
        let file = self.file(node);
        file.contents.sync(range);
        if file.contents.oldest_call().is_none() && file.snapshot.is_none() {
            self.unsynced.remove(&node);
        }
    }

    fn save_names(&mut self, node: Option<NodeId>) -> io::Result<()> {
        for gone in self.tree.sync(node)? {
            self.files.remove(&gone);
            self.unsynced.remove(&gone);
        }
        Ok(())
    }

    pub fn sync_all(&mut self, choices: &mut Choices<'_>) -> io::Result<()> {
        for node in self.catch_up_with_all(choices)? {
            self.save_contents(node, WHOLE_FILE);
        }
        self.save_names(None)
    }

    pub fn fail_sync(&mut self, node: NodeId, choices: &mut Choices<'_>) -> io::Result<()> {
        self.catch_up(node, WHOLE_FILE, choices)?;
        self.file(node).contents.fail_sync();
        Ok(())
    }

    pub fn map(&mut self, node: NodeId, choices: &mut Choices<'_>) -> io::Result<()> {
        if self.file(node).snapshot.is_none() {
            self.catch_up(node, WHOLE_FILE, choices)?;
            let snapshot = Snapshot::new(&self.tree.path(node), choices.place())?;
            self.file(node).snapshot = Some(snapshot);
            self.unsynced.insert(node);
        }
        Ok(())
    }

    pub fn set_times(
        &mut self,
        node: NodeId,
        call: Call<'_>,
        choices: &mut Choices<'_>,
    ) -> io::Result<c_long> {
        self.catch_up(node, 0..0, choices)?;
        let (result, now) = (call(), fs::metadata(self.tree.path(node))?);
        self.file(node).stamp = Some(stamp(&now));
        Ok(result)
    }

    /// Gives the files that may have unsynced changes, in the order that they were made.
    fn catch_up_with_all(&mut self, choices: &mut Choices<'_>) -> io::Result<Vec<NodeId>> {
        self.check()?;
        let mut nodes = Vec::from_iter(self.unsynced.iter().copied());
        nodes.sort_unstable();
        (nodes.iter()).try_for_each(|it| self.catch_up(*it, WHOLE_FILE, choices))?;
        Ok(nodes)
    }

    /// Nothing maps its files any more. If it `is_power_cut`, it loses what the search says.
    pub fn stop(&mut self, is_power_cut: bool, choices: &mut Choices<'_>) -> io::Result<()> {
        let mut nodes = self.catch_up_with_all(choices)?;
        self.files.values_mut().for_each(|it| it.snapshot = None);
        if !is_power_cut {
            return Ok(());
        }
        self.tree.cut_power(choices)?;
        nodes.sort_unstable_by_key(|it| self.file(*it).contents.oldest_call());
        for node in nodes {
            let path = self.tree.path(node);
            if path.starts_with(self.tree.root()) {
                self.file(node).contents.cut_power(&path, choices)?;
            }
        }
        *self = Self::of(self.tree.renew()?, self.name.clone(), self.unseen.take())?;
        Ok(())
    }
}
