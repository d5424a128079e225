//! The faults that a run has had, and where it could have had others.

use std::backtrace::Backtrace;

use runq_exec_search::model::{Caller, Fault, FaultPoint, ProcessRecord, Question, Topic};
use runq_exec_sim::run::{Frames, places};
use rustc_hash::FxHashMap;

/// The most points that are listed for one site, and in all. Only random runs reach the others.
const POINTS_AT_A_SITE: u32 = 64;
const POINTS: usize = 4096;

#[derive(Default)]
pub struct FaultLog {
    /// Each has a backtrace in the final replay.
    faults: Vec<(Fault, Option<Backtrace>)>,
    points: Vec<FaultPoint>,
    visits: FxHashMap<u64, u32>,
}

impl FaultLog {
    pub fn add_point(&mut self, question: Question, faults: u32, site: u64, caller: Caller) {
        let earlier = self.visits.entry(site).or_default();
        if *earlier < POINTS_AT_A_SITE && self.points.len() < POINTS {
            self.points.push(FaultPoint {
                question,
                faults,
                site,
                earlier: *earlier,
                caller,
            });
            *earlier += 1;
        }
    }

    pub fn add_fault(&mut self, fault: Fault, backtrace: Option<Backtrace>) {
        self.faults.push((fault, backtrace));
    }

    pub fn has(&self, topic: Topic) -> bool {
        self.faults.iter().any(|it| it.0.topic == topic)
    }

    pub fn write_to(self, record: &mut ProcessRecord) {
        record.fault_points = self.points;
        for (mut fault, backtrace) in self.faults {
            fault.place = backtrace.and_then(|it| places::of_stop(&Frames::of(&it)));
            record.faults.push(fault);
        }
    }
}
