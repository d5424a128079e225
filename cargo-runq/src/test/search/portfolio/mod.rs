//! Which runs the search of a process makes: those of any random search, with preemptions, with
//! moves between workers, with faults, with stale reads and with power cuts.

mod faults;
mod sites;
mod stops;
mod sweep;

use runq_exec_search::model::{Method, Record, Topic};
use runq_exec_search::search::{Portfolio, Source};

use self::faults::FaultSweep;
use self::sites::Sites;
use self::stops::Stops;
pub use self::stops::first_losses;
pub use self::sweep::Gaps;
use self::sweep::Sweep;

/// Of the runs that aim at no gap, the first two move tasks between workers, and then one in this many.
const RUNS_PER_MOVING_RUN: u32 = 4;
/// While faults wait, one run in this many is left to the rest of the search. So for stale reads.
const RUNS_PER_RUN_WITHOUT_FAULT: usize = 4;
const RUNS_PER_RUN_WITHOUT_STALE_READ: usize = 2;

pub struct ProcessPortfolio {
    base: Portfolio,
    sites: Sites,
    sweep: Sweep,
    faults: FaultSweep,
    stale_reads: FaultSweep,
    /// Present once a run has had a disk.
    stops: Option<Stops>,
    /// The runs that could have had moves.
    movable_runs: u32,
}

impl ProcessPortfolio {
    pub fn new(seed: u64) -> Self {
        Self {
            base: Portfolio::new(seed),
            sites: Sites::default(),
            sweep: Sweep::default(),
            faults: FaultSweep::default(),
            stale_reads: FaultSweep::default(),
            stops: None,
            movable_runs: 0,
        }
    }

    /// The next run's method, and its seed for `sim::random`.
    pub fn next_run(&mut self) -> (Method, u64) {
        let random_seed = self.base.random_seed();
        if let Some((method, needed)) = self.stops.as_mut().and_then(Stops::next) {
            return (method, needed.unwrap_or(random_seed));
        }
        let (method, seed) = self.next_without_stops(random_seed);
        match &mut self.stops {
            Some(stops) => (stops.add_to(method, seed), seed),
            None => (method, seed),
        }
    }

    fn next_without_stops(&mut self, random_seed: u64) -> (Method, u64) {
        let aimed = (self.faults.next(RUNS_PER_RUN_WITHOUT_FAULT))
            .or_else(|| self.stale_reads.next(RUNS_PER_RUN_WITHOUT_STALE_READ))
            .or_else(|| self.sweep.next());
        if let Some((method, needed)) = aimed {
            return (method, needed.unwrap_or(random_seed));
        }
        let method = (self.base.opening_method()).unwrap_or_else(|| self.random_method());
        let method = self.add_moves(method, random_seed);
        (self.add_stale_reads(self.add_faults(method)), random_seed)
    }

    pub fn forget_faults(&mut self) {
        self.faults = FaultSweep::default();
    }

    pub fn untried_faults(&self) -> usize {
        self.faults.untried()
    }

    /// Whether a fault or a stale read that it has seen a chance of is still to be tried.
    pub fn has_untried_points(&self) -> bool {
        self.faults.untried() + self.stale_reads.untried() > 0
    }

    pub fn gaps(&self) -> Gaps {
        self.sweep.gaps()
    }

    fn random_method(&mut self) -> Method {
        let Some(aim) = self.sites.next_aim(&self.base.rng) else {
            return self.base.random_method();
        };
        // Most races need no more than the preemption, and other deviations may hide them.
        let base = Box::new(match self.base.rng.below(2) {
            0 => Method::Replay(Vec::new()),
            _ => self.base.random_method(),
        });
        let seed = self.base.rng.bits();
        Method::Preempting { base, aim, seed }
    }

    /// Moves share a run with other deviations, and so take none from the rest of the search.
    fn add_moves(&mut self, method: Method, seed: u64) -> Method {
        let chances = self.base.questions(Topic::Move);
        if chances == 0 {
            return method;
        }
        self.movable_runs += 1;
        let earlier = match self.movable_runs {
            run @ ..=2 => run - 1,
            run if run.is_multiple_of(RUNS_PER_MOVING_RUN) => 1 + run / RUNS_PER_MOVING_RUN,
            _ => return method,
        };
        // From every chance to about one in the run, as a second move may undo the first.
        let scales = chances.clamp(2, 1 << 24).ilog2() + 1;
        let (base, one_in) = (Box::new(method), 1 << (earlier % scales));
        Method::Moving { base, one_in, seed }
    }

    /// Once each fault has been tried alone, half of the runs have a few among their other deviations.
    fn add_faults(&self, method: Method) -> Method {
        let (chances, rng) = (self.base.chances_of_faults(), &self.base.rng);
        if chances == 0 || self.faults.untried() > 0 || rng.below(2) == 0 {
            return method;
        }
        Method::Faulty {
            base: Box::new(method),
            one_in: (chances >> rng.below(3)).max(2),
            seed: rng.bits(),
        }
    }

    /// Three runs in four have some, from every second chance to about one in the run.
    fn add_stale_reads(&self, method: Method) -> Method {
        let chances = [Topic::StaleRead, Topic::EarlyStore].map(|it| self.base.questions(it));
        let (chances, rng) = (chances[0].saturating_add(chances[1]), &self.base.rng);
        if chances == 0 || rng.below(4) == 0 {
            return method;
        }
        Method::Weak {
            base: Box::new(method),
            one_in: 2 << rng.below(chances.min(1 << 24).ilog2().max(1)),
            seed: rng.bits(),
        }
    }

    pub fn learn(&mut self, record: &Record) {
        self.base.learn(record);
        match &mut self.stops {
            Some(stops) => stops.learn(record),
            None => self.stops = Stops::new(record, &self.base.rng),
        }
        if let Some(process) = &record.process {
            self.faults.learn(record, &process.fault_points);
            self.stale_reads.learn(record, &process.weak_points);
            self.sites.learn(process);
            self.sweep.learn(record, &process.gaps);
        }
    }
}
