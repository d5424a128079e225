//! Tests that end in each of the ways that the command tells apart. A module's name is the outcome,
//! or the kind of failure.

/// True in about one schedule of ten, so a failure needs the right token.
fn is_unlucky() -> bool {
    fastrand::u8(..10) == 0
}

mod panic {
    use std::collections::HashMap;
    use std::future::ready;
    use std::sync::atomic::AtomicU32;
    use std::sync::atomic::Ordering::SeqCst;
    use std::time::{Instant, SystemTime};

    use futures::{FutureExt, StreamExt};

    #[tokio::test]
    async fn tokio_select() {
        for _ in 0..2 {
            tokio::select! {
                () = ready(()) => return,
                () = ready(()) => {}
            }
        }
        panic!("the second branch won twice");
    }

    #[tokio::test]
    async fn futures_select() {
        let mut winners = Vec::new();
        for _ in 0..fastrand::u8(1..9) {
            futures::select! {
                () = ready(()).fuse() => winners.push(1),
                () = ready(()).fuse() => winners.push(2),
            }
        }
        assert!(winners.len() != 8, "{winners:?}");
    }

    #[test]
    fn hash_order() {
        assert_ne!(
            HashMap::<_, _>::from_iter((0..9).zip(0..)).keys().next(),
            Some(&4)
        );
    }

    /// This hasher's seed comes from addresses.
    #[tokio::test(flavor = "multi_thread")]
    async fn hash_order_by_address() {
        let tasks: tokio::task::JoinSet<u32> = (0..3).map(ready).collect();
        let order = tasks.join_all().await;
        let set = ahash::HashSet::from_iter(0..9);
        assert!(order == [0, 1, 2] || set.iter().next() != Some(&4));
    }

    #[test]
    fn order_of_a_set_of_addresses() {
        let set = std::sync::Mutex::new(std::collections::HashSet::new());
        let add = || {
            let address = std::ptr::from_mut(Box::leak(Box::new(0_u64))).addr();
            set.lock().unwrap().insert(address);
            address
        };
        let added = std::thread::scope(|scope| {
            [(); 4]
                .map(|()| scope.spawn(add))
                .map(|it| it.join().unwrap())
        });
        let order = Vec::from_iter(set.into_inner().unwrap());
        assert_ne!(order, [3, 1, 0, 2].map(|it| added[it]));
    }

    #[tokio::test]
    async fn stream_map() {
        let streams = (0..9).map(|key| (key, tokio_stream::once(())));
        let mut map = tokio_stream::StreamMap::from_iter(streams);
        assert_ne!(map.next().await, Some((4, ())));
    }

    #[test]
    fn three_generators() {
        assert!(rand::random::<bool>() || rand08::random::<bool>() || fastrand::bool());
    }

    #[test]
    fn a_random_device() {
        let (mut device, mut byte) = (std::fs::File::open("/dev/urandom").unwrap(), [0]);
        std::io::Read::read_exact(&mut device, &mut byte).unwrap();
        assert!(byte[0] > 20);
    }

    #[test]
    fn clocks() {
        let date = SystemTime::UNIX_EPOCH.elapsed().unwrap();
        println!("it is {:?}", Instant::now());
        assert!(!(date.as_secs() + u64::from(date.subsec_micros())).is_multiple_of(10));
    }

    /// Its message differs between any two schedules, so a replay that strays shows.
    #[tokio::test(flavor = "multi_thread")]
    async fn everything_at_once() {
        static TURNS: AtomicU32 = AtomicU32::new(0);
        async fn sample() -> String {
            let turn = TURNS.load(SeqCst);
            TURNS.store(turn + 1, SeqCst);
            let by_tokio = tokio::select! { it = ready(1) => it, it = ready(2) => it };
            let by_futures =
                futures::select! { it = ready(1).fuse() => it, it = ready(2).fuse() => it };
            let map = HashMap::<u8, u8>::from_iter((0..4).zip(0..));
            let streams = (0..9).map(|key| (key, tokio_stream::once(())));
            let first = tokio_stream::StreamMap::from_iter(streams).next().await;
            let numbers = [rand::random(), rand08::random(), fastrand::u32(..)];
            let times = (Instant::now(), SystemTime::now());
            format!(
                "{:?}",
                (turn, by_tokio, by_futures, map, first, numbers, times)
            )
        }
        let tasks: tokio::task::JoinSet<_> = (0..3).map(|_| sample()).collect();
        let samples = tasks.join_all().await;
        assert!(TURNS.load(SeqCst) == 3, "sampled {samples:?}");
    }

    #[runq_exec::test(spurious_polls)]
    async fn a_native_test_keeps_its_options() {
        let mut polls = 0;
        let mut sleep = std::pin::pin!(runq_exec::time::sleep(std::time::Duration::from_secs(1)));
        std::future::poll_fn(|cx| {
            polls += 1;
            sleep.as_mut().poll(cx)
        })
        .await;
        assert_eq!(polls, 2);
    }
}

