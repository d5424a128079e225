//! Wakers that report to the model.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use crate::model::ActorId;
use crate::world::{below, with};

pub fn wake(actor: ActorId) {
    if let Some(waker) = with(|world| world.wakers[actor].clone()) {
        with(|world| world.model.wake(actor));
        waker.wake();
    }
}

/// A waker that calls `check`, and then wakes an actor of the input's choice.
pub fn spy(check: impl Fn() + Send + Sync + 'static) -> Waker {
    let actors = with(|world| world.wakers.len());
    let actor = (actors > 0).then(|| below(actors));
    waker(move || {
        check();
        actor.into_iter().for_each(wake);
    })
}

pub fn waker(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct OnWake<F>(F);
    impl<F: Fn()> Wake for OnWake<F> {
        fn wake(self: Arc<Self>) {
            self.0();
        }
    }
    Arc::new(OnWake(on_wake)).into()
}

pub fn poll<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}
