//! What this process has from the boots before it, and what it leaves for the next.

use std::cell::{Cell, RefCell};

use runq_exec_search::model::{BootRecord, ProcessRecord, Reboot, Unsynced};
use runq_exec_search::wire::{self, Wire};
use runq_exec_sim::world::MAY_HAVE_DISKS;

use crate::disks::Disks;
use crate::file_stamps;

pub struct Boot {
    /// From 1.
    pub number: u32,
    pub earlier_promises: Vec<String>,
    pub disks: RefCell<Disks>,
    /// Until this is set, no call needs a look.
    pub has_disk: Cell<bool>,
    pub may_stop: Cell<bool>,
    pub stop_points: RefCell<Vec<Unsynced>>,
    /// `None` unless the test has called `power_cuts`, in this boot or an earlier one.
    pub record: RefCell<Option<BootRecord>>,
}

/// For [`Reboot::files`].
pub fn save_files(disks: &Disks) -> Vec<u8> {
    let mut bytes = wire::to_bytes(disks);
    file_stamps::stamps().encode(&mut bytes);
    bytes
}

impl Boot {
    pub fn new(reboot: Option<Reboot>) -> Self {
        let mut disks = Disks::new();
        if MAY_HAVE_DISKS && let Some(reboot) = &reboot {
            (disks, *file_stamps::stamps()) =
                wire::from_bytes(&reboot.files).expect("the boot before has saved them");
            disks.note_times();
        }
        Self {
            number: reboot.as_ref().map_or(1, |it| it.number),
            disks: RefCell::new(disks),
            has_disk: Cell::new(reboot.is_some()),
            may_stop: Cell::new(false),
            stop_points: RefCell::default(),
            record: RefCell::new(reboot.is_some().then(BootRecord::default)),
            earlier_promises: reboot.map_or_else(Vec::new, |it| it.promises),
        }
    }

    pub fn write_to(&self, findings: &mut ProcessRecord) {
        findings.has_disk = self.has_disk.get();
        findings.unseen_change = self.disks.borrow().first_unseen();
        findings
            .boots
            .extend(self.record.take().map(|record| BootRecord {
                stop_points: self.stop_points.take(),
                ..record
            }));
    }
}