mod error {
    #[tokio::test]
    async fn returned() -> Result<(), &'static str> {
        if super::is_unlucky() {
            Err("bad luck")
        } else {
            Ok(())
        }
    }

    #[test]
    #[should_panic]
    fn no_panic() {
        assert!(super::is_unlucky());
    }
}

mod crash {
    use std::hint::black_box;

    use super::is_unlucky;

    #[tokio::test(flavor = "multi_thread")]
    async fn abort() {
        let task = tokio::spawn(async { is_unlucky().then(|| std::process::abort()) });
        task.await.unwrap();
    }

    #[test]
    fn exit() {
        if is_unlucky() {
            std::process::exit(0);
        }
    }

    #[test]
    fn stack_overflow() {
        fn descend(depth: u64) -> u64 {
            if black_box(true) {
                descend(depth + 1) + 1
            } else {
                depth
            }
        }
        if is_unlucky() {
            descend(0);
        }
    }

    #[test]
    fn runaway_memory() {
        let is_unlucky = is_unlucky();
        while black_box(is_unlucky) {
            black_box(vec![1_u8; 1 << 20].leak());
        }
    }
}

mod stuck {
    #[tokio::test]
    async fn endless_poll() {
        let is_unlucky = super::is_unlucky();
        while std::hint::black_box(is_unlucky) {}
    }
}

mod deadlock {
    #[tokio::test]
    async fn a_guard_across_an_await() {
        static LOCK: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let task = tokio::spawn(async { drop(LOCK.lock()) });
        let _guard = LOCK.lock();
        task.await.unwrap();
    }
}

mod livelock {
    use std::time::Duration;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_lost_wake_beside_a_ticker() {
        tokio::spawn(async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        });
        static NOTIFY: tokio::sync::Notify = tokio::sync::Notify::const_new();
        let waiter = tokio::spawn(async { NOTIFY.notified().await });
        tokio::task::yield_now().await;
        NOTIFY.notify_waiters();
        waiter.await.unwrap();
    }
}

mod unsimulated {
    use std::thread;

    #[tokio::test]
    async fn a_child_process() {
        assert!(
            tokio::process::Command::new("true")
                .status()
                .await
                .unwrap()
                .success()
        );
    }

    #[test]
    fn a_netlink_socket() {
        // SAFETY: the call takes only numbers.
        assert!(unsafe { libc::socket(libc::AF_NETLINK, libc::SOCK_RAW, 0) } >= 0);
    }

    #[test]
    fn a_socket_in_proc() {
        let (socket, _) = std::os::unix::net::UnixStream::pair().unwrap();
        let link = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&socket));
        std::fs::read_link(link).unwrap();
    }

    /// As a logger's that is set up before `main`.
    #[test]
    fn a_socket_from_before_the_test() {
        use std::os::unix::net::UnixStream;
        static PAIR: std::sync::OnceLock<(UnixStream, UnixStream)> = std::sync::OnceLock::new();
        extern "C" fn open() {
            PAIR.get_or_init(|| UnixStream::pair().unwrap());
        }
        #[used]
        #[unsafe(link_section = ".init_array")]
        static CONSTRUCTOR: extern "C" fn() = open;
        assert_eq!(rustix::io::write(&PAIR.get().unwrap().0, &[7]), Ok(1));
    }

    #[tokio::test]
    async fn a_named_pipe() {
        let path = std::env::temp_dir().join(format!("fifo-{}", std::process::id()));
        rustix::fs::mkfifoat(rustix::fs::CWD, &path, rustix::fs::Mode::RWXU).unwrap();
        let receiver = tokio::net::unix::pipe::OpenOptions::new().open_receiver(&path);
        std::fs::remove_file(path).unwrap();
        receiver.unwrap();
    }

    #[test]
    fn a_shell() {
        // SAFETY: the command is a C string.
        assert_eq!(unsafe { libc::system(c"true".as_ptr()) }, 0);
    }

    /// Nothing tells the simulation that it differs from Linux here.
    #[test]
    fn a_difference_that_fails_every_schedule() {
        thread::spawn(|| assert!(!runq_exec::sim::is_active(), "it is simulated"))
            .join()
            .unwrap();
    }

    #[test]
    #[ignore = "it takes as long as the watchdog"]
    fn a_spin_on_plain_memory() {
        static mut IS_DONE: bool = false;
        // SAFETY: this stands for C's flag, which is volatile. A byte is read and written whole.
        unsafe {
            thread::spawn(|| (&raw mut IS_DONE).write_volatile(true));
            while !(&raw const IS_DONE).read_volatile() {}
        }
    }

    #[runq_exec::test(real)]
    async fn a_real_native_test() {
        assert!(!runq_exec::sim::is_active());
    }
}

mod passed {
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::SeqCst;
    use std::thread;
    use std::time::Duration;

    use tokio::time::timeout;

