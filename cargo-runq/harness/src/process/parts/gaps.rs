//! The gaps of a run: where one thread's atomic operation could come between two of another's.
//!
//! An operation's *rival* is one of another thread at the same address, if either of them writes.
//! Each gap lists the points at which a later run must preempt, to put the rival there.

use std::ops::RangeInclusive;

use runq_exec_search::model::{
    AtomicSite, Distance, Follows, Gap, GapKind, Moment, PollId, Rival, TaskIndex,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most gaps that a record holds.
const GAPS: usize = 512;
/// An operation's rival is looked for among this many others at its address, on each side.
const NEIGHBOURS: usize = 64;
/// How many logical threads make a crowd. The other kinds of rival do for two.
const CROWD: RangeInclusive<usize> = 3..=16;
/// A gap in the workspace is tried at this many addresses, as a race may be harmless at the first.
const ADDRESSES_AT_A_GAP: usize = 4;

/// The address that stands for the state of every task. It always counts as contested.
pub const TASKS: usize = 1;

/// An atomic operation that has been made, or a spawn.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub address: usize,
    pub writes: bool,
    /// Whether it only clones or drops an `Arc`.
    pub is_count: bool,
    /// Two accesses of one logical thread never race.
    pub logical_thread: TaskIndex,
    pub poll: PollId,
    pub site: AtomicSite,
    /// The numbers that stand for the rest of the poll, from just before it and from just after.
    pub rests: [u32; 2],
}

impl Access {
    fn conflicts_with(&self, other: &Self) -> bool {
        self.logical_thread != other.logical_thread
            && (self.writes || other.writes)
            && !(self.is_count && other.is_count)
    }

    fn point(&self, moment: Moment) -> PollId {
        let number = self.rests[usize::from(moment == Moment::After)];
        PollId {
            number,
            ..self.poll
        }
    }
}

/// The accesses of a run to its contested addresses, in their order.
pub(super) struct History {
    accesses: Vec<Access>,
    /// For each, the next in the same poll.
    next: Vec<Option<usize>>,
    by_address: FxHashMap<usize, Vec<usize>>,
    /// For each site and address, the first access of each logical thread.
    crowds: FxHashMap<(AtomicSite, usize), Vec<Access>>,
}

impl History {
    pub fn new(accesses: Vec<Access>) -> Self {
        let mut next = vec![None; accesses.len()];
        let mut by_address = FxHashMap::<_, Vec<_>>::default();
        let mut crowds = FxHashMap::<_, Vec<Access>>::default();
        let mut latest = FxHashMap::default();
        for (index, access) in accesses.iter().enumerate() {
            by_address.entry(access.address).or_default().push(index);
            if let Some(previous) = latest.insert(access.poll, index) {
                next[previous] = Some(index);
            }
            let crowd = crowds.entry((access.site, access.address)).or_default();
            let is_other = |it: &Access| it.logical_thread != access.logical_thread;
            if crowd.len() < *CROWD.end() && crowd.iter().all(is_other) {
                crowd.push(*access);
            }
        }
        Self {
            accesses,
            next,
            by_address,
            crowds,
        }
    }

    /// The sites of each poll's last contested operation. The poll may go on to act on what it saw,
    /// as by waiting on a `Condvar` or writing to a socket, so a preemption there may matter too.
    pub fn last_sites(&self) -> impl Iterator<Item = AtomicSite> {
        let last = (self.accesses.iter().zip(&self.next)).filter(|(_, next)| next.is_none());
        last.filter(|(it, _)| !it.writes || it.site.distance() == Distance::InWorkspace)
            .map(|(it, _)| it.site)
    }

