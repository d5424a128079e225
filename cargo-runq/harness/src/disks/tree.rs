//! The files and folders of a disk, and the changes to their names that have not been synced.
//!
//! A file that has lost its last name waits in the folder `removed`, until that loss is synced.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{io, iter, mem};

use runq_exec_search::wire;
use rustc_hash::{FxHashMap, FxHashSet};

use super::action::Naming;
use super::blocks::with_access;
use super::choices::{Choices, Losable};
use super::mappings::Mapping;

/// Counts files and folders in the order that they were made.
pub type NodeId = usize;
/// A folder, and a name in it.
pub type Entry = (NodeId, Vec<u8>);

const ROOT: NodeId = 0;

pub struct Tree {
    root: PathBuf,
    removed: PathBuf,
    /// Whether all changes survive in order, and a file's sync saves its name.
    is_ordered: bool,
    nodes: Vec<Node>,
    /// By device and inode.
    inodes: FxHashMap<(u64, u64), NodeId>,
    entries: FxHashMap<Entry, NodeId>,
    /// Oldest first.
    unsynced: Vec<Change>,
}

struct Node {
    inode: (u64, u64),
    is_folder: bool,
    names: Vec<Entry>,
    /// How many unsynced changes have taken a name from it.
    takers: usize,
}

/// What one call did to names, all of which survives or none.
struct Change {
    losable: Losable,
    /// Each entry, with what it led to before and after.
    entries: Vec<(Entry, [Option<NodeId>; 2])>,
    moves_folder: bool,
}

wire! {
    struct Tree { root, removed, is_ordered, nodes, inodes, entries, unsynced }
    struct Node { inode, is_folder, names, takers }
    struct Change { losable, entries, moves_folder }
}

/// A set of changes, with which some others must keep their order.
#[derive(Default)]
struct Related {
    entries: FxHashSet<Entry>,
    /// Moves of folders stay in order, or one could end up inside itself.
    moves_folder: bool,
}

impl Related {
    /// Adds `change` if it is related to one of them, or else if it `is_chosen`.
    fn add(&mut self, change: &Change, is_ordered: bool, is_chosen: impl FnOnce() -> bool) -> bool {
        let entries = change.entries.iter().map(|it| &it.0);
        let is_added = is_ordered && !self.entries.is_empty()
            || self.moves_folder && change.moves_folder
            || entries.clone().any(|it| self.entries.contains(it))
            || is_chosen();
        if is_added {
            self.entries.extend(entries.cloned());
            self.moves_folder |= change.moves_folder;
        }
        is_added
    }
}

/// What is at `path`. A socket's file is left out, as the harness makes that itself.
pub fn look(path: &Path) -> Option<Metadata> {
    (fs::symlink_metadata(path).ok()).filter(|it| !it.file_type().is_socket())
}

impl Tree {
    /// It keeps the folders `root` and `removed` in `home`. `check` finds what the first has already.
    pub fn new(home: &Path, is_ordered: bool) -> io::Result<Self> {
        let (root, mut removed) = (home.join("root"), home.join("removed"));
        fs::create_dir_all(&root)?;
        // The test may have made something in an earlier one impossible to remove.
        while fs::remove_dir_all(&removed).is_err() && removed.exists() {
            removed.as_mut_os_string().push("+");
        }
        fs::create_dir(&removed)?;
        let mut tree = Self {
            root,
            removed,
            is_ordered,
            nodes: Vec::new(),
            inodes: FxHashMap::default(),
            entries: FxHashMap::default(),
            unsynced: Vec::new(),
        };
        tree.add_node(&fs::metadata(&tree.root)?);
        Ok(tree)
    }

    /// Another tree in its place, which knows of nothing yet.
    pub fn renew(&self) -> io::Result<Self> {
        Self::new(self.home(), self.is_ordered)
    }

    fn home(&self) -> &Path {
        self.root.parent().expect("it was joined to that")
    }

    pub fn has_unsynced_names(&self) -> bool {
        !self.unsynced.is_empty()
    }

    /// The list of mappings gives other devices than `stat` does, on some file systems.
    pub fn find_mapped(&self, mapping: &Mapping) -> Option<NodeId> {
        let node = self.inodes.get(&(self.nodes[ROOT].inode.0, mapping.inode));
        node.copied()
            .filter(|_| mapping.path.starts_with(self.home()))
    }

