//! Where to preempt.
//!
//! A test makes thousands of atomic operations, and few can matter. So a run aims only at the sites
//! that earlier runs saw contested. It favours the workspace's own code, and takes each of its lines
//! in turn, however many operations that line makes.

use std::collections::{BTreeMap, BTreeSet};

use crate::dice::Dice;
use crate::sim::model::{Aim, AtomicSite, Distance, Moment, ProcessRecord};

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
    pub fn next_aim(&mut self, dice: &Dice) -> Option<Aim> {
        let aim = self.aim_at_operations(dice);
        if self.spawns.is_empty() || dice.roll(3) > 0 {
            return aim;
        }
        // Otherwise a race between a parent and its child would take one more preemption.
        let mut aim = aim.unwrap_or_default();
        let mut spawns = self.spawns.iter().map(|(site, count)| (*site, *count));
        let nearest = self.spawns.keys().map(|site| site.distance()).min();
        let is_near = |site: &AtomicSite| Some(site.distance()) == nearest;
        match dice.roll(3) {
            0 => aim.always = self.spawns.keys().copied().filter(is_near).collect(),
            1 => aim
                .always
                .extend(draw(dice, self.spawns.keys().copied().filter(is_near))),
            _ => {
                let one = spawns.nth(dice.roll(self.spawns.len() as u32) as usize);
                aim.once
                    .extend(one.map(|(site, count)| (site, dice.roll(count))));
            }
        }
        Some(aim)
    }

    fn aim_at_operations(&mut self, dice: &Dice) -> Option<Aim> {
        if self.sites.is_empty() {
            return None;
        }
        self.runs += 1;
        Some(match self.runs % 8 {
            3 | 7 => return None,
            1 => self.all_nearest(dice),
            4 => self.all_rivals(dice),
            6 => self.two(dice),
            0 => self.any_in_reach(dice),
            _ => Aim {
                once: vec![self.one(dice)],
                ..Aim::default()
            },
        })
    }

    fn one(&mut self, dice: &Dice) -> (AtomicSite, u32) {
        let site = self.least_tried(dice);
        *self.tries.entry(site.line).or_default() += 1;
        let known = self.sites.entry(site).or_default();
        known.tries += 1;
        let earlier = match known.operations {
            few @ 1..=FEW_OPERATIONS => (known.tries - 1) % few,
            many => dice.roll(many),
        };
        (site, earlier)
    }

    /// For races in which each party has to be stopped half way.
    fn two(&mut self, dice: &Dice) -> Aim {
        let mut once = vec![self.one(dice)];
        let site = draw(dice, self.sites[&once[0].0].rivals.iter().copied());
        once.extend(site.map(|site| (site, dice.roll(self.sites[&site].operations))));
        Aim {
            once,
            ..Aim::default()
        }
    }

    fn all_nearest(&self, dice: &Dice) -> Aim {
        let nearest = self.sites.keys().map(|site| site.distance()).min();
        self.by_chance(dice, |site| Some(site.distance()) == nearest)
    }

    fn all_rivals(&self, dice: &Dice) -> Aim {
        let distance = self.draw_distance(dice);
        let site = draw(dice, self.at(distance));
        let rivals = site.map(|site| &self.sites[&site].rivals);
        self.by_chance(dice, |site| rivals.is_some_and(|it| it.contains(&site)))
    }

    fn any_in_reach(&self, dice: &Dice) -> Aim {
        let reach = self.draw_distance(dice).max(Distance::BelowWorkspace);
        self.by_chance(dice, |site| site.distance() <= reach)
    }

    /// From every second operation of these sites to about one in the whole run.
    fn by_chance(&self, dice: &Dice, is_chosen: impl Fn(AtomicSite) -> bool) -> Aim {
        let chosen = self.sites.iter().filter(|(site, _)| is_chosen(**site));
        // A busy site would otherwise take nearly all the preemptions of every such run.
        let most = match chosen.clone().map(|it| it.1.operations).min() {
            Some(least) if dice.roll(2) == 0 => least.max(FEW_OPERATIONS),
            _ => u32::MAX,
        };
        let chosen = chosen.filter(|it| it.1.operations <= most);
        let operations: u64 = chosen.clone().map(|it| u64::from(it.1.operations)).sum();
        let scales = operations.clamp(2, 1 << 24).ilog2();
        Aim {
            by_chance: chosen.map(|(site, _)| *site).collect(),
            one_in: 2 << dice.roll(scales).min(dice.roll(scales)),
            ..Aim::default()
        }
    }

    fn at(&self, distance: Distance) -> impl Iterator<Item = AtomicSite> + Clone {
        (self.sites.keys().copied()).filter(move |site| site.distance() == distance)
    }

    /// One that has sites.
    fn draw_distance(&self, dice: &Dice) -> Distance {
        let weights = [
            (Distance::InWorkspace, 2),
            (Distance::BelowWorkspace, 3),
            (Distance::Elsewhere, 1),
        ];
        let present = weights
            .into_iter()
            .filter(|it| self.at(it.0).next().is_some());
        let tickets = present.flat_map(|(distance, weight)| std::iter::repeat_n(distance, weight));
        draw(dice, tickets).unwrap_or(Distance::Elsewhere)
    }

    fn least_tried(&self, dice: &Dice) -> AtomicSite {
        let sites = self.at(self.draw_distance(dice));
        let line_tries = |site: &AtomicSite| self.tries.get(&site.line).copied().unwrap_or(0);
        let lines = BTreeSet::from_iter(least(sites.clone(), line_tries).map(|site| site.line));
        let line = draw(dice, lines.iter().copied());
        let of_line = sites.filter(|site| Some(site.line) == line);
        draw(dice, least(of_line, |site| self.sites[site].tries)).expect("there is a site")
    }
}

fn least<T>(
    items: impl Iterator<Item = T> + Clone,
    measure: impl Fn(&T) -> u32 + Clone,
) -> impl Iterator<Item = T> + Clone {
    let least = items.clone().map(|item| measure(&item)).min();
    items.filter(move |item| Some(measure(item)) == least)
}

fn draw<T>(dice: &Dice, mut items: impl Iterator<Item = T> + Clone) -> Option<T> {
    let count = items.clone().count();
    items.nth(dice.roll(count as u32) as usize)
}
