//! Signalling a tag, against the maps of `Notify` that a tokio user would write for it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use runq_exec::tag::Tags;
use tokio::sync::Notify;

use super::tasks::join_all;
use crate::harness::{Meter, Window};
use crate::runtimes::{Runtime, Workload};

pub trait TagTable: 'static {
    fn new() -> Self;
    async fn wait(&self, tag: u64);
    fn signal(&self, tag: u64);
}

impl TagTable for Tags<u64> {
    fn new() -> Self {
        Tags::new()
    }

    async fn wait(&self, tag: u64) {
        Tags::wait(self, tag).await;
    }

    fn signal(&self, tag: u64) {
        Tags::signal(self, &tag);
    }
}

/// Like `Tags`, this works from any thread and forgets a tag once it is signalled.
pub struct SharedNotifyMap(Mutex<HashMap<u64, Arc<Notify>>>);

impl TagTable for SharedNotifyMap {
    fn new() -> Self {
        SharedNotifyMap(Mutex::default())
    }

    async fn wait(&self, tag: u64) {
        let notified = self
            .0
            .lock()
            .unwrap()
            .entry(tag)
            .or_default()
            .clone()
            .notified_owned();
        notified.await;
    }

    fn signal(&self, tag: u64) {
        let notify = self.0.lock().unwrap().remove(&tag);
        if let Some(notify) = notify {
            notify.notify_waiters();
        }
    }
}

/// The cheapest map: it serves one thread, and keeps every tag that was ever waited for.
pub struct LocalNotifyMap(RefCell<HashMap<u64, Rc<Notify>>>);

impl TagTable for LocalNotifyMap {
    fn new() -> Self {
        LocalNotifyMap(RefCell::default())
    }

    async fn wait(&self, tag: u64) {
        let notify = self.0.borrow_mut().entry(tag).or_default().clone();
        notify.notified().await;
    }

    fn signal(&self, tag: u64) {
        if let Some(notify) = self.0.borrow().get(&tag) {
            notify.notify_one();
        }
    }
}

/// Two tasks signal each other's tags in turn, while `others` tasks wait on a tag each.
pub struct TagSignal<T> {
    others: u64,
    table: PhantomData<T>,
}

impl<T> TagSignal<T> {
    pub fn new(others: usize) -> Self {
        TagSignal {
            others: others as u64,
            table: PhantomData,
        }
    }
}

impl<T> Clone for TagSignal<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for TagSignal<T> {}

impl<T: TagTable> Workload for TagSignal<T> {
    async fn run(self, runtime: impl Runtime, meter: Meter, ops: u64) -> f64 {
        let table = Rc::new(T::new());
        let window = Rc::new(Window::new(meter, 100, ops));
        let bystander = |tag| {
            let table = table.clone();
            runtime.spawn(async move { table.wait(tag).await })
        };
        let player = |own, other| {
            let (table, window) = (table.clone(), window.clone());
            runtime.spawn(async move {
                while !window.is_closed() {
                    table.signal(other);
                    table.wait(own).await;
                    window.count();
                }
                table.signal(other);
            })
        };

        // Tasks start in the order of spawning, so the bystanders are waiting when play begins.
        let bystanders = (0..self.others).map(bystander).collect();
        let (ping, pong) = (self.others, self.others + 1);
        join_all(vec![player(ping, pong), player(pong, ping)]).await;
        (0..self.others).for_each(|tag| table.signal(tag));
        join_all(bystanders).await;
        window.figure()
    }
}
