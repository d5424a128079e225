//! Futures that borrow their parent's locals, and end before it goes on.
//!
//! Children are not tasks: the scope's future owns them, and nothing else polls or drops them. So
//! the compiler checks every borrow, and forgetting the scope only leaks.

mod children;
mod handle;

use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::pin;
use std::rc::{Rc, Weak};

use crate::runq::{Unspawned, is_large};
use crate::unwind::Guarded;
use children::{Body, Children};
pub use handle::ScopedJoinHandle;

/// Runs `body`, whose children may borrow from the caller. Gives its output once they have all
/// ended.
///
/// This is [`std::thread::scope`] for futures. The body and the children run inside the caller's
/// task, on any executor. Only those that were woken are polled, in wake order.
///
/// Dropping the future drops the body and every child, there and then.
///
/// An early `return` or `?` in the body still waits for the children, so abort any that would never
/// end. The future is not `Send`.
///
/// ```
/// runq_exec::block_on(async {
///     let words = vec!["run", "queue"];
///     let mut letters = 0;
///     let longest = runq_exec::scope(async |s| {
///         s.spawn(async { letters = words.concat().len() });
///         s.spawn(async { words.iter().max_by_key(|word| word.len()) }).await
///     })
///     .await;
///     assert_eq!((letters, longest), (8, Some(&"queue")));
/// });
/// ```
///
/// A child may outlive the body, so it cannot borrow the body's own locals:
///
/// ```compile_fail,E0373
/// runq_exec::block_on(runq_exec::scope(async |s| {
///     let inner = String::from("gone when the body ends");
///     s.spawn(async { inner.len() });
/// }));
/// ```
///
/// # Panics
/// If the body or a child does. The others are dropped first.
pub async fn scope<'env, F, T>(body: F) -> T
where
    F: for<'scope> AsyncFnOnce(&'scope Scope<'scope, 'env>) -> T,
{
    // The children borrow `scope`, so it is declared first, to be dropped last.
    let scope;
    let children = Rc::new(Children::default());
    scope = Scope {
        children: Rc::downgrade(&children),
        env: PhantomData,
    };
    let future = pin!(Some(body(&scope)));
    let mut body = Body::new(Guarded::new(future), &children);
    poll_fn(|cx| children.poll_round(&mut body, cx)).await
}

/// Spawns the children of a [`scope`](crate::scope()).
///
/// `'scope` lasts until the last child has ended, and `'env` is that of what they borrow.
pub struct Scope<'scope, 'env: 'scope> {
    /// Weak, since a value that owned the children could not also be borrowed by them.
    children: Weak<Children<'scope>>,
    env: PhantomData<&'env mut &'env ()>,
}

impl<'scope> Scope<'scope, '_> {
    /// Adds a child, which runs whether or not its handle is awaited. A child can use the scope
    /// too, to spawn siblings.
    ///
    /// If a destructor calls this while the scope is being dropped, `future` is never polled.
    pub fn spawn<F>(&'scope self, future: F) -> ScopedJoinHandle<'scope, F::Output>
    where
        F: Future + 'scope,
    {
        let future = &mut Unspawned::Here(future);
        let add = |child| Some(self.children.upgrade()?.add(child));
        if is_large::<F>() {
            ScopedJoinHandle::start(&mut Unspawned::Here(future.boxed()), add)
        } else {
            ScopedJoinHandle::start(future, add)
        }
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let children = self.children.upgrade().map_or(0, |children| children.len());
        f.debug_struct("Scope")
            .field("children", &children)
            .finish()
    }
}
