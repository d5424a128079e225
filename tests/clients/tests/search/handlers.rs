//! Races in an axum handler that reqwest calls twice at once. `racy` must be found, and `fixed` must
//! pass. `NOISE` sets how many other requests there are, which have no part in the race.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use futures_util::future::join_all;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, Notify, RwLock};

#[derive(Default)]
struct State {
    is_fixed: bool,
    /// It must end at 1.
    winners: AtomicUsize,
    requests: AtomicUsize,
    is_set: AtomicBool,
    notify: Notify,
    locks: [Mutex<()>; 2],
    is_taken: std::sync::Mutex<bool>,
    names: RwLock<Vec<usize>>,
}

impl State {
    fn win(&self) {
        self.winners.fetch_add(1, SeqCst);
    }

    async fn flag_then_wait(&self, caller: usize) {
        if caller == 1 {
            self.is_set.store(true, SeqCst);
            return self.notify.notify_waiters();
        }
        let early = self.is_fixed.then(|| self.notify.notified());
        if !self.is_set.load(SeqCst) {
            early.unwrap_or_else(|| self.notify.notified()).await;
        }
        self.win();
    }

    async fn limit_then_count(&self, _: usize) {
        if self.is_fixed {
            _ = self.winners.compare_exchange(0, 1, SeqCst, SeqCst);
        } else if self.winners.load(SeqCst) < 1 {
            self.win();
        }
    }

    async fn read_then_write(&self, caller: usize) {
        if self.names.read().await.is_empty() {
            let mut names = self.names.write().await;
            if !self.is_fixed || names.is_empty() {
                names.push(caller);
                self.win();
            }
        }
    }

    async fn two_locks(&self, caller: usize) {
        let first = if self.is_fixed { 0 } else { caller };
        let _first = self.locks[first].lock().await;
        let _second = self.locks[1 - first].lock().await;
        self.winners.store(1, SeqCst);
    }

    async fn lock_twice(&self, _: usize) {
        if !*self.is_taken.lock().unwrap() {
            let was_taken = std::mem::replace(&mut *self.is_taken.lock().unwrap(), true);
            if !self.is_fixed || !was_taken {
                self.win();
            }
        }
    }

    async fn load_then_store(&self, _: usize) {
        if self.is_fixed && !self.is_set.swap(true, SeqCst) {
            self.win();
        } else if !self.is_fixed && !self.is_set.load(SeqCst) {
            self.is_set.store(true, SeqCst);
            self.win();
        }
    }
}

async fn call_twice<F>(is_fixed: bool, handle: fn(Arc<State>, usize) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let state = Arc::new(State {
        is_fixed,
        ..State::default()
    });
    let shared = state.clone();
    let handler = async move |Path(caller): Path<usize>| {
        shared.requests.fetch_add(1, SeqCst);
        if caller < 2 {
            handle(shared, caller).await;
        }
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let app = Router::new().route("/{caller}", get(handler));
    tokio::spawn(axum::serve(listener, app).into_future());

    let noise = std::env::var("NOISE").map_or(0, |it| it.parse().unwrap());
    let client = crate::http_client().build().unwrap();
    let call = |caller| tokio::spawn(client.get(format!("http://{address}/{caller}")).send());
    for response in join_all((0..2 + noise).map(call)).await {
        assert!(response.unwrap().unwrap().status().is_success());
    }
    assert_eq!(state.winners.load(SeqCst), 1);
}

macro_rules! races {
    ($($name:ident),*) => {$(
        mod $name {
            #[tokio::test(flavor = "multi_thread")]
            async fn racy() {
                super::call_twice(false, |it, caller| async move { it.$name(caller).await }).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn fixed() {
                super::call_twice(true, |it, caller| async move { it.$name(caller).await }).await;
            }
        }
    )*};
}

races![
    flag_then_wait,
    limit_then_count,
    read_then_write,
    two_locks,
    lock_twice,
    load_then_store
];
