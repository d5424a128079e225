//! Tasks that are not `Send`.

use std::cell::RefCell;
use std::fmt;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll};

use runq_exec_core::seam::runtime::is_large;

use super::handle::JoinHandle;
use super::local_queue::LocalQueue;
use super::spawning::spawn_on_local_runtime;
use super::unwinding::DropOnPanic;
use crate::runtime::context::{self, Role};
use crate::runtime::{Id, Runtime};

pub struct LocalSet {
    queue: Rc<LocalQueue>,
    id: Id,
}

#[must_use]
pub struct LocalEnterGuard(Option<Rc<LocalQueue>>);

thread_local!(static CURRENT: RefCell<Option<Rc<LocalQueue>>> = const { RefCell::new(None) });

#[track_caller]
pub fn spawn_local<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + 'static,
    F::Output: 'static,
{
    if const { is_large::<F>() } {
        spawn_on_current(Box::pin(future))
    } else {
        spawn_on_current(future)
    }
}

#[track_caller]
fn spawn_on_current<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
    let future = DropOnPanic::new(future);
    let runtime = context::with_runtime(|it| Some((it.local_thread?, it.clone()))).flatten();
    if let Some((thread, runtime)) = runtime {
        assert!(
            thread == std::thread::current().id(),
            "Local tasks can only be spawned on a LocalRuntime from the thread the runtime was created on"
        );
        return spawn_on_local_runtime(&runtime, future);
    }
    let is_native = || context::role().is_none() && runq_exec_core::Handle::try_current().is_some();
    match CURRENT.try_with(|current| current.borrow().clone()) {
        Ok(Some(queue)) => JoinHandle::of(queue.spawn(future)),
        _ if is_native() => JoinHandle::of(runq_exec_core::spawn(future)),
        _ => panic!(
            "`spawn_local` called from outside of a `task::LocalSet` or `runtime::LocalRuntime`"
        ),
    }
}

impl LocalSet {
    pub fn new() -> LocalSet {
        Self {
            queue: Rc::default(),
            id: Id::next(),
        }
    }

    pub fn enter(&self) -> LocalEnterGuard {
        let outer = CURRENT.try_with(|current| current.replace(Some(self.queue.clone())));
        LocalEnterGuard(outer.ok().flatten())
    }

    #[track_caller]
    pub fn spawn_local<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
        F::Output: 'static,
    {
        JoinHandle::of(if const { is_large::<F>() } {
            self.queue.spawn(DropOnPanic::new(Box::pin(future)))
        } else {
            self.queue.spawn(DropOnPanic::new(future))
        })
    }

    #[track_caller]
    pub fn block_on<F>(&self, rt: &Runtime, future: F) -> F::Output
    where
        F: Future,
    {
        rt.block_on(self.run_until(future))
    }

    pub async fn run_until<F>(&self, future: F) -> F::Output
    where
        F: Future,
    {
        let mut future = pin!(future);
        poll_fn(|cx| {
            self.with_entered(|| {
                let poll = future.as_mut().poll(cx);
                if poll.is_pending() {
                    self.queue.tick(cx.waker());
                }
                poll
            })
        })
        .await
    }

    pub fn id(&self) -> Id {
        self.id
    }

    /// Runs `body` with this set entered, where `block_in_place` is not allowed.
    fn with_entered<T>(&self, body: impl FnOnce() -> T) -> T {
        let _entered = self.enter();
        let role = context::role().map(|role| Role {
            may_block_in_place: false,
            ..role
        });
        context::with_role(role, body)
    }
}

impl Future for LocalSet {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        match self.with_entered(|| self.queue.tick(cx.waker())) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        }
    }
}

impl Default for LocalSet {
    fn default() -> LocalSet {
        Self::new()
    }
}

impl Drop for LocalSet {
    fn drop(&mut self) {
        self.with_entered(|| self.queue.close());
    }
}

impl Drop for LocalEnterGuard {
    fn drop(&mut self) {
        let _left = CURRENT.try_with(|current| current.replace(self.0.take()));
    }
}

impl fmt::Debug for LocalSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalSet").finish()
    }
}

impl fmt::Debug for LocalEnterGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalEnterGuard").finish()
    }
}
