//! A search learns from records alone, so it is the same when plans and records travel as bytes.

use std::cell::RefCell;
use std::time::Duration;

use futures::{AsyncReadExt, AsyncWriteExt};
use runq_exec::net::{TcpListener, TcpStream};
use runq_exec::sim::{self, Sim};
use runq_exec::{block_on, spawn, time};
use runq_exec_tests::{Log, yield_times};

use crate::support::{assert_says, in_group, lost_update, named, sim};

/// The log of each run that `sim` makes, and its verdict. Both must be the same through bytes.
#[track_caller]
fn searched_both_ways(sim: Sim, test: impl AsyncFn(&Log)) -> (Vec<String>, String) {
    let search = |through_bytes: bool| {
        let (log, logs) = (Log::new(), RefCell::new(Vec::new()));
        let test = || {
            logs.borrow_mut().push(log.take());
            block_on(test(&log));
        };
        let verdict = match through_bytes {
            false => sim.check_sync(test),
            true => sim.check_through(
                |plan, run| {
                    let plan = postcard::to_stdvec(&plan).unwrap();
                    let record = run(postcard::from_bytes(&plan).unwrap());
                    postcard::from_bytes(&postcard::to_stdvec(&record).unwrap()).unwrap()
                },
                test,
            ),
        };
        let verdict = verdict.map_or_else(|it| it.to_string(), |it| it.to_string());
        (logs.into_inner(), verdict)
    };
    let direct = search(false);
    assert_eq!(search(true), direct);
    direct
}

async fn yielders(log: &Log) {
    in_group(|group| drop(["a", "b"].map(|name| group.spawn(log.yielder(name, 3))))).await;
    log.push(sim::choose(2));
}

#[test]
fn a_random_search_makes_the_same_runs() {
    let (logs, verdict) = searched_both_ways(sim().schedules(100), async |log| {
        yielders(log).await;
        log.push(sim::cancellable(yield_times(2)).await.is_some());
        log.push(sim::random_range(0..10));
    });
    assert_says(&verdict, &["100 schedules passed"]);
    assert!(std::collections::BTreeSet::from_iter(logs).len() > 50);
}

#[test]
fn an_exhaustive_search_makes_the_same_runs_and_ends() {
    let (logs, verdict) = searched_both_ways(sim().exhaustive(), yielders);
    assert_says(&verdict, &["there are no others"]);
    assert!(logs.len() >= 40, "{}", logs.len());
}

#[test]
fn a_failure_is_shrunk_and_reported_alike() {
    let (_, report) = searched_both_ways(sim(), async |log| {
        yielders(log).await;
        lost_update().await;
    });
    assert_says(
        &report,
        &["with 1 deviation", "shrunk from", "an update was lost"],
    );
}

#[test]
fn a_deadlock_keeps_its_places_and_notes() {
    let (_, report) = searched_both_ways(sim(), async |_| {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap())
            .await
            .unwrap();
        let (mut server, _) = listener.accept().await.unwrap();
        client.write_all(b"whole").await.unwrap();
        time::sleep(Duration::from_secs(1)).await;
        if server.read(&mut [0; 5]).await.unwrap() < 5 {
            sim::note("cut short");
            let waiter = named("waiter", spawn(std::future::pending::<()>()));
            waiter.await.unwrap().unwrap();
        }
    });
    assert_says(
        &report,
        &[
            "deadlock",
            "split what",
            "-- cut short",
            "waits records.rs:",
        ],
    );
}
