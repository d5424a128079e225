//! Which types may cross threads. A wrong answer is a compile error in this file.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::MutexGuard;

use runq_exec::group::{Join, KillOnDrop};
use runq_exec::pool::{Enter, LocalPool, LocalSpawner};
use runq_exec::sim::Stepper;
use runq_exec::tag::{Tags, Wait};
use runq_exec::task::{AbortHandle, JoinSet, Scope, ScopedJoinHandle};
use runq_exec::{
    EnterGuard, Executor, Group, Handle, JoinError, JoinHandle, NotUnderstood, Runq, Spawner,
    Strip, StripFuture,
};

/// An inherent constant hides a trait's, but only where its bound holds.
struct Is<T>(T);

trait Otherwise {
    const SEND: bool = false;
    const SYNC: bool = false;
}

impl<T> Otherwise for Is<T> {}

impl<T: Send> Is<T> {
    const SEND: bool = true;
}

impl<T: Sync> Is<T> {
    const SYNC: bool = true;
}

macro_rules! assert_traits {
    (Send: $send:literal, Sync: $sync:literal; $($type:ty),+ $(,)?) => {$(
        const _: () = assert!(
            Is::<$type>::SEND == $send && Is::<$type>::SYNC == $sync,
            concat!(stringify!($type), " must have Send: ", $send, ", Sync: ", $sync),
        );
    )+};
}

type OnlySend = Cell<u8>;
type OnlySync = MutexGuard<'static, u8>;

assert_traits!(Send: true, Sync: false; OnlySend);
assert_traits!(Send: false, Sync: true; OnlySync);

assert_traits! {
    Send: false, Sync: false;
    Executor, Spawner, EnterGuard<'static>,
    Runq, Strip, StripFuture, NotUnderstood,
    Group, KillOnDrop, Join,
    LocalPool, LocalSpawner, Enter, Stepper,
    Scope<'static, 'static>, ScopedJoinHandle<'static, u8>,
    JoinHandle<Rc<u8>>, JoinHandle<OnlySync>,
    JoinSet<Rc<u8>>, JoinSet<OnlySync>,
    Tags<Rc<u8>>, Wait<Rc<u8>>,
}

assert_traits! {
    Send: true, Sync: true;
    Handle, AbortHandle, JoinError,
    JoinHandle<OnlySend>, JoinSet<OnlySend>,
    Tags<u8>, Wait<u8>,
}