    #[tokio::test]
    async fn a_detached_task_panics() {
        let (sender, receiver) = tokio::sync::oneshot::channel::<()>();
        tokio::spawn(async move {
            let _sender = sender;
            panic!("nobody waits for this");
        });
        assert!(receiver.await.is_err());
    }

    /// The first schedule is short, so its steps give the others no margin.
    #[test]
    #[expect(clippy::missing_spin_loop, reason = "users write spins with no hint")]
    fn a_spin_outlasts_many_sleeps() {
        static IS_DONE: AtomicBool = AtomicBool::new(false);
        let spinner = thread::spawn(|| while !IS_DONE.load(SeqCst) {});
        if fastrand::u8(..100) == 0 {
            (0..3000).for_each(|_| thread::sleep(Duration::from_millis(1)));
        }
        IS_DONE.store(true, SeqCst);
        spinner.join().unwrap();
    }

    #[tokio::test]
    async fn a_timeout_ends_a_hang() {
        if super::is_unlucky() {
            let day = Duration::from_secs(24 * 60 * 60);
            assert!(timeout(day, std::future::pending::<()>()).await.is_err());
        }
    }

    /// A timer fires when its runtime looks, and the work is polled first then.
    #[tokio::test]
    async fn work_that_blocks_outlasts_its_timeout() {
        let work = async {
            thread::sleep(Duration::from_secs(2));
            tokio::task::yield_now().await;
        };
        timeout(Duration::from_secs(1), work).await.unwrap();
    }

    #[tokio::test]
    async fn a_write_arrives_before_an_overdue_timeout() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let connect = tokio::net::TcpStream::connect(listener.local_addr().unwrap());
        let (near, (far, _)) = tokio::try_join!(connect, listener.accept()).unwrap();
        near.writable().await.unwrap();
        tokio::spawn(async move {
            thread::sleep(Duration::from_secs(2));
            near.try_write(&[7]).unwrap();
            std::future::pending::<()>().await;
        });
        let arrival = timeout(Duration::from_secs(1), far.peek(&mut [0])).await;
        assert_eq!(arrival.unwrap().unwrap(), 1);
    }

    #[tokio::test(start_paused = true)]
    async fn bytes_are_never_late_on_a_paused_clock() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let connect = tokio::net::TcpStream::connect(listener.local_addr().unwrap());
        let (near, (far, _)) = tokio::try_join!(connect, listener.accept()).unwrap();
        near.writable().await.unwrap();
        near.try_write(&[7]).unwrap();
        let arrival = timeout(Duration::from_secs(1), far.peek(&mut [0])).await;
        assert_eq!(arrival.unwrap().unwrap(), 1);
    }

    /// It fails under `--multi-thread`.
    #[tokio::test]
    async fn tasks_keep_their_order() {
        let task = tokio::spawn(async {});
        tokio::task::yield_now().await;
        assert!(task.is_finished());
    }

    #[tokio::test]
    async fn its_own_closed_port_refuses() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        drop(listener);
        assert!(tokio::net::TcpStream::connect(address).await.is_err());
    }

    #[test]
    fn its_own_search() {
        let test = || async { assert_eq!(runq_exec::sim::choose(2), 0) };
        assert!(runq_exec::sim::Sim::new().check(test).is_err());
    }
}

/// The command's own tests give these a server, or a free port, in `SEARCHED_PORT`.
mod outside {
    use std::sync::atomic::AtomicU16;
    use std::sync::atomic::Ordering::SeqCst;

    use tokio::io::AsyncReadExt;

    fn port() -> u16 {
        std::env::var("SEARCHED_PORT").unwrap().parse().unwrap()
    }

    #[tokio::test]
    #[ignore = "it needs a port"]
    async fn connects_or_skips() {
        if let Ok(mut server) = tokio::net::TcpStream::connect(("127.0.0.1", port())).await {
            assert_eq!(server.read_u8().await.unwrap(), b'y', "a wrong answer");
        }
    }

    /// Each way to the server fails in a schedule, and the server would hear of one that did not.
    #[test]
    #[ignore = "it needs a port"]
    fn tries_every_way_out() {
        use rustix::net::{AddressFamily, SocketType, connect, socket};
        if runq_exec::sim::is_active() {
            let server = std::net::SocketAddr::from(([127, 0, 0, 1], port()));
            std::net::TcpStream::connect(server).unwrap_err();
            let past_libc = socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
            connect(past_libc, &server).unwrap_err();
        }
    }

    fn serve_beside_a_child() {
        static TAKEN: AtomicU16 = AtomicU16::new(0);
        let port = port() + TAKEN.fetch_add(1, SeqCst);
        let _listener = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
        std::process::Command::new("sleep")
            .arg("0.2")
            .status()
            .unwrap();
    }

    #[test]
    #[ignore = "it needs a port"]
    fn takes_a_port() {
        serve_beside_a_child();
    }

    #[test]
    #[ignore = "it needs a port"]
    fn takes_a_port_too() {
        serve_beside_a_child();
    }
}
