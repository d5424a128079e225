//! Which branches of a `select!` or `join!` are polled, and in what order.

use std::panic::Location;
use std::task::{Context, Poll, ready};

use crate::choice::{Choice, choose};
use crate::executor;
use crate::rng::Rng;
use crate::runq::{Observed, budget, observer};
use crate::sync::per_thread;

per_thread! {
    static RNG_OUTSIDE_EXECUTORS: Rng = Rng::new();
}

/// The branches that are still to be polled.
///
/// Unless biased, each poll starts one branch later than the last. Otherwise a branch that always
/// spends the task's whole budget would starve those after it.
#[derive(Debug)]
pub struct Branches {
    /// One bit a branch.
    live: u64,
    biased: bool,
    was_polled: bool,
    /// The branch that the latest poll started with.
    first: Option<u32>,
    /// The rounds of a `select!` that have begun, counted as far as a byte goes.
    rounds: u8,
}

impl Branches {
    /// No branches yet.
    #[inline]
    pub fn new(biased: bool) -> Self {
        Self {
            live: 0,
            biased,
            was_polled: false,
            first: None,
            rounds: 0,
        }
    }

    /// Enables or disables a branch.
    #[inline]
    pub fn set(&mut self, branch: u32, live: bool) {
        self.live = self.live & !(1 << branch) | u64::from(live) << branch;
    }

    /// Whether no branch is left.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.live == 0
    }

    /// The order for one poll of a `select!`.
    ///
    /// It is pending if the task's budget is spent. Otherwise a branch that needs no budget would
    /// win over those that do, and a loop around the `select!` would never give way.
    #[inline]
    pub fn select_round(&mut self, cx: &Context<'_>) -> Poll<Round> {
        if !std::mem::replace(&mut self.was_polled, true) {
            budget::ask(cx, Choice::BudgetCheck);
        }
        ready!(budget::require(cx));
        self.rounds = self.rounds.saturating_add(1);
        let options = self.live.count_ones();
        if self.biased || options < 2 {
            return Poll::Ready(self.round_from(0));
        }
        let mut round = self.next_round();
        if self.first.is_none() {
            // One choice is enough: every later start follows from it, so each can be reached.
            let roll = executor::random_below(options)
                .unwrap_or_else(|| RNG_OUTSIDE_EXECUTORS.with(|rng| rng.below(options)));
            let options = options as usize;
            round.rotate((roll as usize + choose(Choice::SelectOrder, options)) % options);
        }
        self.first = round.clone().next();
        Poll::Ready(round)
    }

    /// Tells a simulation's report which branches a `select!` has polled and now drops.
    #[inline]
    #[track_caller]
    pub fn won_by(&self, winner: u32) {
        if let Some(observer) = observer() {
            let losers = self.polled_losers(winner);
            observer(Observed::BranchesDropped(Location::caller(), losers));
        }
    }

    #[cold]
    fn polled_losers(&self, winner: u32) -> u64 {
        if self.rounds > 1 {
            return self.live & !(1 << winner);
        }
        let round = self.round_from(self.first.unwrap_or(0));
        let earlier = round.take_while(|&branch| branch != winner);
        earlier.fold(0, |losers, branch| losers | 1 << branch)
    }

    /// The order for one poll of a `join!`.
    #[inline]
    pub fn join_round(&mut self) -> Round {
        if self.biased {
            return self.round_from(0);
        }
        let mut round = self.next_round();
        round.rotate(choose(Choice::JoinOrder, self.live.count_ones() as usize));
        self.first = round.clone().next();
        round
    }

    #[inline]
    fn next_round(&self) -> Round {
        self.round_from(self.first.map_or(0, |first| first + 1))
    }

    #[inline]
    fn round_from(&self, start: u32) -> Round {
        Round {
            left: self.live.rotate_right(start),
            start,
        }
    }
}

/// Each live branch once, upwards from some start and wrapping around.
#[derive(Clone, Debug)]
pub struct Round {
    /// Bit `i` stands for branch `start + i`, modulo 64.
    left: u64,
    start: u32,
}

impl Round {
    /// Moves the first `count` branches to the end. There must be more than `count`, or it is 0.
    #[inline]
    fn rotate(&mut self, count: usize) {
        let later = (0..count).fold(self.left, |left, _| left & (left - 1));
        let distance = later.trailing_zeros();
        self.left = self.left.rotate_right(distance);
        self.start += distance;
    }
}

impl Iterator for Round {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        if self.left == 0 {
            return None;
        }
        let branch = (self.start + self.left.trailing_zeros()) % u64::BITS;
        self.left &= self.left - 1;
        Some(branch)
    }
}

/// Calls `$then!` with a name and a number for each of the 64 possible branches, and then `$rest`.
#[doc(hidden)]
#[macro_export]
macro_rules! __with_branch_names {
    ($then:ident $($rest:tt)*) => {
        $crate::$then! {
            [
                B0 0 B1 1 B2 2 B3 3 B4 4 B5 5 B6 6 B7 7
                B8 8 B9 9 B10 10 B11 11 B12 12 B13 13 B14 14 B15 15
                B16 16 B17 17 B18 18 B19 19 B20 20 B21 21 B22 22 B23 23
                B24 24 B25 25 B26 26 B27 27 B28 28 B29 29 B30 30 B31 31
                B32 32 B33 33 B34 34 B35 35 B36 36 B37 37 B38 38 B39 39
                B40 40 B41 41 B42 42 B43 43 B44 44 B45 45 B46 46 B47 47
                B48 48 B49 49 B50 50 B51 51 B52 52 B53 53 B54 54 B55 55
                B56 56 B57 57 B58 58 B59 59 B60 60 B61 61 B62 62 B63 63
            ]
            $($rest)*
        }
    };
}

#[cfg(all(test, not(runq_loom)))]
mod tests {
    use std::rc::Rc;
    use std::task::Waker;

    use super::*;
    use crate::choice::{Chooser, install};

    struct Always(usize);

    impl Chooser for Always {
        fn choose(&self, _: Choice, options: usize) -> usize {
            assert_eq!(options, 3);
            self.0
        }
    }

    #[test]
    fn a_chooser_can_put_any_live_branch_first() {
        let orders = |round: fn(&mut Branches) -> Round| {
            let order = |choice| {
                let mut branches = Branches::new(false);
                for branch in [1, 5, 63] {
                    branches.set(branch, true);
                }
                install(Some(Rc::new(Always(choice))));
                let order = crate::block_on(async { Vec::from_iter(round(&mut branches)) });
                install(None);
                order
            };
            [0, 1, 2].map(order)
        };
        let rotations = [[1, 5, 63], [5, 63, 1], [63, 1, 5]];
        assert_eq!(orders(Branches::join_round), rotations);

        let mut selected =
            orders(
                |branches| match branches.select_round(&Context::from_waker(Waker::noop())) {
                    Poll::Ready(round) => round,
                    Poll::Pending => unreachable!(),
                },
            );
        selected.sort();
        assert_eq!(selected, rotations);
    }
}
