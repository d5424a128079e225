//! Which atomic operations touch memory that another strip touches too.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use runq_exec_search::model::{AtomicSite, Moment, PollId, ProcessRecord, TaskIndex};
use runq_exec_search::rng::scramble;
use rustc_hash::FxBuildHasher;

use super::gaps::{Access, History, TASKS};

/// No more addresses than this are followed in one run, nor more sites at each.
const ADDRESSES: usize = 1 << 16;
const SITES_AT_AN_ADDRESS: usize = 64;
/// No more accesses than this are kept in their order, nor more at each site.
const ACCESSES: usize = 1 << 16;
const ACCESSES_AT_A_SITE: u32 = 128;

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
    spawns: BTreeSet<AtomicSite>,
    by_site: HashMap<AtomicSite, u32, FxBuildHasher>,
    by_name: HashMap<(TaskIndex, u32), u32, FxBuildHasher>,
    addresses: HashMap<usize, Touches, FxBuildHasher>,
    accesses: Vec<Access>,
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

    /// Notes an access that `earlier` ones at its site precede.
    pub fn touch(&mut self, access: Access, earlier: u32) {
        if earlier < ACCESSES_AT_A_SITE && self.accesses.len() < ACCESSES {
            self.accesses.push(access);
        }
        let Access { address, site, .. } = access;
        if site.moment == Moment::Spawned {
            self.spawns.insert(site);
            return;
        } else if self.addresses.len() == ADDRESSES && !self.addresses.contains_key(&address) {
            return;
        }
        let touches = self.addresses.entry(address).or_insert(Touches {
            first: access.party,
            is_shared: address == TASKS,
            is_written: false,
            is_more_than_counted: false,
            sites: Vec::new(),
        });
        touches.is_shared |= touches.first != access.party;
        touches.is_written |= access.writes;
        touches.is_more_than_counted |= !access.is_count;
        if touches.sites.len() < SITES_AT_AN_ADDRESS && !touches.sites.contains(&site) {
            touches.sites.push(site);
        }
    }

    pub fn write_to(mut self, record: &mut ProcessRecord) {
        (self.addresses).retain(|_, it| it.is_shared && it.is_written && it.is_more_than_counted);
        (self.accesses)
            .retain(|it| it.address == TASKS || self.addresses.contains_key(&it.address));
        let history = History::new(self.accesses);
        record.gaps = history.gaps();
        let last_sites = BTreeSet::from_iter(history.last_sites());
        let sorted = |mut touches: Touches| {
            let last = touches
                .sites
                .iter()
                .filter(|site| last_sites.contains(site));
            let afters = Vec::from_iter(last.map(|site| site.at(Moment::After)));
            touches.sites.extend(afters);
            touches.sites.sort_unstable();
            touches.sites
        };
        record.rivals = Vec::from_iter(BTreeSet::from_iter(
            self.addresses.into_values().map(sorted),
        ));
        let sites = record.rivals.iter().flatten().chain(&self.spawns);
        let counts =
            BTreeMap::from_iter(sites.map(|site| (*site, self.by_site[&site.at(Moment::Before)])));
        record.contested = Vec::from_iter(counts);
    }
}
