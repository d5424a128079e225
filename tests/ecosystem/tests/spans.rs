//! The feature `tracing`, under `tracing-subscriber`.
//!
//! These tests have a process to themselves: while there is just one subscriber, a first spawn on a
//! thread without it makes `tracing` cache the span as unwanted.

use std::future::pending;
use std::io;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use futures::task::{LocalSpawnExt, SpawnExt};
use runq_exec::net::{TcpListener, TcpStream};
use runq_exec::sim::{self, Sim};
use runq_exec::{Executor, Group, pool::LocalPool, spawn, task, yield_now};
use tracing::span::{Attributes, Id};
use tracing::subscriber::{DefaultGuard, set_default, with_default};
use tracing::{Subscriber, info};
use tracing_subscriber::filter::{LevelFilter, dynamic_filter_fn};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Layer, fmt, registry};

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    /// Records this thread's events until the guard is dropped.
    fn start() -> (Self, DefaultGuard) {
        let log = Self::default();
        let guard = set_default(registry().with(log.layer()));
        (log, guard)
    }

    fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + use<S> {
        let log = self.clone();
        let plain = fmt::layer().without_time().with_level(false);
        plain.with_target(false).with_writer(move || log.clone())
    }

    fn lines(&self) -> Vec<String> {
        let text = String::from_utf8(self.0.lock().unwrap().clone()).unwrap();
        text.lines().map(str::to_owned).collect()
    }
}

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Calls a function with the name of each thing that happens to a span.
struct Hook<F>(F);