    pub fn is_removed(&self, inode: (u64, u64)) -> bool {
        (self.inodes.get(&inode)).is_some_and(|it| *it != ROOT && !self.has_name(*it))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn find(&self, file: &Metadata) -> Option<NodeId> {
        let node = *self.inodes.get(&(file.dev(), file.ino()))?;
        (self.nodes[node].is_folder == file.is_dir()).then_some(node)
    }

    /// `None` if its folder is not on this disk.
    pub fn entry_at(&self, path: &Path) -> Option<Entry> {
        let folder = self.find(&fs::metadata(path.parent()?.join(".")).ok()?)?;
        Some((folder, path.file_name()?.as_bytes().into()))
    }

    pub fn node_at(&self, entry: &Entry) -> Option<NodeId> {
        self.entries.get(entry).copied()
    }

    pub fn has_name(&self, node: NodeId) -> bool {
        !self.nodes[node].names.is_empty()
    }

    pub fn path(&self, node: NodeId) -> PathBuf {
        match self.nodes[node].names.first() {
            Some(entry) => self.path_of(entry),
            None if node == ROOT => self.root.clone(),
            None => self.waiting_path(node),
        }
    }

    pub fn path_of(&self, (folder, name): &Entry) -> PathBuf {
        self.path(*folder).join(OsStr::from_bytes(name))
    }

    pub fn waiting_path(&self, node: NodeId) -> PathBuf {
        self.removed.join(node.to_string())
    }

    /// A path as a report shows it.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(path) if path.as_os_str().is_empty() => "the folder above".into(),
            Ok(path) => format!("`{}`", path.display()),
            Err(_) => "a file with no name".into(),
        }
    }

    pub fn add_node(&mut self, file: &Metadata) -> NodeId {
        let inode = (file.dev(), file.ino());
        self.inodes.insert(inode, self.nodes.len());
        self.nodes.push(Node {
            inode,
            is_folder: file.is_dir(),
            names: Vec::new(),
            takers: 0,
        });
        self.nodes.len() - 1
    }

    /// Gives what the entry led to before.
    fn set(&mut self, entry: &Entry, node: Option<NodeId>) -> Option<NodeId> {
        let before = self.entries.remove(entry);
        if let Some(before) = before {
            self.nodes[before].names.retain(|it| it != entry);
        }
        if let Some(node) = node {
            self.entries.insert(entry.clone(), node);
            self.nodes[node].names.push(entry.clone());
        }
        before
    }

    /// Whether these lead to what they are known to.
    pub fn agrees(&self, entries: &[Entry]) -> bool {
        let found = |entry| look(&self.path_of(entry)).map(|it| self.find(&it));
        (entries.iter()).all(|it| found(it) == self.node_at(it).map(Some))
    }

    /// Makes a `call` that may change these entries. False if it has moved something to or from another
    /// disk, which no cut could undo.
    pub fn follow(
        &mut self,
        naming: Naming,
        entries: &[Entry],
        call: &mut dyn FnMut(),
        losable: &mut dyn FnMut() -> Losable,
    ) -> io::Result<bool> {
        let mut before = Vec::from_iter(entries.iter().filter_map(|it| self.node_at(it)));
        before.dedup();
        let mut held = Vec::new();
        for node in before {
            held.extend(self.hold(node)?.then_some(node));
        }
        call();
        let mut changed = Vec::new();
        for entry in entries {
            let node = match look(&self.path_of(entry)).map(|it| (self.find(&it), it)) {
                Some((_, file)) if naming == Naming::Create => Some(self.add_node(&file)),
                Some((None, _)) => return Ok(false),
                found => found.and_then(|it| it.0),
            };
            // A file that had no name waits too.
            held.extend(node.filter(|it| naming == Naming::Link && !self.has_name(*it)));
            if node != self.node_at(entry) {
                changed.push((entry.clone(), [self.node_at(entry), node]));
            }
        }
        match changed[..] {
            [] => {}
            [(_, [Some(left), None])] if naming == Naming::Rename && self.nodes[left].is_folder => {
                return Ok(false);
            }
            _ => self.add_change(changed, losable())?,
        }
        for node in held.into_iter().filter(|it| self.has_name(*it)) {
            let path = self.waiting_path(node);
            if self.nodes[node].is_folder {
                fs::remove_dir(path)
            } else {
                fs::remove_file(path)
            }?;
        }
        Ok(true)
    }

    /// Keeps what a call may take the last name from. A folder that goes is empty, so another can stand for it.
    fn hold(&self, node: NodeId) -> io::Result<bool> {
        let (path, waiting) = (self.path(node), self.waiting_path(node));
        if self.nodes[node].names.len() > 1 {
            return Ok(false);
        } else if self.nodes[node].is_folder {
            fs::create_dir(&waiting)?;
            fs::set_permissions(waiting, fs::metadata(path)?.permissions())?;
        } else {
            fs::hard_link(path, waiting)?;
        }
        Ok(true)
    }

    fn add_change(
        &mut self,
        entries: Vec<(Entry, [Option<NodeId>; 2])>,
        losable: Losable,
    ) -> io::Result<()> {
        for (entry, [_, after]) in &entries {
            self.set(entry, *after);
        }
        let mut moves_folder = false;
        for before in entries.iter().filter_map(|it| it.1[0]) {
            let (path, node) = (self.waiting_path(before), &mut self.nodes[before]);
            node.takers += 1;
            moves_folder |= node.is_folder && !node.names.is_empty();
            if node.is_folder && node.names.is_empty() {
                self.inodes.remove(&node.inode);
                node.inode = fs::metadata(path).map(|it| (it.dev(), it.ino()))?;
                self.inodes.insert(node.inode, before);
            }
        }
        self.unsynced.push(Change {
            losable,
            entries,
            moves_folder,
        });
        Ok(())
    }

    /// Saves what a sync of `node` does, or with `None` every change. Gives the files that are now gone.
    pub fn sync(&mut self, node: Option<NodeId>) -> io::Result<Vec<NodeId>> {
        let (mut saved, mut gone, is_ordered) = (Related::default(), Vec::new(), self.is_ordered);
        // Its name is its whole path.
        let parent = |node: &NodeId| Some(self.nodes[*node].names.first()?.0);
        let named = Vec::from_iter(iter::successors(node.filter(|_| is_ordered), parent));
        let is_synced = |((folder, _), nodes): &(Entry, [Option<NodeId>; 2])| {
            node.is_none_or(|it| it == *folder)
                || nodes.iter().flatten().any(|it| named.contains(it))
        };
        for change in mem::take(&mut self.unsynced).into_iter().rev() {
            if !saved.add(&change, is_ordered, || change.entries.iter().any(is_synced)) {
                self.unsynced.push(change);
                continue;
            }
            for before in change.entries.iter().filter_map(|it| it.1[0]) {
                let node = &mut self.nodes[before];
                node.takers -= 1;
                if node.takers == 0 && node.names.is_empty() && !node.is_folder {
                    self.inodes.remove(&node.inode);
                    gone.push(before);
                }
            }
        }
        self.unsynced.reverse();
        gone.iter()
            .try_for_each(|it| fs::remove_file(self.waiting_path(*it)))?;
        Ok(gone)
    }

    /// Compares the real folders with what is known, and calls `visit` for each file. If they differ,
    /// it takes them as they are, and gives the path of a difference.
    pub fn check(
        &mut self,
        visit: &mut dyn FnMut(NodeId, &Metadata),
    ) -> io::Result<Option<PathBuf>> {
        let (mut found, mut folders) = (Vec::new(), vec![(ROOT, self.root.clone())]);
        let mut difference = None;
        while let Some((folder, path)) = folders.pop() {
            for listed in fs::read_dir(path)? {
                let listed = listed?;
                let (entry, path) = (
                    (folder, listed.file_name().as_bytes().into()),
                    listed.path(),
                );
                let Some(file) = look(&path) else { continue };
                let node = self.find(&file).unwrap_or_else(|| self.add_node(&file));
                if self.node_at(&entry) != Some(node) {
                    difference.get_or_insert_with(|| path.clone());
                }
                found.push((entry, node));
                match file.is_dir() {
                    true => folders.push((node, path)),
                    false => visit(node, &file),
                }
            }
        }
        if found.len() != self.entries.len() {
            difference.get_or_insert_with(|| self.root.clone());
        }
        if difference.is_some() {
            self.unsynced.clear();
            self.entries.clear();
            for node in &mut self.nodes {
                (node.names, node.takers) = (Vec::new(), 0);
            }
            for (entry, node) in found {
                self.set(&entry, Some(node));
            }
            (self.inodes).retain(|_, it| *it == ROOT || !self.nodes[*it].names.is_empty());
            self.removed = self.renew()?.removed;
        }
        Ok(difference)
    }

    /// Leaves the names as the search says that a power cut does.
    pub fn cut_power(&mut self, choices: &mut Choices<'_>) -> io::Result<()> {
        let (mut lost, mut wanted) = (Related::default(), Vec::new());
        let mut lost_folders = FxHashSet::default();
        for change in mem::take(&mut self.unsynced) {
            let first = change
                .entries
                .iter()
                .filter(|it| !lost.entries.contains(&it.0));
            let before = Vec::from_iter(first.map(|(entry, nodes)| (entry.clone(), nodes[0])));
            // A file that was moved into a folder which is lost stays where it was.
            let is_into_lost = change
                .entries
                .iter()
                .any(|it| lost_folders.contains(&it.0.0));
            let ask = || is_into_lost || choices.ask(&change.losable, 2, &|_| String::new()) > 0;
            if lost.add(&change, self.is_ordered, ask) {
                wanted.extend(before);
                if let [(_, [None, Some(made)])] = change.entries[..] {
                    lost_folders.insert(made);
                }
            }
        }
        for (entry, _) in &wanted {
            let (path, folder) = (self.path_of(entry), self.path(entry.0));
            if let Some(node) = self.set(entry, None) {
                with_access(&[&folder, &path], &|| match self.has_name(node) {
                    true => fs::remove_file(&path),
                    false => fs::rename(&path, self.waiting_path(node)),
                })?;
            }
        }
        for (entry, node) in wanted {
            let Some(node) = node else { continue };
            let (from, to) = (self.path(node), self.path_of(&entry));
            with_access(
                &[&self.path(entry.0), &from],
                &|| match self.has_name(node) {
                    true => fs::hard_link(&from, &to),
                    false => fs::rename(&from, &to),
                },
            )?;
            self.set(&entry, Some(node));
        }
        Ok(())
    }
}
