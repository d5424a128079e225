//! Races between tasks, none of which has a pending `.await` in its gap.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use dashmap::DashMap;
use tokio::sync::{Mutex, Notify, RwLock};
use tokio::task::{JoinSet, spawn_blocking};

/// Runs `count` tasks that share `state`, and gives it back.
async fn together<S, F>(count: usize, state: S, task: impl Fn(Arc<S>, usize) -> F) -> Arc<S>
where
    F: Future<Output = ()> + Send + 'static,
{
    let state = Arc::new(state);
    let tasks: JoinSet<()> = (0..count).map(|index| task(state.clone(), index)).collect();
    tasks.join_all().await;
    state
}

#[derive(Default)]
struct Latch {
    is_set: AtomicBool,
    notify: Notify,
}

impl Latch {
    fn set(&self) {
        self.is_set.store(true, SeqCst);
        self.notify.notify_waiters();
    }

    async fn wait(&self, is_fixed: bool) {
        let early = is_fixed.then(|| self.notify.notified());
        if !self.is_set.load(SeqCst) {
            early.unwrap_or_else(|| self.notify.notified()).await;
        }
    }
}

pub async fn flag_then_wait(is_fixed: bool) {
    together(2, Latch::default(), |latch, index| async move {
        match index {
            0 => latch.wait(is_fixed).await,
            _ => latch.set(),
        }
    })
    .await;
}

pub async fn flag_then_wait_for_job(is_fixed: bool) {
    let latch = Arc::new(Latch::default());
    let shared = latch.clone();
    let job = spawn_blocking(move || shared.set());
    latch.wait(is_fixed).await;
    job.await.unwrap();
}

fn take_only_seat(taken: &AtomicUsize, is_fixed: bool) {
    if is_fixed {
        _ = taken.compare_exchange(0, 1, SeqCst, SeqCst);
    } else if taken.load(SeqCst) < 1 {
        taken.fetch_add(1, SeqCst);
    }
}

pub async fn limit_then_count(is_fixed: bool) {
    let take = |taken: Arc<_>, _| async move { take_only_seat(&taken, is_fixed) };
    assert_eq!(together(2, AtomicUsize::new(0), take).await.load(SeqCst), 1);
}

pub async fn limit_then_count_in_job(is_fixed: bool) {
    let taken = Arc::new(AtomicUsize::new(0));
    let shared = taken.clone();
    let job = spawn_blocking(move || take_only_seat(&shared, is_fixed));
    take_only_seat(&taken, is_fixed);
    job.await.unwrap();
    assert_eq!(taken.load(SeqCst), 1);
}

pub async fn read_then_write(is_fixed: bool) {
    let names = together(2, RwLock::new(Vec::new()), |names, _| async move {
        if names.read().await.is_empty() {
            let mut names = names.write().await;
            if !is_fixed || names.is_empty() {
                names.push("first");
            }
        }
    });
    assert_eq!(names.await.read().await.len(), 1);
}

pub async fn two_locks(is_fixed: bool) {
    together(
        2,
        [Mutex::new(()), Mutex::new(())],
        |locks, index| async move {
            let first = if is_fixed { 0 } else { index };
            let _first = locks[first].lock().await;
            let _second = locks[1 - first].lock().await;
        },
    )
    .await;
}

pub async fn lock_twice(is_fixed: bool) {
    let balance = together(2, std::sync::Mutex::new(10), |balance, _| async move {
        if *balance.lock().unwrap() >= 10 {
            let mut balance = balance.lock().unwrap();
            if !is_fixed || *balance >= 10 {
                *balance -= 10;
            }
        }
    });
    assert_eq!(*balance.await.lock().unwrap(), 0);
}

pub async fn load_then_store(is_fixed: bool) {
    let count = together(3, AtomicUsize::new(0), |count, _| async move {
        match is_fixed {
            true => _ = count.fetch_add(1, SeqCst),
            false => count.store(count.load(SeqCst) + 1, SeqCst),
        }
    });
    assert_eq!(count.await.load(SeqCst), 3);
}

/// Once every worker is blocked on the map, none is left for the task that holds the guard.
pub async fn map_guard_across_await(is_fixed: bool) {
    together(8, DashMap::new(), |map, _| async move {
        let mut guard = Some(map.entry("hits").or_insert(0));
        guard.take_if(|_| is_fixed);
        tokio::task::yield_now().await;
    })
    .await;
}

pub async fn map_check_then_insert(is_fixed: bool) {
    let state = (DashMap::new(), AtomicUsize::new(0));
    let state = together(2, state, |state, _| async move {
        let (map, made) = &*state;
        if is_fixed {
            map.entry("key")
                .or_insert_with(|| made.fetch_add(1, SeqCst));
        } else if !map.contains_key("key") {
            map.insert("key", made.fetch_add(1, SeqCst));
        }
    });
    assert_eq!(state.await.1.load(SeqCst), 1);
}

/// Whoever drops the last `Arc` is to clean up.
pub async fn last_owner(is_fixed: bool) {
    let shared = Arc::new(());
    let is_last = move |own: Arc<()>| async move {
        match is_fixed {
            true => Arc::into_inner(own).is_some(),
            false => Arc::strong_count(&own) == 1,
        }
    };
    let tasks: JoinSet<bool> = [shared.clone(), shared].map(is_last).into_iter().collect();
    assert!(tasks.join_all().await.contains(&true));
}

pub async fn torn_pair(is_fixed: bool) {
    let pair = (AtomicBool::new(false), AtomicUsize::new(0));
    together(2, pair, |pair, index| async move {
        let (is_ready, value) = &*pair;
        if index == 1 {
            assert!(!is_ready.load(SeqCst) || value.load(SeqCst) == 7);
        } else if is_fixed {
            value.store(7, SeqCst);
            is_ready.store(true, SeqCst);
        } else {
            is_ready.store(true, SeqCst);
            value.store(7, SeqCst);
        }
    })
    .await;
}

/// A task may have started on another worker before it is aborted.
pub async fn abort_after_start(is_fixed: bool) {
    let in_use = Arc::new(AtomicBool::new(false));
    let shared = in_use.clone();
    let task = tokio::spawn(async move {
        shared.store(true, SeqCst);
        std::future::pending::<()>().await;
    });
    task.abort();
    assert!(task.await.unwrap_err().is_cancelled());
    if is_fixed {
        in_use.store(false, SeqCst);
    }
    assert!(!in_use.load(SeqCst));
}

pub async fn parent_notifies(is_fixed: bool) {
    let latch = Arc::new(Latch::default());
    let shared = latch.clone();
    let task = tokio::spawn(async move { shared.wait(is_fixed).await });
    latch.set();
    task.await.unwrap();
}
