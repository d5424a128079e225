//! What a dump says that a blocked task waits on.

use std::future::pending;
use std::time::Duration;

use runq_exec::diagnostics::WaitingOn;
use runq_exec::tag::Tags;
use runq_exec::time::{ManualClock, timeout};
use runq_exec::{Executor, JoinHandle};

fn waits_of<T>(task: &JoinHandle<T>, executor: &Executor) -> Vec<WaitingOn> {
    executor.dump().task(task.id()).unwrap().waiting_on.clone()
}

#[test]
fn a_join_with_a_timeout_shows_the_task_and_the_time_left() {
    let clock = ManualClock::new();
    let executor = Executor::builder().clock(clock.clone()).build();
    let child = executor.spawn(pending::<()>());
    let id = child.id();
    let parent = executor.spawn(async { timeout(Duration::from_secs(5), child).await });
    executor.run_until_stalled();
    clock.advance(Duration::from_secs(2));

    let line = executor.dump().task(parent.id()).unwrap().to_string();
    let ending = format!(": blocked on task {id} and a timer (3.0s left)");
    assert!(line.ends_with(&ending), "{line}");
}

#[test]
fn a_tag_wait_shows_its_place_until_it_is_signalled() {
    let (executor, tags) = (Executor::fair(), Tags::new());
    let (wait, line) = (tags.wait("go"), line!());
    let task = executor.spawn(async {
        wait.await;
        pending::<()>().await
    });
    executor.run_until_stalled();
    let [WaitingOn::Tag { location, .. }] = waits_of(&task, &executor)[..] else {
        panic!("{}", executor.dump())
    };
    assert_eq!((location.file(), location.line()), (file!(), line));

    tags.signal(&"go");
    assert_eq!(waits_of(&task, &executor), []);
    executor.run_until_stalled();
    assert_eq!(waits_of(&task, &executor), []);
}

#[cfg(unix)]
#[test]
fn sockets_show_their_descriptor_and_direction() {
    use futures::{AsyncReadExt, AsyncWriteExt};
    use std::os::fd::AsRawFd;

    let executor = Executor::fair();
    let (mut quiet, _silent_peer) = runq_exec::net::UnixStream::pair().unwrap();
    let (mut full, _deaf_peer) = runq_exec::net::UnixStream::pair().unwrap();
    let numbers = (quiet.as_raw_fd(), full.as_raw_fd());
    let reader = executor.spawn(async move { quiet.read_exact(&mut [0]).await });
    let writer = executor.spawn(async move { full.write_all(&vec![0; 1 << 24]).await });
    executor.run_until_stalled();

    let reading = waits_of(&reader, &executor);
    assert!(
        matches!(reading[..], [WaitingOn::Readable { descriptor, .. }] if descriptor == numbers.0)
    );
    let writing = waits_of(&writer, &executor);
    assert!(
        matches!(writing[..], [WaitingOn::Writable { descriptor, .. }] if descriptor == numbers.1)
    );
}

#[cfg(unix)]
#[test]
fn simulated_sockets_show_their_direction() {
    use futures::AsyncWriteExt;
    use runq_exec::net::{TcpListener, TcpStream};
    use runq_exec::{dump, sim::Sim, spawn, time::sleep};

    let test = || async {
        let listener = TcpListener::bind("127.0.0.1:80").await.unwrap();
        let mut full = TcpStream::connect("127.0.0.1:80").await.unwrap();
        let _deaf_peer = listener.accept().await.unwrap();
        let reader = spawn(async move { listener.accept().await.map(drop) });
        let writer = spawn(async move { full.write_all(&vec![0; 1 << 20]).await });
        sleep(Duration::from_secs(60)).await;

        for (task, verb) in [(reader, "reading"), (writer, "writing")] {
            let line = dump().task(task.id()).unwrap().to_string();
            let ending = format!("blocked on {verb} a simulated socket");
            assert!(line.ends_with(&ending), "{line}");
            task.abort();
        }
    };
    Sim::new().schedules(1).check(test).unwrap();
}

#[test]
fn a_join_set_shows_how_many_tasks_are_left() {
    let executor = Executor::fair();
    let parent = executor.spawn(async {
        let mut set: runq_exec::task::JoinSet<()> = [pending(), pending()].into_iter().collect();
        set.spawn(async {});
        set.join_all().await
    });
    executor.run_until_stalled();

    let line = executor.dump().task(parent.id()).unwrap().to_string();
    assert!(line.ends_with("blocked on a JoinSet of 2 tasks"), "{line}");
}

#[test]
fn a_groups_join_shows_its_place() {
    let executor = Executor::fair();
    let group = runq_exec::Group::builder().build_in(&executor.root());
    group.spawn(pending::<()>());
    let (joiner, line) = (executor.spawn(group.join()), line!());
    executor.run_until_stalled();

    let [WaitingOn::Group { location, .. }] = waits_of(&joiner, &executor)[..] else {
        panic!("{}", executor.dump())
    };
    assert_eq!((location.file(), location.line()), (file!(), line));
}

#[test]
fn a_future_that_is_polled_twice_shows_once() {
    let executor = Executor::fair();
    let [mut first, second] = [(); 2].map(|()| executor.spawn(pending::<()>()));
    let expected = [first.id(), second.id()].map(WaitingOn::Task);
    let parent = executor.spawn(async move {
        assert!(futures::poll!(&mut first).is_pending());
        futures::future::join(first, second).await
    });
    executor.run_until_stalled();
    assert_eq!(waits_of(&parent, &executor), expected);
}
