//! Every combination of how a task ends, what panics, and when its handle is aborted and dropped.
//!
//! The task takes two polls and blocks between them. A panic in its poll or in its future's destructor
//! is the task's panic, and goes to the handle. With no handle it is unhandled, as is a panic in an
//! unclaimed output's destructor.

use std::future::poll_fn;
use std::task::Poll;

use futures::FutureExt;
use runq_exec::{Executor, UnhandledPanic};
use runq_exec_tests::{DropCounter, Gate, OnDrop, catch_panic, panic_message, with_deadline};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Moment {
    BeforeFirstPoll,
    WhileBlocked,
    AfterTheEnd,
    Never,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    poll_panics: bool,
    future_drop_panics: bool,
    output_drop_panics: bool,
    /// Whether the executor is dropped while the task is blocked.
    shut_down: bool,
    unwind: bool,
    abort: Moment,
    drop_handle: Moment,
}

#[derive(Debug, Default, PartialEq)]
struct Outcome {
    polls: usize,
    futures_dropped: usize,
    outputs_dropped: usize,
    /// "output", "cancelled" or the panic's message.
    joined: Option<String>,
    /// The panics that came out of run calls.
    unwound: Vec<String>,
}

#[test]
fn every_combination_of_panic_abort_shutdown_and_handle_drop_follows_the_policy() {
    use Moment::*;
    with_deadline(|| {
        let (mut cases, mut failures) = (0, Vec::new());
        for bits in 0..32 {
            let [
                poll_panics,
                future_drop_panics,
                output_drop_panics,
                shut_down,
                unwind,
            ] = [0, 1, 2, 3, 4].map(|bit| bits >> bit & 1 == 1);
            for abort in [BeforeFirstPoll, WhileBlocked, AfterTheEnd, Never] {
                for drop_handle in [BeforeFirstPoll, WhileBlocked, AfterTheEnd, Never] {
                    if abort > drop_handle && abort != Never {
                        continue;
                    }
                    let case = Case {
                        poll_panics,
                        future_drop_panics,
                        output_drop_panics,
                        shut_down,
                        unwind,
                        abort,
                        drop_handle,
                    };
                    let (actual, expected) = (catch_panic(|| case.run()), case.expected());
                    cases += 1;
                    if actual.as_ref().ok() != Some(&expected) {
                        failures.push(format!("{case:?}\n  gave {actual:?}\n  not  {expected:?}"));
                    }
                }
            }
        }
        assert!(
            failures.is_empty(),
            "{} of {cases} failed:\n{}",
            failures.len(),
            failures.join("\n")
        );
    });
}

impl Case {
    fn expected(self) -> Outcome {
        let aborted_while_blocked = self.abort == Moment::WhileBlocked;
        let polls = match self.abort {
            Moment::BeforeFirstPoll => 0,
            _ if aborted_while_blocked || self.shut_down => 1,
            _ => 2,
        };
        let has_output = polls == 2 && !self.poll_panics;
        let task_panic = if polls == 2 && self.poll_panics {
            Some("poll")
        } else {
            self.future_drop_panics.then_some("future")
        };
        let output_panic = (has_output && self.output_drop_panics).then_some("output destructor");

        let ends_at = if polls == 0 {
            Moment::BeforeFirstPoll
        } else {
            Moment::WhileBlocked
        };
        let ends_in_a_run_call = polls == 0 || !self.shut_down;
        let unwinds = self.unwind && ends_in_a_run_call && self.drop_handle <= ends_at;
        let joined = task_panic.unwrap_or(if has_output { "output" } else { "cancelled" });
        Outcome {
            polls,
            futures_dropped: 1,
            outputs_dropped: has_output.into(),
            joined: (self.drop_handle == Moment::Never).then(|| joined.to_owned()),
            unwound: task_panic
                .or(output_panic)
                .filter(|_| unwinds)
                .into_iter()
                .map(str::to_owned)
                .collect(),
        }
    }

    fn run(self) -> Outcome {
        let policy = if self.unwind {
            UnhandledPanic::Unwind
        } else {
            UnhandledPanic::Ignore
        };
        let ex = Executor::builder().unhandled_panic(policy).build();
        let (gate, futures, outputs) = (Gate::new(), DropCounter::new(), DropCounter::new());
        let (bystanders, mut outcome) = (DropCounter::new(), Outcome::default());

        ex.spawn(bystanders.track(std::future::pending::<()>()));
        let mut handle = Some(ex.spawn(self.future(&gate, &futures, &outputs)));
        ex.spawn(bystanders.track(std::future::pending::<()>()));

        let mut reach = |moment| {
            if self.abort == moment {
                handle.as_ref().unwrap().abort();
            }
            if self.drop_handle == moment {
                // A finished task's output belongs to the handle, so its destructor may panic here.
                if let Err(panic) = catch_panic(|| handle = None) {
                    assert_eq!(
                        (moment, panic.message.as_str()),
                        (Moment::AfterTheEnd, "output destructor")
                    );
                }
            }
        };
        let mut run = || {
            while let Err(panic) = catch_panic(|| ex.run_until_stalled()) {
                outcome.unwound.push(panic.message);
            }
        };
        reach(Moment::BeforeFirstPoll);
        run();
        reach(Moment::WhileBlocked);
        if !self.shut_down {
            gate.open();
            run();
            assert_eq!(futures.count(), 1, "the future outlived its task");
        }
        assert_eq!(bystanders.count(), 0);
        drop(ex);
        assert_eq!(bystanders.count(), 2);
        reach(Moment::AfterTheEnd);

        outcome.joined =
            handle.map(
                |handle| match handle.now_or_never().expect("the task has not ended") {
                    Ok(output) => {
                        assert_eq!(
                            catch_panic(|| drop(output)).is_err(),
                            self.output_drop_panics
                        );
                        "output".to_owned()
                    }
                    Err(error) => error
                        .try_into_panic()
                        .map_or("cancelled".to_owned(), panic_message),
                },
            );
        Outcome {
            polls: gate.polls(),
            futures_dropped: futures.count(),
            outputs_dropped: outputs.count(),
            ..outcome
        }
    }

    /// Not an `async` block, which would drop what it owns during its last poll.
    fn future(
        self,
        gate: &Gate,
        futures: &DropCounter,
        outputs: &DropCounter,
    ) -> impl Future<Output = impl Sized + use<>> + use<> {
        let owned = bomb(futures, self.future_drop_panics, "future");
        let (mut wait, outputs) = (gate.wait(), outputs.clone());
        poll_fn(move |cx| {
            let _owned = &owned;
            std::task::ready!(wait.poll_unpin(cx));
            assert!(!self.poll_panics, "poll");
            Poll::Ready(bomb(&outputs, self.output_drop_panics, "output destructor"))
        })
    }
}

fn bomb(drops: &DropCounter, armed: bool, message: &'static str) -> impl Sized + use<> {
    let token = drops.token();
    OnDrop::new(move || {
        drop(token);
        assert!(!armed, "{message}");
    })
}
