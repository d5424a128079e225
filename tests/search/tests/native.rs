//! runq-exec's own API inside tokio's runtimes. Each test passes both for real and in a search.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::thread::{self, ThreadId};
use std::time::Duration;

use futures::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::{Builder, Runtime};
use tokio::task::LocalSet;

/// Panics if it is dropped on another thread than its own.
struct Homebound(ThreadId, Rc<()>);

impl Homebound {
    fn new() -> Self {
        Self(thread::current().id(), Rc::new(()))
    }

    async fn yield_for_ever(self) {
        loop {
            assert_eq!(
                (self.0, Rc::strong_count(&self.1)),
                (thread::current().id(), 1)
            );
            tokio::task::yield_now().await;
        }
    }
}

impl Drop for Homebound {
    fn drop(&mut self) {
        if self.0 != thread::current().id() {
            // The task's cell would catch a panic.
            std::process::abort();
        }
    }
}

/// The message of the panic of `call`, in a task.
async fn panic_of(call: fn()) -> String {
    let task = tokio::spawn(async move { catch_unwind(call).unwrap_err() });
    *task.await.unwrap().downcast().unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_worker_refuses_what_must_stay_on_its_thread() {
    for call in [
        || drop(runq_exec::spawn(async {})),
        || drop(runq_exec::Handle::current()),
        || drop(runq_exec::task::JoinSet::new().spawn(async {})),
    ] {
        let message = panic_of(call).await;
        assert!(message.contains("`LocalSet`"), "{message}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_main_future_and_a_local_set_take_native_tasks() {
    let spawn = || async {
        let homebound = Homebound::new();
        let task = runq_exec::spawn(async move { (runq_exec::yield_now().await, homebound) });
        task.await.unwrap();
    };
    spawn().await;
    let set = LocalSet::new();
    set.run_until(set.spawn_local(spawn())).await.unwrap();
}

#[test]
fn a_worker_serves_native_timers_sockets_and_jobs() {
    for enable in [Builder::enable_all, Builder::enable_time] {
        let mut builder = Builder::new_multi_thread();
        let runtime = enable(builder.worker_threads(2)).build().unwrap();
        let task = runtime.spawn(async {
            let (mut near, mut far) = runq_exec::net::UnixStream::pair().unwrap();
            tokio::spawn(async move {
                runq_exec::time::sleep(Duration::from_millis(1)).await;
                let byte = runq_exec::spawn_blocking(|| 7).await.unwrap();
                let job = runq_exec::task::Builder::new().spawn_blocking(move || byte);
                far.write_all(&[job.await.unwrap()]).await.unwrap();
            });
            let mut read = [0];
            near.read_exact(&mut read).await.unwrap();
            read
        });
        assert_eq!(runtime.block_on(task).unwrap(), [7]);
    }
}

fn current_thread() -> Runtime {
    Builder::new_current_thread().build().unwrap()
}

#[test]
fn a_runtime_with_a_native_task_runs_it_on_no_other_thread() {
    let runtime = current_thread();
    runtime.block_on(async { drop(runq_exec::spawn(Homebound::new().yield_for_ever())) });
    let moved = thread::spawn(move || {
        let run = AssertUnwindSafe(|| runtime.block_on(tokio::task::yield_now()));
        *catch_unwind(run).unwrap_err().downcast::<&str>().unwrap()
    });
    assert!(moved.join().unwrap().contains("not `Send`"));
}

#[test]
fn a_local_set_does_not_tie_its_runtime_to_a_thread() {
    let (runtime, set) = (current_thread(), LocalSet::new());
    let task = set.spawn_local(async { runq_exec::spawn(async {}).await });
    set.block_on(&runtime, task).unwrap().unwrap();
    let moved = thread::spawn(move || runtime.block_on(runtime.spawn(async { 7 })));
    assert_eq!(moved.join().unwrap().unwrap(), 7);
}

/// For real the spawn is refused, and in a search the move. So the future never changes threads.
#[test]
fn a_group_spawns_nothing_that_another_thread_then_runs() {
    let runtime = current_thread();
    let group = runtime.block_on(async { runq_exec::Group::current() });
    let spawn = AssertUnwindSafe(|| drop(group.spawn(Homebound::new().yield_for_ever())));
    let is_spawned = catch_unwind(spawn).is_ok();
    let moved = thread::spawn(move || {
        catch_unwind(AssertUnwindSafe(|| {
            runtime.block_on(tokio::task::yield_now())
        }))
        .is_ok()
    });
    assert_ne!(is_spawned, moved.join().unwrap());
}

#[test]
fn a_destructor_at_shutdown_spawns_no_native_task() {
    struct Spawns(std::sync::mpsc::Sender<bool>);
    impl Drop for Spawns {
        fn drop(&mut self) {
            let spawned = catch_unwind(|| drop(runq_exec::spawn(async {})));
            self.0.send(spawned.is_ok()).unwrap();
        }
    }
    let (runtime, (tell, told)) = (Runtime::new().unwrap(), std::sync::mpsc::channel());
    let spawns = Spawns(tell);
    runtime.spawn(async move { (std::future::pending::<()>().await, spawns) });
    drop(runtime);
    assert!(!told.recv().unwrap());
}

#[test]
fn a_pipe_takes_no_virtual_time() {
    runq_exec::block_on(async {
        let (mut reader, mut writer) = runq_exec::io::pipe().unwrap();
        let start = std::time::Instant::now();
        for _ in 0..300 {
            writer.write_all(b"x").await.unwrap();
            reader.read_exact(&mut [0]).await.unwrap();
        }
        // A call on a file takes 5 µs there.
        let is_searched = runq_exec::sim::is_active();
        assert!(!is_searched || start.elapsed() < Duration::from_micros(100));
    });
}
