//! Tests that have little to search, or that could keep a search busy for long.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

mod once {
    #[test]
    fn empty() {
        println!("printed by a test that passes");
    }

    #[tokio::test]
    async fn a_lone_task_sleeps() {
        tokio::time::sleep(super::Duration::from_secs(1)).await;
    }
}

#[test]
fn a_hash_map() {
    assert_eq!(std::collections::HashSet::from([1, 2, 1]).len(), 2);
}

/// Its work is counted, so it outlasts a short limit on any machine.
#[test]
fn long_work() {
    thread::spawn(|| (0..30_000_000).for_each(|it| _ = std::hint::black_box(it)))
        .join()
        .unwrap();
}

/// Each yield is a step, and a schedule may take a million.
#[test]
fn too_many_steps() {
    (0..1_100_000).for_each(|_| thread::yield_now());
}

#[test]
fn endless_in_later_schedules() {
    let is_unlucky = fastrand::u8(..10) == 0;
    while std::hint::black_box(is_unlucky) {}
}

#[test]
fn endless_for_real() {
    std::process::Command::new("true").status().unwrap();
    loop {
        thread::park();
    }
}

mod spins {
    use std::sync::atomic::AtomicU32;

    use super::*;

    #[test]
    fn for_a_sleeper() {
        static IS_DONE: AtomicBool = AtomicBool::new(false);
        thread::spawn(|| {
            thread::sleep(Duration::from_secs(60));
            IS_DONE.store(true, SeqCst);
        });
        while !IS_DONE.load(SeqCst) {
            std::hint::spin_loop();
        }
    }

    #[test]
    fn for_a_file() {
        let path = std::env::temp_dir().join("awaited");
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_secs(1));
                std::fs::write(&path, "").unwrap();
            });
            while !path.exists() {}
        });
    }

    #[test]
    fn for_a_lock_on_a_folder() {
        let path = std::env::temp_dir().join("lock");
        std::fs::create_dir(&path).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| while std::fs::create_dir(&path).is_err() {});
            thread::sleep(Duration::from_secs(1));
            std::fs::remove_dir(&path).unwrap();
        });
    }

    /// This is work, which looks like a spin. A hurried clock would time it out.
    #[test]
    fn only_in_appearance() {
        let (sender, receiver) = std::sync::mpsc::channel();
        thread::spawn(move || {
            let count = AtomicU32::new(0);
            (0..3_000_000).for_each(|_| _ = count.fetch_add(1, SeqCst));
            sender.send(())
        });
        receiver.recv_timeout(Duration::from_millis(500)).unwrap();
    }

    /// Each turn of the loop is four operations, and holds the lock after three of them.
    #[test]
    fn through_a_lock() {
        static IS_LOCKED: AtomicBool = AtomicBool::new(false);
        static ARRIVED: AtomicU32 = AtomicU32::new(0);
        let add = |more| {
            while IS_LOCKED.swap(true, SeqCst) {}
            let count = ARRIVED.load(SeqCst) + more;
            ARRIVED.store(count, SeqCst);
            IS_LOCKED.store(false, SeqCst);
            count
        };
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    add(1);
                    while add(0) < 3 {}
                });
            }
        });
    }
}

mod ticks {
    use tokio::time::sleep;

    use super::*;

    fn tick(millis: u64) {
        tokio::spawn(async move {
            loop {
                sleep(Duration::from_millis(millis)).await;
            }
        });
    }

    #[tokio::test]
    async fn beside_a_hang() {
        tick(10);
        std::future::pending::<()>().await;
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn beside_a_lost_wake() {
        static NOTIFY: tokio::sync::Notify = tokio::sync::Notify::const_new();
        static IS_SET: AtomicBool = AtomicBool::new(false);
        tick(1);
        let waiter = tokio::spawn(async {
            if !IS_SET.load(SeqCst) {
                NOTIFY.notified().await;
            }
        });
        IS_SET.store(true, SeqCst);
        NOTIFY.notify_waiters();
        waiter.await.unwrap();
    }

    #[tokio::test]
    async fn beside_a_long_sleep() {
        tick(10);
        tokio::spawn(sleep(Duration::from_secs(1000)))
            .await
            .unwrap();
    }

    #[tokio::test]
    async fn in_a_long_loop() {
        for _ in 0..100_000 {
            sleep(Duration::from_millis(10)).await;
        }
    }
}
