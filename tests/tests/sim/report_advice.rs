//! What a report says of the simulation's own limits.

use std::future::pending;
use std::sync::mpsc;
use std::time::Duration;

use runq_exec::net::{TcpStream, UdpSocket};
use runq_exec::sim::FailureKind;
use runq_exec::time::{advance, sleep};
use runq_exec::{select, spawn, spawn_blocking};
use runq_exec_tests::Gate;

use crate::support::{SECOND, assert_says, sim};

const SIMULATED: &str = "The network is simulated";
const LIMIT: [&str; 2] = ["may be a limit of the simulation", "test(real)"];

#[test]
fn any_failure_after_a_refusal_says_that_the_network_is_simulated() {
    let refused = sim().check(|| async {
        TcpStream::connect("127.0.0.1:5432").await.unwrap();
    });
    let unresolved = sim().check(|| async {
        assert!(TcpStream::connect("db.invalid:5432").await.is_err());
        pending::<()>().await;
    });
    let unreachable = sim().check(|| async {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        socket.connect("127.0.0.1:53").await.unwrap();
        socket.send(&[1]).await.unwrap();
        socket.recv(&mut [0]).await.unwrap();
    });
    for failure in [refused, unresolved, unreachable] {
        assert_says(&failure.unwrap_err(), &[SIMULATED, "test(real)"]);
    }
    let unrelated = sim().check(pending::<()>).unwrap_err();
    assert!(!unrelated.to_string().contains(SIMULATED), "{unrelated}");
}

#[test]
fn a_timer_that_cannot_fire_is_named_as_the_cause() {
    let endless = sim().check(|| async { sleep(Duration::MAX).await });
    let too_late = sim().check(|| async {
        advance(Duration::MAX).await;
        sleep(SECOND).await;
    });
    for (failure, why) in [
        (endless, "`sleep(Duration::MAX)`"),
        (too_late, "The clock has reached its end"),
    ] {
        let report = failure.unwrap_err().to_string();
        assert_says(&report, &["main waits for a timer that never fires", why]);
        assert!(!report.contains("no timer is set"), "{report}");
    }
}

#[test]
fn a_deadlocked_task_is_not_said_to_wait_for_a_timer_that_it_dropped() {
    let failure = sim().check(|| async {
        select! { biased; () = sleep(SECOND) => {}, () = async {} => {} }
        pending::<()>().await;
    });
    assert_says(&failure.unwrap_err(), &["no timer is set", "main waits\n"]);
}

#[test]
fn a_deadlock_with_deviations_may_be_a_wait_for_a_real_thread() {
    let failure = sim().exhaustive().check(|| async {
        let first = spawn(async {});
        let second = spawn(async move { first.is_finished() });
        if !second.await.unwrap() {
            Gate::new().wait().await;
        }
    });
    let failure = failure.unwrap_err();
    assert_eq!(failure.deviations(), 1);
    assert_says(&failure, &LIMIT);
}

#[test]
fn a_job_that_waits_for_another_may_have_met_a_limit() {
    let failure = sim().watchdog(Duration::from_millis(300)).check(|| async {
        let (sender, receiver) = mpsc::channel();
        let waiter = spawn_blocking(move || receiver.recv().is_ok());
        spawn_blocking(move || sender.send(()).is_ok());
        waiter.await.unwrap();
    });
    let failure = failure.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Stuck);
    assert_says(&failure, &LIMIT);
}
