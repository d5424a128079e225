//! The parts of `runq_exec::pool` that futures-executor's own tests leave out.

use futures::StreamExt;
use futures::task::{LocalSpawn, LocalSpawnExt, Spawn};
use runq_exec::pool::{BlockingStream, LocalPool, block_on, block_on_stream, enter};
use runq_exec_tests::{DropCounter, Gate, Log, catch_panic, with_deadline, yield_times};

#[test]
fn a_tasks_panic_unwinds_from_the_run_call_and_the_pool_goes_on() {
    with_deadline(|| {
        let (mut pool, log) = (LocalPool::default(), Log::new());
        pool.spawner()
            .spawn_local(async { panic!("boom") })
            .unwrap();
        pool.spawner().spawn_local(log.yielder("a", 2)).unwrap();
        assert_eq!(catch_panic(|| pool.run()).unwrap_err().message, "boom");
        pool.run();
        assert_eq!(log.take(), "a1 a2");
    });
}

#[test]
fn dropping_the_pool_drops_its_tasks_and_shuts_its_spawners() {
    let (mut pool, drops) = (LocalPool::new(), DropCounter::new());
    let spawner = pool.spawner();
    spawner
        .spawn_local(drops.track(std::future::pending()))
        .unwrap();
    pool.run_until_stalled();
    drop(pool);
    assert_eq!(drops.count(), 1);
    for refusal in [
        spawner.status(),
        spawner.status_local(),
        spawner.spawn_local(async {}),
    ] {
        assert!(refusal.unwrap_err().is_shutdown());
    }
}

#[test]
fn run_and_run_until_sleep_until_another_thread_wakes_them() {
    with_deadline(|| {
        let (mut pool, gates) = (LocalPool::new(), [Gate::new(), Gate::new()]);
        std::thread::scope(|scope| {
            scope.spawn(|| gates.iter().for_each(Gate::open_once_polled));
            pool.spawner().spawn_local(gates[0].wait()).unwrap();
            pool.run();
            assert_eq!(gates[0].polls(), 2);
            pool.run_until(gates[1].wait());
        });
    });
}

#[test]
fn run_until_polls_its_future_again_only_once_the_pool_has_stalled() {
    with_deadline(|| {
        let (mut pool, log, gate) = (LocalPool::new(), Log::new(), Gate::new());
        let (spawner, opener, child) = (pool.spawner(), gate.clone(), log.yielder("child", 1));
        let parent = async move {
            opener.open();
            spawner.spawn_local(child).unwrap();
        };
        pool.spawner().spawn_local(parent).unwrap();
        pool.run_until(log.after(gate.wait(), "main"));
        assert_eq!(log.take(), "child1 main");
    });
}

#[test]
fn run_until_returns_beside_a_task_that_yields_for_ever() {
    with_deadline(|| {
        let mut pool = LocalPool::new();
        pool.spawner().spawn_local(yield_times(usize::MAX)).unwrap();
        assert_eq!(
            pool.run_until(futures::FutureExt::map(yield_times(3), |()| 7)),
            7
        );
    });
}

#[test]
fn a_blocking_stream_iterates_and_gives_its_stream_back() {
    with_deadline(|| {
        let stream = futures::stream::iter(1..=4)
            .then(|n| futures::FutureExt::map(yield_times(n), move |()| n));
        let mut blocking: BlockingStream<_> = block_on_stream(stream);
        assert_eq!(Iterator::size_hint(&blocking), (4, Some(4)));
        assert_eq!(Iterator::next(&mut blocking), Some(1));
        assert_eq!(block_on(StreamExt::next(&mut *blocking)), Some(2));
        assert_eq!(block_on(blocking.into_inner().collect::<Vec<_>>()), [3, 4]);
    });
}

#[test]
fn enter_fails_while_entered_or_running_and_running_panics_while_entered() {
    with_deadline(|| {
        let guard = enter().unwrap();
        let error: Box<dyn std::error::Error> = enter().unwrap_err().into();
        assert!(!error.to_string().is_empty());
        assert!(catch_panic(|| block_on(async {})).is_err());
        assert!(catch_panic(|| LocalPool::new().try_run_one()).is_err());
        drop(guard);
        assert!(block_on(async { enter().is_err() }));
        assert!(enter().is_ok());
    });
}
