//! The disks of a process, and which of them a call is on.

use std::ffi::{c_int, c_long};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use runq_exec_search::model::Unsynced;
use runq_exec_search::wire;

use super::action::{Action, descriptor_path};
use super::choices::{Choices, Halt};
use super::disk::{Call, Disk};
use super::mappings::Mapping;
use super::tree::{NodeId, Tree};
use crate::real;

/// The name of the test's own folder.
const OWN: &str = "dir";

pub struct Disks {
    /// The command empties it after each schedule. The test may point `TMPDIR` elsewhere.
    temporary: PathBuf,
    /// Each with the name of its host, if it is one's.
    all: Vec<(Option<String>, Disk)>,
}

wire! {
    struct Disks { temporary, all }
}

impl Disks {
    pub fn new() -> Self {
        Self {
            temporary: env::temp_dir(),
            all: Vec::new(),
        }
    }

    /// The disk of `host`, or the test's own. `is_ordered` is for the `Tree` of a new one.
    pub fn get_or_make(&mut self, host: Option<&str>, is_ordered: bool) -> io::Result<&mut Disk> {
        let known = self.all.iter().position(|it| it.0.as_deref() == host);
        if known.is_none() {
            let home = self.temporary.join(format!("runq-disk-{}", self.all.len()));
            let name = host.unwrap_or(OWN);
            // A host may be called `..`.
            let name = name
                .strip_prefix('.')
                .map_or(name.into(), |it| format!("_{it}"));
            fs::create_dir_all(home.join("root").join(&name))?;
            self.all.push((
                host.map(Into::into),
                Disk::open(home.canonicalize()?, name, is_ordered)?,
            ));
        }
        let place = known.unwrap_or(self.all.len() - 1);
        Ok(&mut self.all[place].1)
    }

    fn disks(&mut self) -> impl Iterator<Item = &mut Disk> {
        self.all.iter_mut().map(|it| &mut it.1)
    }

    /// `None` unless `path` leads to a file, or if it `may_be_folder` a folder, on one of them.
    fn find(&mut self, path: &Path, may_be_folder: bool) -> Option<(&mut Disk, NodeId)> {
        let file = fs::metadata(path)
            .ok()
            .filter(|it| it.is_file() || may_be_folder)?;
        self.find_by(|tree| tree.find(&file))
    }

    fn find_by(&mut self, find: impl Fn(&Tree) -> Option<NodeId>) -> Option<(&mut Disk, NodeId)> {
        (self.disks()).find_map(|disk| find(&disk.tree).map(|node| (disk, node)))
    }

    pub fn unsynced(&self) -> Unsynced {
        Unsynced {
            data: self.all.iter().any(|it| it.1.has_unsynced_data()),
            blocks: self.all.iter().map(|it| it.1.unsynced_blocks()).sum(),
            names: self.all.iter().any(|it| it.1.tree.has_unsynced_names()),
        }
    }

    pub fn is_removed(&self, file: (u64, u64)) -> bool {
        self.all.iter().any(|it| it.1.tree.is_removed(file))
    }

    /// Makes `call`, which does this `action`, and gives what the kernel would.
    pub fn make(
        &mut self,
        action: Action,
        call: Call<'_>,
        choices: &mut Choices<'_>,
    ) -> Result<c_long, Halt> {
        match &action {
            Action::Edit(path, edit) => {
                if let Some((disk, node)) = self.find(path, false) {
                    return disk.edit(node, edit, call, choices);
                }
            }
            Action::Name(naming, paths) => {
                for disk in self.disks() {
                    let paths = paths
                        .each_ref()
                        .map(|it| it.as_deref().map(|it| (it, disk.tree.entry_at(it))));
                    if paths.iter().flatten().any(|it| it.1.is_some()) {
                        return disk.change_names(*naming, paths, call, choices);
                    }
                }
            }
            Action::CreateUnnamed(folder) => {
                let result = call();
                if let Some((disk, _)) = self.find(folder, true).filter(|_| result >= 0) {
                    disk.add_unnamed(result as c_int)?;
                }
                return Ok(result);
            }
            Action::Sync(path, range) => {
                if let Some((disk, node)) = self.find(path, true) {
                    // A real sync would only take time.
                    return disk.sync(node, range.clone(), choices).and(Ok(0));
                }
            }
            Action::SyncMapping(mapping, range) => {
                if let Some((disk, node)) = self.find_by(|tree| tree.find_mapped(mapping)) {
                    return disk.sync(node, range.clone(), choices).and(Ok(0));
                }
            }
            Action::SyncAll => {
                choices.before(&|| "sync of every file".into())?;
                self.disks().try_for_each(|it| it.sync_all(choices))?;
                return Ok(0);
            }
            Action::Submit => {
                for disk in self.disks() {
                    disk.sync_all(choices)?;
                    disk.unseen
                        .get_or_insert("a file, through `io_submit`,".into());
                }
            }
            Action::FailSync(path) => {
                if let Some((disk, node)) = self.find(path, false) {
                    disk.fail_sync(node, choices)?;
                }
            }
            Action::Map(path) => {
                if let Some((disk, node)) = self.find(path, false) {
                    disk.map(node, choices)?;
                }
            }
            Action::SetTimes(path) => {
                if let Some((disk, node)) = self.find(path, false) {
                    return Ok(disk.set_times(node, call, choices)?);
                }
            }
        }
        Ok(call())
    }

    /// The process is about to end.
    pub fn stop_all(&mut self, is_power_cut: bool, choices: &mut Choices<'_>) -> io::Result<()> {
        self.disks()
            .try_for_each(|it| it.stop(is_power_cut, choices))
    }

    /// The host's code goes on for a while, but loses its mappings and its locks.
    pub fn stop_host(
        &mut self,
        host: &str,
        is_power_cut: bool,
        choices: &mut Choices<'_>,
    ) -> io::Result<()> {
        let disk = self.get_or_make(Some(host), true)?;
        let is_own = |path: &Path| fs::metadata(path).is_ok_and(|it| disk.tree.find(&it).is_some());
        for mapping in Mapping::list()? {
            if let Some(node) = disk.tree.find_mapped(&mapping) {
                mapping.detach(&disk.tree.path(node))?;
            }
        }
        let descriptors = real::descriptors().into_iter();
        descriptors
            .filter(|it| is_own(&descriptor_path(*it)))
            .for_each(real::unlock);
        disk.stop(is_power_cut, choices)
    }

    /// A process that ends may yet write to its mappings, as Linux marks its robust mutexes there.
    pub fn note_times(&mut self) {
        self.disks().for_each(Disk::note_times);
    }

    /// Looks for changes that were not seen.
    pub fn check(&mut self) -> io::Result<()> {
        self.disks().try_for_each(Disk::check)
    }

    pub fn first_unseen(&self) -> Option<String> {
        self.all.iter().find_map(|it| it.1.unseen.clone())
    }
}
