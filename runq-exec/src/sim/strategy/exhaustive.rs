//! Every schedule once, by rising number of deviations.
//!
//! A schedule is an earlier one up to some choice, another option there, and production's from then
//! on. So each run adds the alternatives to its own later choices, and none is made twice. Wakers
//! hide which tasks share data, so no schedule is pruned as equivalent to another.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Ready, Strategy};
use crate::sim::schedule::Question;

pub(in crate::sim) struct Exhaustive(Rc<RefCell<Tree>>);

struct Tree {
    /// The schedules that have been run.
    visited: Vec<Option<Branch>>,
    /// Those that have not, by their deviations and then in the order they were found.
    frontier: BTreeMap<(usize, u64), Option<Branch>>,
    found: u64,
    runs_left: usize,
    max_deviations: usize,
    has_gaps: bool,
}

/// Where a schedule leaves the visited one that it branches from.
#[derive(Clone, Copy)]
struct Branch {
    from: usize,
    choice: usize,
    option: u32,
}

impl Exhaustive {
    pub fn new(max_runs: usize, max_deviations: usize) -> Self {
        Self(Rc::new(RefCell::new(Tree {
            visited: Vec::new(),
            frontier: BTreeMap::from([((0, 0), None)]),
            found: 0,
            runs_left: max_runs,
            max_deviations,
            has_gaps: false,
        })))
    }

    pub fn next(&mut self) -> Option<Box<dyn Strategy>> {
        let tree = &mut *self.0.borrow_mut();
        tree.runs_left = tree.runs_left.checked_sub(1)?;
        let ((deviations, _), branch) = tree.frontier.pop_first()?;
        let path = std::iter::successors(branch, |branch| tree.visited[branch.from]).collect();
        tree.visited.push(branch);
        Some(Box::new(Walk {
            tree: self.0.clone(),
            index: tree.visited.len() - 1,
            deviations,
            path,
            choices: 0,
        }))
    }

    pub fn is_complete(&self) -> bool {
        let tree = self.0.borrow();
        tree.frontier.is_empty() && !tree.has_gaps
    }
}

impl Tree {
    /// Keeps no more schedules than can still be run. False if this one is not kept.
    fn add(&mut self, deviations: usize, branch: Branch) -> bool {
        let is_full = self.frontier.len() >= self.runs_left;
        let costliest = self.frontier.last_key_value().map_or(0, |(key, _)| key.0);
        self.has_gaps |= is_full || deviations > self.max_deviations;
        if deviations > self.max_deviations || (is_full && deviations >= costliest) {
            return false;
        }
        if is_full {
            self.frontier.pop_last();
        }
        self.found += 1;
        self.frontier.insert((deviations, self.found), Some(branch));
        true
    }
}

struct Walk {
    tree: Rc<RefCell<Tree>>,
    index: usize,
    deviations: usize,
    /// The branches still to be taken, last first.
    path: Vec<Branch>,
    choices: usize,
}

impl Walk {
    /// `costs` gives the deviations that each option after the first would add, in rising order.
    fn choose(&mut self, options: u32, costs: impl Iterator<Item = usize>) -> u32 {
        let (choice, tree) = (self.choices, &mut *self.tree.borrow_mut());
        self.choices += 1;
        if let Some(branch) = self.path.pop_if(|branch| branch.choice == choice) {
            tree.has_gaps |= branch.option >= options;
            return branch.option.min(options - 1);
        }
        if self.path.is_empty() {
            let from = self.index;
            for (option, cost) in (1..options).zip(costs) {
                let branch = Branch {
                    from,
                    choice,
                    option,
                };
                if !tree.add(self.deviations + cost, branch) {
                    break;
                }
            }
        }
        0
    }
}

impl Strategy for Walk {
    fn pick(&mut self, ready: &[Ready]) -> usize {
        let costs = ready.iter().scan(0, |new_holds, overtaken| {
            *new_holds += usize::from(!overtaken.was_held);
            Some(*new_holds)
        });
        self.choose(ready.len() as u32, costs) as usize
    }

    fn answer(&mut self, _: Question, options: u32) -> u32 {
        self.choose(options, std::iter::repeat(1))
    }
}

impl Drop for Walk {
    fn drop(&mut self) {
        // The test is not repeatable: it ended before a choice that it had made last time.
        self.tree.borrow_mut().has_gaps |= !self.path.is_empty();
    }
}
