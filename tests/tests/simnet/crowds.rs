//! Many tasks that wait on one socket.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;

use futures::future::join_all;
use runq_exec::net::UdpSocket;
use runq_exec::time::{Instant, sleep};
use runq_exec::{Group, spawn, yield_now};

use crate::support::*;

async fn receive(socket: Rc<UdpSocket>) {
    socket.recv(&mut [0]).await.unwrap();
}

#[test]
fn a_datagram_costs_a_few_polls_however_many_tasks_wait() {
    const TASKS: usize = 3000;
    once(|| async {
        let (sender, receiver) = udp_pair().await;
        let (receiver, polls) = (Rc::new(receiver), Rc::new(Cell::new(0)));
        let tasks = Vec::from_iter((0..TASKS).map(|_| {
            let (mut call, polls) = (Box::pin(receive(receiver.clone())), polls.clone());
            spawn(poll_fn(move |cx| {
                polls.set(polls.get() + 1);
                call.as_mut().poll(cx)
            }))
        }));
        for _ in 0..TASKS {
            sleep(MS).await;
            sender.send(b"x").await.unwrap();
        }
        assert!(join_all(tasks).await.iter().all(Result::is_ok));
        assert!(polls.get() < 20 * TASKS, "{} polls", polls.get());
    });
}

#[test]
fn paused_tasks_hold_up_no_later_one() {
    passes(|| async {
        let (sender, receiver) = udp_pair().await;
        let (receiver, group) = (Rc::new(receiver), Group::builder().build());
        for _ in 0..100 {
            group.spawn(receive(receiver.clone()));
        }
        sleep(MS).await;
        group.pause();
        let last = spawn(receive(receiver));
        sleep(MS).await;
        let sent = Instant::now();
        sender.send(b"x").await.unwrap();
        last.await.unwrap();
        assert_eq!(Instant::now(), sent);
    });
}

#[test]
fn one_event_reaches_every_waiter_though_the_run_is_never_idle() {
    once(|| async {
        let (sender, receiver) = udp_pair().await;
        let receiver = Rc::new(receiver);
        let tasks = (0..100).map(|_| {
            let receiver = receiver.clone();
            spawn(async move { receiver.peek(&mut [0]).await.unwrap() })
        });
        let mut all = pin!(join_all(tasks));
        sleep(MS).await;
        sender.send(b"x").await.unwrap();
        while futures::poll!(&mut all).is_pending() {
            yield_now().await;
        }
    });
}
