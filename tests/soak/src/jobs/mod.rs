//! The work that tasks do. A job ends by itself, whichever other tasks are dropped meanwhile.

mod groups;
mod sockets;
mod tags;
mod tasks;
mod timers;

use std::future::poll_fn;
use std::panic;

use futures::FutureExt;
use futures::future::BoxFuture;
use runq_exec::Executor;

use crate::executors::Target;
use crate::ledger::{LocalToken, Token};
use crate::rng::Rng;
use crate::tally;

type Job = BoxFuture<'static, ()>;
type Kind = (&'static str, fn(Rng) -> Job);

macro_rules! kinds {
    ($($job:path),* $(,)?) => {
        &[$((stringify!($job), |rng| $job(rng).boxed())),*]
    };
}

/// On average a job starts less than one other, so a round is finite.
const KINDS: &[Kind] = kinds![
    groups::disturb,
    sockets::datagram,
    sockets::tcp_echo,
    sockets::unix_echo,
    tags::signal_races_timeout,
    tags::wait_for_signal,
    tasks::abort_from_outside,
    tasks::await_child,
    tasks::await_remote,
    tasks::leave_waker,
    tasks::panic_in_child,
    tasks::panic_in_destructor,
    tasks::spawn_in_destructor,
    tasks::wake_from_outside,
    tasks::yield_often,
    timers::abandon,
    timers::migrate,
    timers::nap,
    timers::tick,
];

/// A random job, which stands in the ledger from now until it is dropped.
fn any(rng: &mut Rng) -> Job {
    let (name, start) = KINDS[rng.below(KINDS.len())];
    let (token, job) = (Token::new(name), start(rng.fork()));
    tally::count("jobs made");
    Box::pin(async move {
        let _token = token;
        job.await;
        tally::count(name);
    })
}

/// Ties `future` and its output to this thread.
fn local<F: Future>(future: F) -> impl Future<Output = LocalToken> {
    let (token, mut future) = (LocalToken::new("a local future"), Box::pin(future));
    poll_fn(move |cx| {
        token.check_thread();
        let polled = future.as_mut().poll(cx);
        polled.map(|_| LocalToken::new("a local output"))
    })
}

pub fn populate(executor: &Executor, rng: &mut Rng) {
    for _ in 0..rng.below(60) {
        executor.spawn(local(any(rng)));
    }
}

/// Spawns a task from a thread that has no executor, then detaches, aborts or awaits it.
pub fn spawn_from_outside(rng: &mut Rng) {
    tally::count("outside: spawns");
    let target = Target::any(rng);
    match rng.below(8) {
        // A job that needs a chore could wait for this very thread, so this one needs none.
        0 => futures::executor::block_on(tasks::run_on(target, timers::nap(rng.fork()))),
        1 | 2 => {
            let task = target.handle().spawn(any(rng));
            std::thread::yield_now();
            task.abort();
            tally::count("outside: aborts");
        }
        _ => drop(target.handle().spawn(any(rng))),
    }
}

/// Unwinds without calling the panic hook, with a payload that stands in the ledger.
pub fn planned_panic() {
    tally::count("planned panics");
    panic::resume_unwind(Box::new(Token::new("a panic's payload")))
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
