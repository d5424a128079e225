//! The virtual time that stands for each date which the kernel has given a file.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use runq_exec_search::wire;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::real::real;

/// Seconds and nanoseconds since 1970.
pub type Date = (i64, i64);
/// Of a file's last access, its last change of contents, its last change of any kind, and its birth.
pub type Dates = [Date; 4];
/// A device's major and minor numbers, and an inode's.
pub type FileId = (u32, u32, u64);

pub struct Stamps {
    /// The real date at which the schedule began.
    pub began: Date,
    /// The dates that the test has given to files itself.
    pub given: FxHashSet<Date>,
    /// For each of a file's dates, what the kernel had, and the monotonic time that stands for it.
    files: FxHashMap<FileId, [(Date, Duration); 4]>,
}

wire! {
    struct Stamps { began, given, files }
}

/// Never held while another thread runs.
pub fn stamps() -> MutexGuard<'static, Stamps> {
    static STAMPS: Mutex<Stamps> = Mutex::new(Stamps {
        began: (0, 0),
        given: FxHashSet::with_hasher(FxBuildHasher),
        files: FxHashMap::with_hasher(FxBuildHasher),
    });
    STAMPS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn real_date(clock: libc::clockid_t) -> Date {
    let mut now = [0; 2];
    // SAFETY: `now` is writable, and is laid out as a `timespec` is.
    unsafe { real!(clock_gettime(clock, now.as_mut_ptr().cast())) };
    now.into()
}

pub fn begin() {
    // The kernel stamps files with this clock, which lags the other.
    stamps().began = real_date(libc::CLOCK_REALTIME_COARSE);
}

impl Stamps {
    /// Gives the monotonic time of each date that the kernel has set during this schedule.
    pub fn note(
        &mut self,
        file: FileId,
        dates: Dates,
        has_written: bool,
        now: Duration,
    ) -> [Option<Duration>; 4] {
        let schedule = self.began..=real_date(libc::CLOCK_REALTIME);
        std::array::from_fn(|index| {
            let date = dates[index];
            (schedule.contains(&date) && !self.given.contains(&date)).then(|| {
                let known = &mut self.files.entry(file).or_default()[index];
                if known.0 != date || has_written && (1..=2).contains(&index) {
                    *known = (date, now);
                }
                known.1
            })
        })
    }
}
