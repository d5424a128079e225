//! Random programs poll their tasks in the same order on `pool` as on futures-executor's `LocalPool`.
//!
//! There is one difference. Here a task that wakes itself is queued when its poll returns; there, at the
//! moment of the wake. So the comparison holds back self-wakes on that pool to the end of the poll.

use std::cell::RefCell;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

use futures::task::{LocalSpawn, LocalSpawnExt};
use proptest::collection::vec;
use proptest::prelude::*;
use runq_exec_tests::{Gate, Log, check_property, with_deadline, yield_times};

/// What a task does in each of its polls. It is ready on the last.
type Script = Vec<Vec<Action>>;

#[derive(Clone, Debug)]
enum Action {
    Yield,
    /// Wakes this task, counting in order of spawning and wrapping around, if it has been polled.
    Wake(usize),
    Spawn(Script),
}

#[derive(Clone, Debug)]
enum Call {
    Spawn(Script),
    Wake(usize),
    RunUntilStalled,
    TryRunOne,
    /// `run_until` a future that yields this many times.
    RunUntilYielded(usize),
    /// `run_until` a future that is woken by a new task, after that has yielded this many times.
    RunUntilWoken(usize),
}

struct World {
    spawner: Box<dyn LocalSpawn>,
    wakers: RefCell<Vec<Option<Waker>>>,
    hold_back_self_wakes: bool,
    log: Log,
}

impl World {
    fn spawn(self: &Rc<Self>, script: Script) {
        let (world, id, mut polls) = (self.clone(), self.wakers.borrow().len(), script.into_iter());
        self.wakers.borrow_mut().push(None);
        let task = poll_fn(move |cx| {
            world.log.push(id);
            world.wakers.borrow_mut()[id] = Some(cx.waker().clone());
            let mut held_back = false;
            for action in polls.next().expect("polled after it was ready") {
                match action {
                    _ if world.hold_back_self_wakes && world.wakes_itself(&action, id) => {
                        held_back = true
                    }
                    Action::Yield => cx.waker().wake_by_ref(),
                    Action::Wake(n) => world.wake(n),
                    Action::Spawn(script) => world.spawn(script),
                }
            }
            if held_back {
                cx.waker().wake_by_ref();
            }
            if polls.len() == 0 {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        });
        self.spawner.spawn_local(task).unwrap();
    }

    /// Whether `action`, done by task `id`, wakes that same task.
    fn wakes_itself(&self, action: &Action, id: usize) -> bool {
        match action {
            Action::Yield => true,
            Action::Wake(n) => n % self.wakers.borrow().len() == id,
            Action::Spawn(_) => false,
        }
    }

    fn wake(&self, n: usize) {
        if let Some(Some(waker)) = self.wakers.borrow().iter().cycle().nth(n) {
            waker.wake_by_ref();
        }
    }
}

/// Applies `$calls` to a new `$pool`, and gives the order of polls and returns.
macro_rules! trace {
    ($pool:ty, $calls:expr, hold_back_self_wakes: $hold_back:expr) => {{
        let (mut pool, log) = (<$pool>::new(), Log::new());
        let spawner = Box::new(pool.spawner());
        let world = Rc::new(World {
            spawner,
            wakers: RefCell::default(),
            hold_back_self_wakes: $hold_back,
            log: log.clone(),
        });
        for call in $calls.iter().cloned().chain([Call::RunUntilStalled]) {
            match call {
                Call::Spawn(script) => world.spawn(script),
                Call::Wake(n) => world.wake(n),
                Call::RunUntilStalled => {
                    pool.run_until_stalled();
                    log.push("stalled");
                }
                Call::TryRunOne => log.push(pool.try_run_one()),
                Call::RunUntilYielded(times) => {
                    pool.run_until(log.after(yield_times(times), "yielded"))
                }
                Call::RunUntilWoken(times) => {
                    let gate = Gate::new();
                    let main = log.after(gate.wait(), "woken");
                    let opener = async move {
                        yield_times(times).await;
                        gate.open();
                    };
                    world
                        .spawner
                        .spawn_local(log.after(opener, "opened"))
                        .unwrap();
                    pool.run_until(main);
                }
            }
        }
        log.take()
    }};
}

fn script(action: impl Strategy<Value = Action>) -> impl Strategy<Value = Script> {
    vec(vec(action, 0..3), 1..5)
}

fn action() -> impl Strategy<Value = Action> {
    let simple = || prop_oneof![Just(Action::Yield), (0..8_usize).prop_map(Action::Wake)];
    prop_oneof![5 => simple(), 1 => script(simple()).prop_map(Action::Spawn)]
}

fn assert_same_order(run: impl Strategy<Value = Call>) {
    let call = prop_oneof![
        2 => script(action()).prop_map(Call::Spawn),
        1 => (0..8_usize).prop_map(Call::Wake),
        1 => run,
    ];
    check_property(500, vec(call, 0..16), |calls| {
        prop_assert_eq!(
            trace!(runq_exec::pool::LocalPool, calls, hold_back_self_wakes: false),
            trace!(futures::executor::LocalPool, calls, hold_back_self_wakes: true)
        );
        Ok(())
    });
}

#[test]
fn run_until_stalled_polls_in_the_same_order() {
    with_deadline(|| assert_same_order(Just(Call::RunUntilStalled)));
}

#[test]
fn try_run_one_polls_in_the_same_order() {
    with_deadline(|| assert_same_order(Just(Call::TryRunOne)));
}

#[test]
fn run_until_polls_in_the_same_order() {
    with_deadline(|| {
        let times = || 0..4_usize;
        assert_same_order(prop_oneof![
            times().prop_map(Call::RunUntilYielded),
            times().prop_map(Call::RunUntilWoken)
        ]);
    });
}

#[test]
fn a_task_that_wakes_itself_and_then_another_runs_after_it_here_and_before_it_there() {
    with_deadline(|| {
        let calls = [
            Call::Spawn(vec![vec![], vec![]]),
            Call::Spawn(vec![vec![Action::Yield, Action::Wake(0)], vec![]]),
        ];
        let here = trace!(runq_exec::pool::LocalPool, calls, hold_back_self_wakes: false);
        let there = trace!(futures::executor::LocalPool, calls, hold_back_self_wakes: false);
        assert_eq!([here, there], ["0 1 0 1 stalled", "0 1 1 0 stalled"]);
    });
}
