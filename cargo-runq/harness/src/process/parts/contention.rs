//! Which atomic operations touch memory that another thread or task touches too.

use runq_exec_search::model::{AtomicSite, Moment, PollId, ProcessRecord, TaskIndex};
use runq_exec_search::rng::scramble;
use rustc_hash::{FxHashMap, FxHashSet};

pub use super::gaps::TASKS;
use super::gaps::{Access, History};
use crate::callers::Operation;

/// No more addresses than this are followed in one run, nor more sites at each.
const ADDRESSES: usize = 1 << 16;
const SITES_AT_AN_ADDRESS: usize = 64;
/// No more accesses than this are kept in their order, nor more at each site.
const ACCESSES: usize = 1 << 16;
const ACCESSES_AT_A_SITE: u32 = 128;
/// After those, a site may still come to the one address that matters. So each logical thread's
/// first access there to each address is kept too, up to this many in all.
const LATE_ACCESSES: usize = 1 << 14;

/// A moment at which a task could be preempted.
#[derive(Clone, Copy)]
pub struct Point {
    pub task: TaskIndex,
    pub site: AtomicSite,
    /// The operations at that site before this one.
    pub earlier: u32,
    /// The number that stands for the rest of the task's step from here.
    pub rest: u32,
}

#[derive(Default)]
pub struct Contention {
    spawns: FxHashSet<AtomicSite>,
    by_site: FxHashMap<AtomicSite, u32>,
    by_name: FxHashMap<(TaskIndex, u32), u32>,
    addresses: FxHashMap<usize, Touches>,
    accesses: Vec<Access>,
    late: FxHashSet<(AtomicSite, usize, TaskIndex)>,
}

/// What has been done at one address.
struct Touches {
    /// The logical thread that touched it first.
    first: TaskIndex,
    is_shared: bool,
    is_written: bool,
    /// The order of an `Arc`'s clones and drops does not matter, unless something reads the count.
    has_other_than_counts: bool,
    sites: Vec<AtomicSite>,
}

impl Contention {
    /// Notes an operation in a `poll` of `task`, and gives the points before and after it. Tokens
    /// depend on their `rest`.
    pub fn note(
        &mut self,
        operation: Operation,
        address: usize,
        writes: bool,
        task: TaskIndex,
        poll: PollId,
        logical_thread: TaskIndex,
    ) -> [Point; 2] {
        let next = |count: &mut u32| std::mem::replace(count, count.wrapping_add(1));
        let site = operation.site;
        let earlier = next(self.by_site.entry(site.at(Moment::Before)).or_default());
        let ordinal = next(self.by_name.entry((task, operation.name)).or_default());
        let hash = scramble(u64::from(operation.name) << 32 | u64::from(ordinal));
        let rests = [hash, hash >> 32].map(|hash| hash as u32 | PollId::PREEMPTED);
        let access = Access {
            address,
            writes,
            is_count: operation.is_count,
            logical_thread,
            poll,
            site,
            rests,
        };
        let is_kept = earlier < ACCESSES_AT_A_SITE
            || self.late.len() < LATE_ACCESSES && self.late.insert((site, address, logical_thread));
        if is_kept && self.accesses.len() < ACCESSES {
            self.accesses.push(access);
        }
        self.touch(access);
        [(site, rests[0]), (site.at(Moment::After), rests[1])].map(|(site, rest)| Point {
            task,
            site,
            earlier,
            rest,
        })
    }

    fn touch(&mut self, access: Access) {
        let Access { address, site, .. } = access;
        if site.moment == Moment::Spawned {
            self.spawns.insert(site);
            return;
        } else if self.addresses.len() == ADDRESSES && !self.addresses.contains_key(&address) {
            return;
        }
        let touches = self.addresses.entry(address).or_insert(Touches {
            first: access.logical_thread,
            is_shared: address == TASKS,
            is_written: false,
            has_other_than_counts: false,
            sites: Vec::new(),
        });
        touches.is_shared |= touches.first != access.logical_thread;
        touches.is_written |= access.writes;
        touches.has_other_than_counts |= !access.is_count;
        if touches.sites.len() < SITES_AT_AN_ADDRESS && !touches.sites.contains(&site) {
            touches.sites.push(site);
        }
    }

    /// Writes down where a later run should try to preempt.
    pub fn write_to(mut self, record: &mut ProcessRecord) {
        (self.addresses).retain(|_, it| it.is_shared && it.is_written && it.has_other_than_counts);
        (self.accesses)
            .retain(|it| it.address == TASKS || self.addresses.contains_key(&it.address));
        let history = History::new(self.accesses);
        record.gaps = history.gaps();
        let last_sites = FxHashSet::from_iter(history.last_sites());
        let sorted = |Touches { mut sites, .. }| {
            let last = sites.iter().filter(|site| last_sites.contains(site));
            sites.extend(Vec::from_iter(last.map(|site| site.at(Moment::After))));
            sites.sort_unstable();
            sites
        };
        record.rivals = sorted_distinct(self.addresses.into_values().map(sorted).collect());
        let sites = record.rivals.iter().flatten().chain(&self.spawns);
        let count = |site: AtomicSite| (site, self.by_site[&site.at(Moment::Before)]);
        record.contested = Vec::from_iter(
            sorted_distinct(sites.copied().collect())
                .into_iter()
                .map(count),
        );
    }
}

fn sorted_distinct<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}
