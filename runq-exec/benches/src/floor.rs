//! A bare executor: a queue of pointers, with no threads, panics, abort, timers or groups.
//!
//! Its wakers count references without atomics, so it must run only workloads that keep them on one
//! thread. That is why the type is private, and [`entry`] takes a `Workload`, which starts none.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem::{self, ManuallyDrop};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use crate::harness::{Entry, FLOOR, Meter};
use crate::runtimes::{self, Runtime, Workload};

thread_local! {
    static READY: ManuallyDrop<RefCell<VecDeque<Rc<dyn Run>>>> =
        const { ManuallyDrop::new(RefCell::new(VecDeque::new())) };
}

pub fn entry(workload: impl Workload, meter: Meter) -> Entry {
    runtimes::entry::<Floor>(workload, meter)
}

#[derive(Clone)]
struct Floor;

impl Runtime for Floor {
    const NAME: &'static str = FLOOR;

    /// `main` only waits for a task, so it is polled when nothing else is ready.
    fn block_on<F: Future>(main: impl FnOnce(Self) -> F) -> F::Output {
        let mut main = pin!(main(Floor));
        loop {
            if let Poll::Ready(output) = main.as_mut().poll(&mut Context::from_waker(Waker::noop()))
            {
                return output;
            }
            while let Some(task) = READY.with(|ready| ready.borrow_mut().pop_front()) {
                task.run();
            }
        }
    }

    fn spawn<F: Future + 'static>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        let task = Rc::new(Task {
            is_ready: Cell::new(false),
            joiner: Cell::new(None),
            stage: RefCell::new(Stage::Running(future)),
        });
        task.clone().wake();
        poll_fn(move |cx| task.join(cx))
    }

    fn detach(&self, future: impl Future<Output = ()> + 'static) {
        drop(self.spawn(future));
    }
}

struct Task<F: Future> {
    is_ready: Cell<bool>,
    joiner: Cell<Option<Waker>>,
    stage: RefCell<Stage<F>>,
}

enum Stage<F: Future> {
    Running(F),
    Ended(Option<F::Output>),
}

trait Run {
    fn run(self: Rc<Self>);
}

impl<F: Future + 'static> Run for Task<F> {
    fn run(self: Rc<Self>) {
        self.is_ready.set(false);
        let stage = &mut *self.stage.borrow_mut();
        let Stage::Running(future) = stage else {
            return;
        };
        let raw = RawWaker::new(Rc::as_ptr(&self).cast(), &Self::VTABLE);
        // SAFETY: the waker borrows our count, is never dropped, and stays on this thread.
        let waker = ManuallyDrop::new(unsafe { Waker::from_raw(raw) });
        // SAFETY: the future stays in the `Rc` until the assignment below drops it in place.
        let future = unsafe { Pin::new_unchecked(future) };
        if let Poll::Ready(output) = future.poll(&mut Context::from_waker(&waker)) {
            *stage = Stage::Ended(Some(output));
            self.joiner.take().into_iter().for_each(Waker::wake);
        }
    }
}

impl<F: Future + 'static> Task<F> {
    /// Each waker's data is a pointer from an `Rc<Self>`, and stands for one count.
    const VTABLE: RawWakerVTable = RawWakerVTable::new(
        |data| {
            // SAFETY: the waker that is cloned keeps the task alive.
            unsafe { Rc::increment_strong_count(data.cast::<Self>()) };
            RawWaker::new(data, &Self::VTABLE)
        },
        // SAFETY: this is the waker's last use, so its count is ours.
        |data| unsafe { Rc::from_raw(data.cast::<Self>()) }.wake(),
        |data| {
            // SAFETY: the waker is borrowed, and keeps its count.
            let task = ManuallyDrop::new(unsafe { Rc::from_raw(data.cast::<Self>()) });
            Rc::clone(&task).wake();
        },
        // SAFETY: this is the waker's last use.
        |data| drop(unsafe { Rc::from_raw(data.cast::<Self>()) }),
    );

    #[inline]
    fn wake(self: Rc<Self>) {
        if !self.is_ready.replace(true) {
            READY.with(|ready| ready.borrow_mut().push_back(self));
        }
    }

    fn join(&self, cx: &Context<'_>) -> Poll<F::Output> {
        if let Stage::Ended(output) = &mut *self.stage.borrow_mut() {
            return Poll::Ready(mem::take(output).expect("a task is joined once"));
        }
        self.joiner.set(Some(cx.waker().clone()));
        Poll::Pending
    }
}
