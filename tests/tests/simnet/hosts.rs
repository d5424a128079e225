//! Names, addresses, pauses, crashes and partitions that the test itself asks for.

use std::future::pending;
use std::io::ErrorKind::*;

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use runq_exec::net::{TcpListener, TcpStream, UdpSocket, lookup_host};
use runq_exec::sim::{self, Host};
use runq_exec::time::{Instant, sleep, timeout};
use runq_exec::{Group, Handle, spawn};
use runq_exec_tests::{Log, OnDrop, catch_panic};

use crate::support::*;

#[test]
fn names_resolve_as_people_type_them() {
    passes(|| async {
        let host = echo_host(" Db-1 ");
        assert_eq!((host.name(), &*host.ip().to_string()), ("Db-1", "10.0.0.2"));
        let mut found = lookup_host(" DB-1:7 ").await.unwrap();
        assert_eq!(found.next(), Some((host.ip(), 7).into()));
        let mut stream = TcpStream::connect("db-1:7").await.unwrap();
        assert_eq!(stream.local_addr().unwrap().ip(), Host::current().ip());
        ping(&mut stream).await.unwrap();
    });
}

#[test]
fn a_name_may_not_resolve_at_once_though_an_address_does() {
    found("lookup of \"localhost\" wait", || async {
        assert!(lookup_host("localhost:7").now_or_never().is_some());
    });
    always(|| async { assert!(lookup_host("127.0.0.1:7").now_or_never().is_some()) });
}

#[test]
fn a_bad_or_taken_name_is_refused() {
    for (name, cause) in [
        ("", "cannot be a host's name"),
        ("a:80", "cannot be a host's name"),
        ("10.0.0.9", "cannot be a host's name"),
        ("LocalHost", "already has a host"),
        ("test", "already has a host"),
    ] {
        let failure = sim().check(|| async { drop(sim::host(name, pending)) });
        assert_says(&failure.unwrap_err(), cause);
    }
    let outside = catch_panic(|| drop(sim::host("early", pending)));
    assert_says(&outside.unwrap_err().message, "simulation");
}

#[test]
fn each_host_has_its_own_ports_and_loopback() {
    passes(|| async {
        let (one, _two) = (echo_host("one"), echo_host("two"));
        let _private = TcpListener::bind("127.0.0.1:8").await.unwrap();
        sleep(MS).await;
        assert_eq!(
            kind(TcpStream::connect("localhost:7").await),
            ConnectionRefused
        );
        assert_eq!(kind(TcpListener::bind("one:9").await), AddrNotAvailable);
        let on_one = one.spawn(async {
            // A group inside a host is on that host.
            let inner = Group::builder().build().spawn(async { Host::current() });
            assert_eq!(inner.await.unwrap().name(), "one");
            assert_eq!(kind(TcpListener::bind("127.0.0.1:7").await), AddrInUse);
            assert_eq!(kind(TcpStream::connect("test:8").await), ConnectionRefused);
            for addr in ["localhost:7", "one:7", "two:7"] {
                ping(&mut TcpStream::connect(addr).await.unwrap())
                    .await
                    .unwrap();
            }
        });
        on_one.await.unwrap();
    });
}

#[test]
fn a_listener_on_every_address_takes_ipv4_too() {
    passes(|| async {
        let listener = TcpListener::bind("[::]:80").await.unwrap();
        assert_eq!(kind(TcpListener::bind("0.0.0.0:80").await), AddrInUse);
        sim::host("client", || async {
            drop(TcpStream::connect("test:80").await)
        });
        let (_, peer) = listener.accept().await.unwrap();
        assert_eq!(peer.ip().to_string(), "::ffff:10.0.0.2");
    });
}

#[test]
fn a_paused_host_takes_bytes_and_answers_when_resumed() {
    passes(|| async {
        let server = echo_host("server");
        sleep(MS).await;
        server.pause();
        let mut stream = TcpStream::connect("server:7").await.unwrap();
        stream.write_all(b"x").await.unwrap();
        assert!(timeout(SECOND, stream.read(&mut [0])).await.is_err());
        server.resume();
        assert_eq!(stream.read(&mut [0]).await.unwrap(), 1);
    });
}

#[test]
fn a_crash_resets_and_refuses_until_the_restart() {
    passes(|| async {
        let server = echo_host("server");
        let mut stream = TcpStream::connect("server:7").await.unwrap();
        ping(&mut stream).await.unwrap();
        let task = server.spawn(pending::<()>());
        server.pause();
        server.crash();
        assert!(!server.is_up() && task.await.unwrap_err().is_cancelled());
        assert_eq!(kind(stream.read(&mut [0]).await), ConnectionReset);
        assert_eq!(
            kind(TcpStream::connect("server:7").await),
            ConnectionRefused
        );
        // The second finds it up, and the first program not yet started.
        server.restart();
        server.restart();
        ping(&mut TcpStream::connect("server:7").await.unwrap())
            .await
            .unwrap();
    });
}