impl<S: Subscriber, F: Fn(&'static str) + 'static> Layer<S> for Hook<F> {
    fn on_new_span(&self, _: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        self.0("new");
    }

    fn on_follows_from(&self, _: &Id, _: &Id, _: Context<'_, S>) {
        self.0("follows");
    }

    fn on_enter(&self, _: &Id, _: Context<'_, S>) {
        self.0("enter");
    }

    fn on_exit(&self, _: &Id, _: Context<'_, S>) {
        self.0("exit");
    }

    fn on_close(&self, _: Id, _: Context<'_, S>) {
        self.0("close");
    }
}

async fn log_own_id() {
    info!("{}", task::id());
}

#[test]
fn every_way_of_spawning_gives_a_span_with_the_tasks_id() {
    let (log, _guard) = Log::start();
    let executor = Executor::fair();
    executor.spawn(log_own_id());
    executor.spawner().spawn(log_own_id());
    executor.root().spawn(log_own_id());
    executor.handle().spawn(log_own_id());
    executor.spawn_local(log_own_id()).unwrap();
    let (handle, dispatch) = (
        executor.handle(),
        tracing::dispatcher::get_default(Clone::clone),
    );
    let remote =
        move || tracing::dispatcher::with_default(&dispatch, || handle.spawn(log_own_id()));
    std::thread::spawn(remote).join().unwrap();
    executor.block_on(async {
        spawn(log_own_id());
        task::Builder::new().spawn(log_own_id());
        let mut set = task::JoinSet::new();
        set.spawn(log_own_id());
        set.join_all().await;
    });
    executor.run();
    let mut pool = LocalPool::new();
    pool.spawner().spawn_local(log_own_id()).unwrap();
    pool.spawner().spawn(log_own_id()).unwrap();
    pool.run();

    assert_eq!(log.lines().len(), 11);
    for line in log.lines() {
        let id = line.rsplit(' ').next().unwrap();
        assert_eq!(line, format!("task{{id={id}}}: {id}"));
    }
}

#[test]
fn a_span_has_the_tasks_name_and_its_nearest_named_group() {
    let (log, _guard) = Log::start();
    let executor = Executor::fair();
    let bulk = Group::builder().name("bulk").build_in(&executor.root());
    let unnamed = Group::builder().build_in(&bulk);
    let named = task::Builder::new().name("two\nlines");
    let parent = named.spawn_in(&unnamed, async {
        info!("parent");
        spawn(async { info!("child") }).id()
    });
    let id = parent.id();
    executor.run();
    let child = executor.block_on(parent).unwrap();
    let expected = [
        format!(r#"task{{id={id} name="two\nlines" group="bulk"}}: parent"#),
        format!(r#"task{{id={child} group="bulk"}}: child"#),
    ];
    assert_eq!(log.lines(), expected);
}

#[test]
fn a_span_is_entered_for_each_poll_and_the_drop_and_closes_with_its_task() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let _guard = set_default(registry().with(Hook(move |what| record.lock().unwrap().push(what))));
    let take = || std::mem::take(&mut *seen.lock().unwrap()).join(" ");

    let executor = Executor::fair();
    let _kept_handle = executor.spawn(async {
        yield_now().await;
        spawn(pending::<()>());
    });
    assert_eq!(take(), "new");
    executor.step();
    assert_eq!(take(), "enter exit");
    executor.step();
    assert_eq!(take(), "enter new follows exit enter exit close");
}

#[test]
fn an_aborted_tasks_destructor_logs_in_its_span() {
    struct Noisy;
    impl Drop for Noisy {
        fn drop(&mut self) {
            info!("dropped");
        }
    }
    let (log, _guard) = Log::start();
    let executor = Executor::fair();
    let task = executor.spawn(async {
        let _noisy = Noisy;
        pending::<()>().await;
    });
    executor.run_until_stalled();
    task.abort();
    executor.run();
    info!("after");
    let dropped = format!("task{{id={}}}: dropped", task.id());
    assert_eq!(log.lines(), [dropped.as_str(), "after"]);
}

#[test]
fn a_filtered_span_is_left_out_and_its_task_runs() {
    let log = Log::default();
    let _guard = set_default(registry().with(log.layer()).with(LevelFilter::WARN));
    runq_exec::block_on(async { spawn(async { tracing::warn!("ran") }).await }).unwrap();
    assert_eq!(log.lines(), ["ran"]);
}

#[test]
fn a_subscriber_may_use_the_executor_in_every_callback() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let hook = Hook(move |what| {
        // Changes the thread's queues, and reads them.
        Group::builder().build().pause();
        assert!(runq_exec::dump().tasks().count() > 0);
        record.lock().unwrap().push(what);
    });
    let _guard = set_default(registry().with(hook));
    runq_exec::block_on(async {
        let group = Group::builder().name("doomed").build();
        let victim = group.spawn(async { spawn(pending::<()>()).await });
        spawn(yield_now()).await.unwrap();
        group.kill();
        assert!(victim.await.unwrap_err().is_cancelled());
        group.join().await;
    });
    let seen = seen.lock().unwrap();
    assert_eq!(seen.iter().filter(|&&what| what == "close").count(), 3);
}

#[test]
fn a_subscribers_panic_is_its_tasks_and_the_future_is_still_dropped() {
    let executor = Executor::fair();
    let token = Rc::new(());
    let held = token.clone();
    let faulty = registry().with(Hook(|what| assert_ne!(what, "enter")));
    let task = with_default(faulty, || executor.spawn(async move { drop(held) }));
    assert!(executor.block_on(task).unwrap_err().is_panic());
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn a_filter_keeps_only_the_final_replay_of_a_search() {
    let log = Log::default();
    let quiet = dynamic_filter_fn(|_, _| !sim::is_active() || sim::is_final_replay());
    let _guard = set_default(registry().with(log.layer().with_filter(quiet)));
    let search = Sim::new().seed(0).schedules(1000).check(|| async {
        let first = task::Builder::new()
            .name("first")
            .spawn(async { info!("ran") });
        spawn(async {}).await.unwrap();
        let in_order = first.is_finished();
        first.await.unwrap();
        assert!(in_order);
    });
    assert!(search.unwrap_err().schedules() > 1);
    let lines = log.lines();
    assert_eq!(lines.len(), 1, "{lines:?}");
    assert!(lines[0].ends_with(r#" name="first"}: ran"#), "{lines:?}");
}

#[test]
fn a_servers_broken_connection_is_an_event_that_names_the_peer() {
    let (log, _guard) = Log::start();
    let search = Sim::new().schedules(1).check(|| async {
        let listener = TcpListener::bind("127.0.0.1:80").await.unwrap();
        spawn(runq_exec::hyper::serve(listener, axum::Router::<()>::new()).into_future());
        let stream = TcpStream::connect("127.0.0.1:80").await.unwrap();
        stream.try_write(b"not http\r\n\r\n").unwrap();
        runq_exec::time::settle().await;
        let event = format!(
            "a connection failed peer={} error=",
            stream.local_addr().unwrap()
        );
        let lines = log.lines();
        assert!(lines.iter().any(|line| line.contains(&event)), "{lines:?}");
    });
    search.unwrap();
}
