//! Bugs in the use of locks.

use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;

use futures::channel::oneshot;
use runq_exec::select;
use tokio::sync::{Mutex, RwLock};

use super::Version::{self, Buggy, Fixed};
use super::{Spawner, work};

/// A deposit reads the balance, awaits, and writes it back. The fix keeps the lock throughout.
pub async fn lost_update<S: Spawner>(version: Version) {
    let balance = Rc::new(futures::lock::Mutex::new(0));
    let deposits = [1, 5, 9].map(|delay| {
        let balance = balance.clone();
        S::spawn(async move {
            work(delay).await;
            let mut guard = balance.lock().await;
            let read = *guard;
            if version == Buggy {
                drop(guard);
                work(1).await;
                guard = balance.lock().await;
            } else {
                work(1).await;
            }
            *guard = read + 10;
        })
    });
    for deposit in deposits {
        deposit.await;
    }
    assert_eq!(*balance.lock().await, 30, "a deposit was lost");
}

/// Two transfers each lock their source first. The fix locks the lower account first.
pub async fn opposite_locks<S: Spawner>(version: Version) {
    let accounts = Rc::new([Mutex::new(50), Mutex::new(50)]);
    let transfers = [(0, 1, 1), (1, 0, 6)].map(|(from, to, delay)| {
        let accounts = accounts.clone();
        S::spawn(async move {
            work(delay).await;
            let (first, second, amount) = match version {
                Fixed if to < from => (to, from, -10),
                _ => (from, to, 10),
            };
            let mut first = accounts[first].lock().await;
            work(1).await;
            *accounts[second].lock().await += amount;
            *first -= amount;
        })
    });
    for transfer in transfers {
        transfer.await;
    }
    assert_eq!(*accounts[0].lock().await, 50);
}

/// A reader whose cache is stale takes the read lock again, behind a writer that waits for its
/// first guard. The fix uses the guard that it has.
pub async fn second_read_lock<S: Spawner>(version: Version) {
    let shared = Rc::new((RwLock::new(1), Cell::new(false)));
    let (for_writer, for_reader) = (shared.clone(), shared.clone());
    let writer = S::spawn(async move {
        work(2).await;
        *for_writer.0.write().await += 1;
    });
    let reader = S::spawn(async move {
        let (settings, is_stale) = &*for_reader;
        work(4).await;
        let guard = settings.read().await;
        if is_stale.get() {
            work(1).await;
            let reloaded = match version {
                Buggy => *settings.read().await,
                Fixed => *guard,
            };
            assert_eq!(reloaded, *guard);
        }
    });
    let expiry = S::spawn(async move {
        work(6).await;
        shared.1.set(true);
    });
    writer.await;
    reader.await;
    expiry.await;
}

/// A `select!` leaves a borrowed future queued on a fair mutex, and the branch that won locks it.
/// The fix gives the future to the `select!`, which drops it.
pub async fn futurelock<S: Spawner>(version: Version) {
    let log = Rc::new(Mutex::new(0));
    let append = async |log: &Mutex<u32>| *log.lock().await += 1;
    let (tick, ticked) = oneshot::channel();
    let (for_appender, for_holder) = (log.clone(), log.clone());
    let appender = S::spawn(async move {
        let log = &*for_appender;
        work(1).await;
        match version {
            Buggy => {
                let mut entry = pin!(append(log));
                select! {
                    biased;
                    _ = ticked => append(log).await,
                    () = &mut entry => {}
                }
            }
            Fixed => select! {
                biased;
                _ = ticked => append(log).await,
                () = append(log) => {}
            },
        }
    });
    let holder = S::spawn(async move {
        work(3).await;
        let _guard = for_holder.lock().await;
        work(1).await;
    });
    let ticker = S::spawn(async move {
        work(8).await;
        let _appender_may_be_done = tick.send(());
    });
    appender.await;
    holder.await;
    ticker.await;
    assert_eq!(*log.lock().await, 1);
}
