//! Jobs whose CPU time must grow no faster than their size.

#![cfg(unix)]

use std::future::pending;
use std::time::Duration;

use futures::FutureExt;
use runq_exec::net::UdpSocket;
use runq_exec::sim::{self, Sim};
use runq_exec::tag::Tags;
use runq_exec::{Executor, Group, scope, yield_now};
use rustix::time::{ClockId, clock_gettime};

/// The thread's own time, which other work on the machine barely changes.
fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap()
}

/// Compares one job with thirty that are each a thirtieth of its size.
#[track_caller]
fn assert_linear(size: usize, job: impl Fn(usize)) {
    let time = |size, times| {
        let start = cpu_time();
        (0..times).for_each(|_| job(size));
        (cpu_time() - start).as_secs_f64()
    };
    let mut ratios = Vec::new();
    let is_linear = (0..3).any(|_| {
        let ratio = time(size, 1) / time(size / 30, 30);
        ratios.push(ratio);
        ratio < 2.0
    });
    assert!(is_linear, "each item costs {ratios:.1?} times as much");
}

#[test]
fn emptying_a_group_that_many_have_joined() {
    assert_linear(30_000, |size| {
        let ex = Executor::fair();
        let group = Group::builder().build_in(&ex.root());
        let task = group.spawn(pending::<()>());
        for _ in 0..size {
            ex.spawn(group.join());
        }
        ex.run_until_stalled();
        task.abort();
        for _ in 0..size {
            group.spawn(async {});
            ex.run_until_stalled();
        }
    });
}

#[test]
fn signal_where_after_many_tags_have_gone() {
    assert_linear(30_000, |size| {
        let tags = Tags::new();
        let mut waits = Vec::from_iter((0..size).map(|tag| tags.wait(tag)));
        let last = waits.pop().unwrap();
        drop(waits);
        (0..size).for_each(|_| assert_eq!(tags.signal_where(|_| false), 0));
        assert!(last.now_or_never().is_none());
    });
}

#[test]
fn searching_a_scope_with_many_children() {
    assert_linear(60_000, |size| {
        let test = || scope(async |s| (0..size).for_each(|_| drop(s.spawn(yield_now()))));
        Sim::new().schedules(2).check(test).unwrap();
    });
}

#[test]
fn crashing_a_host_while_another_has_many_sockets() {
    assert_linear(18_000, |size| {
        let test = || async {
            let mut held = Vec::new();
            for _ in 0..size {
                held.push(UdpSocket::bind("127.0.0.1:0").await.unwrap());
            }
            let host = sim::host("server", pending);
            for _ in 0..size {
                host.restart();
                yield_now().await;
            }
        };
        Sim::new().schedules(1).check(test).unwrap();
    });
}

#[test]
fn groups_of_distinct_priorities() {
    assert_linear(150_000, |size| {
        let ex = Executor::fair();
        for priority in (0..size).rev() {
            let group = Group::builder().priority(priority as _);
            group.build_in(&ex.root()).spawn(async {});
        }
        ex.run();
    });
}

#[test]
fn small_searches_on_a_thread_that_once_had_many_tasks() {
    assert_linear(90_000, |size| {
        let ex = Executor::fair();
        let mut tasks = Vec::from_iter((0..size).map(|_| ex.spawn(pending::<()>())));
        // The last keeps the thread's table from shrinking.
        tasks.pop();
        ex.run_until_stalled();
        tasks.iter().for_each(|task| task.abort());
        ex.run_until_stalled();
        let search = Sim::new().schedules(size / 100);
        search.check(yield_now).unwrap();
    });
}
