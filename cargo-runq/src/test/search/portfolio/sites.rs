//! Where to preempt.
//!
//! A test makes thousands of atomic operations, and few can matter. So a run aims only at the sites
//! that earlier runs saw contested. It favours the workspace's own code, and takes each of its lines
//! in turn, however many operations that line makes.

use std::collections::{BTreeMap, BTreeSet};

use runq_exec_search::model::{Aim, AtomicSite, Distance, Moment, ProcessRecord};
use runq_exec_search::rng::Rng;

/// The most rivals that are kept for a site.
const RIVALS: usize = 64;
/// A site with no more operations than this has them tried in order.
const FEW_OPERATIONS: u32 = 8;

#[derive(Default)]
pub(super) struct Sites {
    sites: BTreeMap<AtomicSite, Site>,
    /// How often each line has been aimed at.
    tries: BTreeMap<u32, u32>,
    /// Those at which a task or thread is started.
    spawns: BTreeMap<AtomicSite, u32>,
    runs: usize,
}

#[derive(Default)]
struct Site {
    /// In the latest run that saw it contested.
    operations: u32,
    tries: u32,
    /// The sites that touch the same memory.
    rivals: BTreeSet<AtomicSite>,
}

impl Sites {
    pub fn learn(&mut self, record: &ProcessRecord) {
        for &(site, operations) in &record.contested {
            match site.moment {
                Moment::Spawned => _ = self.spawns.insert(site, operations),
                _ => self.sites.entry(site).or_default().operations = operations,
            }
        }
        for rivals in &record.rivals {
            for site in rivals {
                let known = &mut self.sites.entry(*site).or_default().rivals;
                known.extend(rivals.iter().take(RIVALS.saturating_sub(known.len())));
            }
        }
    }

    /// What the next run preempts, if anything.
    pub fn next_aim(&mut self, rng: &Rng) -> Option<Aim> {
        let aim = self.aim_at_operations(rng);
        if self.spawns.is_empty() || rng.below(3) > 0 {
            return aim;
        }
        // Otherwise a race between a parent and its child would take one more preemption.
        let mut aim = aim.unwrap_or_default();
        let mut spawns = self.spawns.iter().map(|(site, count)| (*site, *count));
        let nearest = self.spawns.keys().map(|site| site.distance()).min();
        let is_near = |site: &AtomicSite| Some(site.distance()) == nearest;
        match rng.below(3) {
            0 => aim.always = self.spawns.keys().copied().filter(is_near).collect(),
            1 => aim
                .always
                .extend(draw(rng, self.spawns.keys().copied().filter(is_near))),
            _ => {
                let one = spawns.nth(rng.below(self.spawns.len() as u32) as usize);
                aim.once
                    .extend(one.map(|(site, count)| (site, rng.below(count))));
            }
        }
        Some(aim)
    }

    fn aim_at_operations(&mut self, rng: &Rng) -> Option<Aim> {
        if self.sites.is_empty() {
            return None;
        }
        self.runs += 1;
        Some(match self.runs % 8 {
            3 | 7 => return None,
            1 => self.all_nearest(rng),
            4 => self.all_rivals(rng),
            6 => self.two(rng),
            0 => self.any_in_reach(rng),
            _ => Aim {
                once: vec![self.one(rng)],
                ..Aim::default()
            },
        })
    }

    fn one(&mut self, rng: &Rng) -> (AtomicSite, u32) {
        let site = self.least_tried(rng);
        *self.tries.entry(site.line).or_default() += 1;
        let known = self.sites.entry(site).or_default();
        known.tries += 1;
        let earlier = match known.operations {
            few @ 1..=FEW_OPERATIONS => (known.tries - 1) % few,
            many => rng.below(many),
        };
        (site, earlier)
    }

    /// For races in which each party has to be stopped half way.
    fn two(&mut self, rng: &Rng) -> Aim {
        let mut once = vec![self.one(rng)];
        let site = draw(rng, self.sites[&once[0].0].rivals.iter().copied());
        once.extend(site.map(|site| (site, rng.below(self.sites[&site].operations))));
        Aim {
            once,
            ..Aim::default()
        }
    }

    fn all_nearest(&self, rng: &Rng) -> Aim {
        let nearest = self.sites.keys().map(|site| site.distance()).min();
        self.by_chance(rng, |site| Some(site.distance()) == nearest)
    }

    fn all_rivals(&self, rng: &Rng) -> Aim {
        let distance = self.draw_distance(rng);
        let site = draw(rng, self.at(distance));
        let rivals = site.map(|site| &self.sites[&site].rivals);
        self.by_chance(rng, |site| rivals.is_some_and(|it| it.contains(&site)))
    }

    fn any_in_reach(&self, rng: &Rng) -> Aim {
        let reach = self.draw_distance(rng).max(Distance::BelowWorkspace);
        self.by_chance(rng, |site| site.distance() <= reach)
    }

    /// From every second operation of these sites to about one in the whole run.
    fn by_chance(&self, rng: &Rng, is_chosen: impl Fn(AtomicSite) -> bool) -> Aim {
        let chosen = self.sites.iter().filter(|(site, _)| is_chosen(**site));
        // A busy site would otherwise take nearly all the preemptions of every such run.
        let most = match chosen.clone().map(|it| it.1.operations).min() {
            Some(least) if rng.below(2) == 0 => least.max(FEW_OPERATIONS),
            _ => u32::MAX,
        };
        let chosen = chosen.filter(|it| it.1.operations <= most);
        let operations: u64 = chosen.clone().map(|it| u64::from(it.1.operations)).sum();
        let scales = operations.clamp(2, 1 << 24).ilog2();
        Aim {
            by_chance: chosen.map(|(site, _)| *site).collect(),
            one_in: 2 << rng.below(scales).min(rng.below(scales)),
            ..Aim::default()
        }
    }

    fn at(&self, distance: Distance) -> impl Iterator<Item = AtomicSite> + Clone {
        (self.sites.keys().copied()).filter(move |site| site.distance() == distance)
    }

    /// One that has sites.
    fn draw_distance(&self, rng: &Rng) -> Distance {
        let weights = [
            (Distance::InWorkspace, 2),
            (Distance::BelowWorkspace, 3),
            (Distance::Elsewhere, 1),
        ];
        let present = weights
            .into_iter()
            .filter(|it| self.at(it.0).next().is_some());
        let tickets = present.flat_map(|(distance, weight)| std::iter::repeat_n(distance, weight));
        draw(rng, tickets).unwrap_or(Distance::Elsewhere)
    }

    fn least_tried(&self, rng: &Rng) -> AtomicSite {
        let sites = self.at(self.draw_distance(rng));
        let line_tries = |site: &AtomicSite| self.tries.get(&site.line).copied().unwrap_or(0);
        let lines = BTreeSet::from_iter(least(sites.clone(), line_tries).map(|site| site.line));
        let line = draw(rng, lines.iter().copied());
        let of_line = sites.filter(|site| Some(site.line) == line);
        draw(rng, least(of_line, |site| self.sites[site].tries)).expect("there is a site")
    }
}

fn least<T>(
    items: impl Iterator<Item = T> + Clone,
    measure: impl Fn(&T) -> u32 + Clone,
) -> impl Iterator<Item = T> + Clone {
    let least = items.clone().map(|item| measure(&item)).min();
    items.filter(move |item| Some(measure(item)) == least)
}

fn draw<T>(rng: &Rng, mut items: impl Iterator<Item = T> + Clone) -> Option<T> {
    let count = items.clone().count();
    items.nth(rng.below(count as u32) as usize)
}
