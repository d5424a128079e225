//! The order in which timers fire.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Context, Wake};

use futures::FutureExt;
use proptest::prelude::*;
use runq_exec::time::{Instant, Sleep, sleep};
use runq_exec_tests::{Log, check_property};

use crate::support::{Manual, ms};

#[test]
fn equal_deadlines_fire_in_creation_order_whatever_the_order_of_polls() {
    let (time, log) = (Manual::new(), Log::new());
    let _entered = time.ex.enter();
    let sleeps = ["a", "b", "c", "d"].map(|name| log.after(sleep(ms(1)), name));
    for sleep in sleeps.into_iter().rev() {
        time.ex.spawn(sleep);
    }
    time.pass(ms(1));
    assert_eq!(log.take(), "a b c d");
}

#[derive(Clone, Debug)]
enum Action {
    Set(u64),
    Cancel(prop::sample::Index),
    Reset(prop::sample::Index, u64),
    Pass(u64),
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    let (delay, which) = (|| 1..60_u64, any::<prop::sample::Index>);
    let action = prop_oneof![
        6 => delay().prop_map(Action::Set),
        2 => which().prop_map(Action::Cancel),
        2 => (which(), delay()).prop_map(|(which, delay)| Action::Reset(which, delay)),
        1 => (0..8_u64).prop_map(Action::Pass),
    ];
    prop::collection::vec(action, 0..400)
}

struct Report(Log, usize);

impl Wake for Report {
    fn wake(self: Arc<Self>) {
        self.0.push(self.1);
    }
}

#[test]
fn any_mix_of_sets_cancels_and_resets_fires_in_sorted_order() {
    check_property(200, actions(), |actions| {
        let (time, log) = (Manual::new(), Log::new());
        let _entered = time.ex.enter();
        let mut pending = BTreeMap::<usize, Sleep>::new();
        for (id, action) in actions.into_iter().chain([Action::Pass(60)]).enumerate() {
            let pick = |which: prop::sample::Index| {
                let position = which.index(pending.len().max(1));
                pending.keys().nth(position).copied().unwrap_or(usize::MAX)
            };
            match action {
                Action::Set(delay) => {
                    let waker = Arc::new(Report(log.clone(), id)).into();
                    let sleep = pending.entry(id).or_insert(sleep(ms(delay)));
                    let poll = sleep.poll_unpin(&mut Context::from_waker(&waker));
                    prop_assert!(poll.is_pending());
                }
                Action::Cancel(which) => drop(pending.remove(&pick(which))),
                Action::Reset(which, delay) => {
                    if let Some(sleep) = pending.get_mut(&pick(which)) {
                        sleep.reset(Instant::now() + ms(delay));
                    }
                }
                Action::Pass(step) => {
                    time.pass(ms(step));
                    let ranks = pending.iter().map(|(&id, sleep)| (sleep.deadline(), id));
                    let mut due: Vec<_> = ranks.filter(|rank| rank.0 <= Instant::now()).collect();
                    due.sort();
                    let expected: Vec<_> = due.iter().map(|(_, id)| id.to_string()).collect();
                    prop_assert_eq!(log.take(), expected.join(" "));
                    pending.retain(|_, sleep| !sleep.is_elapsed());
                }
            }
        }
        Ok(())
    });
}