    /// The first gap of each kind, the most promising first.
    pub fn gaps(&self) -> Vec<Gap> {
        let (mut gaps, mut seen) = (Vec::new(), FxHashSet::default());
        let mut by_site = FxHashMap::<_, Vec<_>>::default();
        for (index, access) in self.accesses.iter().enumerate() {
            let addresses = by_site.entry(access.site).or_default();
            if addresses.len() < ADDRESSES_AT_A_GAP && !addresses.contains(&access.address) {
                addresses.push(access.address);
            }
            let place = addresses.iter().position(|it| *it == access.address);
            for rival in [Rival::Free, Rival::Held, Rival::Stopped, Rival::Crowd] {
                let mut kind = self.kind_after(index, rival);
                if (kind.distance, rival) == (Distance::InWorkspace, Rival::Free) {
                    kind.earlier_addresses = place.unwrap_or(0) as u8;
                }
                if !seen.contains(&kind)
                    && let Some(points) = self.points(index, rival)
                {
                    seen.insert(kind);
                    gaps.push(Gap { kind, points });
                }
            }
        }
        gaps.sort_by_key(|Gap { kind, .. }| {
            let follows = match kind.rival {
                Rival::Free | Rival::Held => kind.follows,
                Rival::Stopped | Rival::Crowd => kind.follows.max(Follows::Write),
            };
            (kind.distance, kind.earlier_addresses, follows, kind.rival)
        });
        gaps.truncate(GAPS);
        gaps
    }

    fn kind_after(&self, index: usize, rival: Rival) -> GapKind {
        let access = &self.accesses[index];
        let site = access.site;
        let next = self.next[index].map(|it| self.accesses[it].site);
        let distance = match site.distance() {
            Distance::BelowWorkspace if next.is_none_or(|it| it.line != site.line) => {
                Distance::InWorkspace
            }
            distance => distance,
        };
        let follows = match next {
            _ if site.moment == Moment::Spawned => Follows::Spawn,
            _ if !access.writes => Follows::Read,
            Some(_) => Follows::Write,
            None => Follows::LastWrite,
        };
        GapKind {
            distance,
            follows,
            rival,
            sites: (site, next),
            earlier_addresses: 0,
        }
    }

    /// `None` if the run has no such rival for this access.
    fn points(&self, index: usize, rival: Rival) -> Option<Vec<PollId>> {
        let (access, gap) = (&self.accesses[index], self.point_after(index));
        if access.address == TASKS {
            return (rival == Rival::Free).then(|| vec![gap]);
        }
        let all = &self.by_address[&access.address];
        let (earlier, later) = all.split_at(all.partition_point(|it| *it < index));
        let mut earlier = earlier.iter().rev().take(NEIGHBOURS).copied();
        let mut later = later.iter().take(NEIGHBOURS).copied();
        let conflicts = |other: &usize| access.conflicts_with(&self.accesses[*other]);
        Some(match rival {
            Rival::Free => later.find(conflicts).map(|_| vec![gap])?,
            Rival::Held => {
                let last = &self.accesses[earlier.find(conflicts)?];
                // That may be the release of a lock, which it must not hold as it waits.
                let own = earlier.map(|it| &self.accesses[it]);
                let first = own.take_while(|it| it.poll == last.poll).last();
                vec![first.unwrap_or(last).point(Moment::Before), gap]
            }
            Rival::Stopped => {
                let other = later.find(conflicts)?;
                self.next[index].and(self.next[other])?;
                vec![gap, self.point_after(other)]
            }
            Rival::Crowd => {
                let crowd = &self.crowds[&(access.site, access.address)];
                self.next[index].filter(|_| CROWD.contains(&crowd.len()) && !access.is_count)?;
                // What each does next may change, as the others have not gone on.
                crowd.iter().map(|it| it.point(Moment::After)).collect()
            }
        })
    }

    /// Just before the next operation where there is one, as a report then names that one's line.
    fn point_after(&self, index: usize) -> PollId {
        let access = &self.accesses[index];
        match self.next[index] {
            _ if access.site.moment == Moment::Spawned => access.point(Moment::Spawned),
            Some(next) => self.accesses[next].point(Moment::Before),
            None => access.point(Moment::After),
        }
    }
}
