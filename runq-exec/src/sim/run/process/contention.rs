//! Which atomic operations touch memory that another strip touches too.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rustc_hash::FxBuildHasher;

use crate::dice::scramble;
use crate::sim::model::{AtomicSite, Moment, PollId, ProcessRecord, TaskIndex};

/// No more addresses than this are followed in one run, nor more sites at each.
const ADDRESSES: usize = 1 << 16;
const SITES_AT_AN_ADDRESS: usize = 64;

/// Stands for the state of every task, which is always contested.
pub(super) const TASKS: usize = 1;

/// An atomic operation of the user's program.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    /// The innermost return address in the workspace's own code, or zero.
    pub line: u32,
    /// The innermost outside std.
    pub caller: u32,
    /// A hash of the names of those two functions, which is the same on every machine.
    pub name: u32,
    /// Whether it only clones or drops an `Arc`.
    pub is_count: bool,
}

/// A moment at which a task could be preempted.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub task: TaskIndex,
    pub site: AtomicSite,
    /// The operations at that site before this one.
    pub earlier: u32,
    /// The number that stands for the rest of the task's step from here.
    pub rest: u32,
}

#[derive(Default)]
pub(super) struct Contention {
    /// The sites after which a preemption is not the same as one before the next operation.
    gaps: BTreeSet<AtomicSite>,
    spawns: BTreeSet<AtomicSite>,
    by_site: HashMap<AtomicSite, u32, FxBuildHasher>,
    by_name: HashMap<(TaskIndex, u32), u32, FxBuildHasher>,
    addresses: HashMap<usize, Touches, FxBuildHasher>,
}

struct Touches {
    first: TaskIndex,
    is_shared: bool,
    is_written: bool,
    /// Clones and drops commute, unless something looks at the count.
    is_more_than_counted: bool,
    sites: Vec<AtomicSite>,
}

impl Operation {
    pub(super) fn site(self) -> AtomicSite {
        let Self { line, caller, .. } = self;
        AtomicSite {
            line,
            caller,
            moment: Moment::Before,
        }
    }
}

impl Contention {
    /// Gives the points before and after an operation. Tokens depend on their `rest`.
    pub fn count(&mut self, operation: Operation, task: TaskIndex) -> [Point; 2] {
        let next = |count: &mut u32| std::mem::replace(count, count.wrapping_add(1));
        let earlier = next(self.by_site.entry(operation.site()).or_default());
        let ordinal = next(self.by_name.entry((task, operation.name)).or_default());
        let hash = scramble(u64::from(operation.name) << 32 | u64::from(ordinal));
        let site = operation.site();
        [(site, hash), (site.at(Moment::After), hash >> 32)].map(|(site, hash)| Point {
            task,
            site,
            earlier,
            rest: hash as u32 | PollId::PREEMPTED,
        })
    }

    /// The point just after a task or thread has been started.
    pub fn count_spawn(&mut self, operation: Operation, task: TaskIndex) -> Point {
        let [point, _] = self.count(operation, task);
        let site = point.site.at(Moment::Spawned);
        self.spawns.insert(site);
        Point { site, ..point }
    }

    /// What came after this site's operation may have acted on what it saw, and was no atomic
    /// operation that we hear of: a wait on a `Condvar`, say, or a write to a socket.
    pub fn note_gap_after(&mut self, site: AtomicSite) {
        self.gaps.insert(site);
    }

    pub fn touch(&mut self, operation: Operation, address: usize, writes: bool, party: TaskIndex) {
        if self.addresses.len() == ADDRESSES && !self.addresses.contains_key(&address) {
            return;
        }
        let touches = self.addresses.entry(address).or_insert(Touches {
            first: party,
            is_shared: address == TASKS,
            is_written: false,
            is_more_than_counted: false,
            sites: Vec::new(),
        });
        touches.is_shared |= touches.first != party;
        touches.is_written |= writes;
        touches.is_more_than_counted |= !operation.is_count;
        let (sites, site) = (&mut touches.sites, operation.site());
        if sites.len() < SITES_AT_AN_ADDRESS && !sites.contains(&site) {
            sites.push(site);
        }
    }

    pub fn write_to(self, record: &mut ProcessRecord) {
        let is_contested = |it: &Touches| it.is_shared && it.is_written && it.is_more_than_counted;
        let sorted = |mut touches: Touches| {
            let gaps = touches.sites.iter().filter(|site| self.gaps.contains(site));
            let afters = Vec::from_iter(gaps.map(|site| site.at(Moment::After)));
            touches.sites.extend(afters);
            touches.sites.sort_unstable();
            touches.sites
        };
        let contested = self.addresses.into_values().filter(is_contested);
        record.rivals = Vec::from_iter(BTreeSet::from_iter(contested.map(sorted)));
        let sites = record.rivals.iter().flatten().chain(&self.spawns);
        let counts =
            BTreeMap::from_iter(sites.map(|site| (*site, self.by_site[&site.at(Moment::Before)])));
        record.contested = Vec::from_iter(counts);
    }
}