#[test]
fn a_host_can_restart_and_crash_itself() {
    passes(|| async {
        let (log, mut boots) = (Log::new(), 0);
        let disk = log.clone();
        let host = sim::host("phoenix", move || {
            boots += 1;
            let disk = disk.clone();
            async move {
                let _port = TcpListener::bind("0.0.0.0:80").await.unwrap();
                disk.push(boots);
                match boots {
                    1 | 2 => Host::current().restart(),
                    _ => Host::current().crash(),
                }
                sleep(MS).await;
                disk.push("survived");
            }
        });
        sleep(SECOND).await;
        assert_eq!((&*log.take(), host.is_up()), ("1 2 3", false));
    });
}

#[test]
fn nothing_that_a_dying_host_spawns_is_run() {
    passes(|| async {
        let log = Log::new();
        let (by_destructor, by_last_poll) = (log.clone(), log.clone());
        sim::host("host", pending).spawn(async move {
            let _farewell = OnDrop::new(move || {
                spawn(async move { by_destructor.push("destructor") });
            });
            Host::current().crash();
            spawn(async move { by_last_poll.push("last poll") });
            pending::<()>().await;
        });
        sleep(SECOND).await;
        assert_eq!(log.take(), "");
    });
}

#[test]
fn a_crash_that_the_search_chose_runs_no_farewell() {
    let crashes = std::cell::Cell::new(0);
    passes(|| async {
        sim::set_faults(sim::Faults::new().crashes(SECOND * 2));
        let host = sim::host("host", || async {
            let _farewell = OnDrop::new(|| {
                spawn(async { panic!("it ran after the crash") });
            });
            pending::<()>().await;
        });
        sleep(SECOND).await;
        crashes.set(crashes.get() + u32::from(!host.is_up()));
    });
    assert!(crashes.get() > 0);
}

#[test]
fn a_host_outlives_the_one_that_made_it() {
    passes(|| async {
        let parent = sim::host("parent", || async { drop(echo_host("child")) });
        sleep(MS).await;
        parent.crash();
        ping(&mut TcpStream::connect("child:7").await.unwrap())
            .await
            .unwrap();
    });
}

#[test]
fn a_panic_on_a_host_fails_the_run() {
    let failure = sim().check(|| async {
        sim::host("server", || async { panic!("out of cheese") });
        sleep(SECOND).await;
    });
    let failure = failure.unwrap_err();
    println!("{failure}");
    assert_says(&failure, "out of cheese");
    assert_says(&failure, "server");
}

#[test]
fn a_partition_holds_bytes_and_loses_datagrams() {
    passes(|| async {
        let (server, test) = (echo_host("server"), Host::current());
        let mailbox = UdpSocket::bind("0.0.0.0:53").await.unwrap();
        let send = |len| async move {
            let socket = UdpSocket::bind("0.0.0.0:0").await.unwrap();
            socket.send_to(&[0; 2][..len], "test:53").await.unwrap();
        };
        let mut stream = TcpStream::connect("server:7").await.unwrap();
        stream.write_all(b"on its way").await.unwrap();
        sim::partition(&test, &server);
        server.spawn(send(1));
        assert!(timeout(SECOND * 3600, stream.readable()).await.is_err());
        sim::repair(&server, &test);
        server.spawn(send(2));
        stream.close().await.unwrap();
        assert_eq!(rest(stream).await, b"on its way");
        assert_eq!(mailbox.recv(&mut [0; 2]).await.unwrap(), 2);
    });
}

#[test]
fn connecting_to_an_isolated_host_times_out() {
    passes(|| async {
        let (server, began) = (echo_host("server"), Instant::now());
        server.isolate();
        assert_eq!(kind(TcpStream::connect("server:7").await), TimedOut);
        assert_eq!(began.elapsed(), SECOND * 127);
        server.rejoin();
        ping(&mut TcpStream::connect("server:7").await.unwrap())
            .await
            .unwrap();
    });
}

#[test]
fn a_crash_behind_a_partition_is_heard_of_at_the_repair() {
    passes(|| async {
        let server = echo_host("server");
        let mut stream = TcpStream::connect("server:7").await.unwrap();
        server.isolate();
        server.restart();
        assert!(timeout(SECOND, stream.readable()).await.is_err());
        server.rejoin();
        assert_eq!(kind(stream.read(&mut [0]).await), ConnectionReset);
    });
}

#[test]
fn a_task_spawned_through_a_handle_stays_on_its_host_and_dies_with_it() {
    passes(|| async {
        let host = sim::host("one", pending);
        let inner = Group::builder().build_in(&host.group());
        let current = inner.spawn(async { Handle::current() }).await.unwrap();
        let whereabouts = || async { Host::current().name().to_owned() };
        assert_eq!(
            Handle::current().spawn(whereabouts()).await.unwrap(),
            "test"
        );

        for handle in [current, inner.handle(), host.group().handle()] {
            assert_eq!(handle.spawn(whereabouts()).await.unwrap(), "one");
            let victim = handle.spawn(pending::<()>());
            host.crash();
            assert!(victim.await.unwrap_err().is_cancelled());

            let while_down = handle.spawn(whereabouts());
            assert!(while_down.is_finished());
            assert!(while_down.await.unwrap_err().is_cancelled());
            host.restart();
            assert_eq!(handle.spawn(whereabouts()).await.unwrap(), "one");
        }
    });
}
