//! What a runtime's own tasks see while it shuts down.

mod support;

use std::sync::{Arc, RwLock, mpsc};
use std::time::Duration;

use tokio::net::UnixStream;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::block_in_place;

use support::with_deadline;

fn writable_pair(runtime: &Runtime) -> (UnixStream, UnixStream) {
    runtime.block_on(async {
        let pair = UnixStream::pair().unwrap();
        pair.0.writable().await.unwrap();
        pair
    })
}

fn is_usable(socket: &UnixStream) -> bool {
    let mut cx = std::task::Context::from_waker(std::task::Waker::noop());
    socket.poll_read_ready(&mut cx).is_pending() && socket.try_write(&[7]).is_ok()
}

#[test]
fn a_poll_that_is_under_way_keeps_its_sockets() {
    let runtime = Builder::new_multi_thread().enable_all().build().unwrap();
    let (near, _far) = writable_pair(&runtime);
    let ((tell, told), (resume, resumed)) = (mpsc::channel(), mpsc::channel());
    runtime.spawn(async move {
        tell.send(true).unwrap();
        let () = resumed.recv().unwrap();
        tell.send(is_usable(&near)).unwrap();
    });
    told.recv().unwrap();
    runtime.shutdown_background();
    resume.send(()).unwrap();
    assert!(told.recv().unwrap());
}

#[test]
fn the_destructor_of_a_task_keeps_its_sockets() {
    struct Farewell(UnixStream, mpsc::Sender<bool>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.1.send(is_usable(&self.0)).unwrap();
        }
    }
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let runtime = builder.enable_all().build().unwrap();
        let ((near, _far), (tell, told)) = (writable_pair(&runtime), mpsc::channel());
        let farewell = Farewell(near, tell);
        runtime.spawn(async move {
            let _farewell = farewell;
            std::future::pending::<()>().await;
        });
        drop(runtime);
        assert!(told.recv().unwrap());
    }
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Checks that the destructor can write. The task's first poll lasts until the other workers stop.
fn check_blocking_destructor(workers: usize) {
    let ((start, started), (stop, stopped)) = (mpsc::channel(), mpsc::channel());
    let mut builder = Builder::new_multi_thread();
    // Unlike the start hook, this is called before the new thread exists.
    builder.thread_name_fn(move || {
        start.send(()).unwrap();
        "worker".into()
    });
    builder.on_thread_stop(move || _ = stop.send(()));
    builder.worker_threads(workers).enable_all();
    let runtime = builder.build().unwrap();
    let (near, _far) = runtime.block_on(async { UnixStream::pair().unwrap() });
    runtime.block_on(near.writable()).unwrap();
    let (tell, told) = mpsc::channel();
    runtime.spawn(async move {
        tell.send(true).unwrap();
        (started.try_iter().skip(1)).for_each(|()| stopped.recv().unwrap());
        let _farewell = OnDrop(move || {
            block_in_place(|| {
                // If that has started a thread which closes the driver, it is closed after this.
                started.try_iter().for_each(|()| stopped.recv().unwrap());
                let write = async { near.try_write(&[7]).is_ok() && near.writable().await.is_ok() };
                tell.send(Handle::current().block_on(write)).unwrap();
            });
        });
        std::future::pending::<()>().await;
    });
    told.recv().unwrap();
    drop(runtime);
    assert!(told.recv().unwrap());
}

#[test]
fn a_destructor_can_block_on_its_runtime() {
    with_deadline(|| check_blocking_destructor(1));
}

#[test]
fn so_can_that_of_a_task_whose_first_poll_outlasts_the_other_workers() {
    with_deadline(|| check_blocking_destructor(2));
}

#[test]
fn a_time_limit_holds_while_a_thread_is_in_its_stop_hook() {
    with_deadline(|| {
        let gate = Arc::new(RwLock::new(()));
        let (hook_gate, _closed) = (gate.clone(), gate.write().unwrap());
        let mut builder = Builder::new_multi_thread();
        builder.on_thread_stop(move || drop(hook_gate.read()));
        let runtime = builder.build().unwrap();
        runtime.block_on(runtime.spawn_blocking(|| ())).unwrap();
        runtime.shutdown_timeout(Duration::from_millis(100));
    });
}
