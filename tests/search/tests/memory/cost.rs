//! What the benchmark times. `REPEATS` makes a run longer, and has it touch no more memory.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::AcqRel;
use std::sync::{Arc, Mutex};
use std::thread;

fn repeats() -> usize {
    std::env::var("REPEATS").map_or(1, |it| it.parse().unwrap())
}

fn on_two_threads(body: impl Fn() + Sync) {
    let body = || (0..repeats()).for_each(|_| body());
    thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(body)));
}

#[test]
fn channel() {
    let (sender, receiver) = crossbeam::channel::bounded(16);
    let count = 1000 * repeats();
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| (0..count).for_each(|_| sender.send(1).unwrap()));
        }
        assert_eq!(receiver.iter().take(2 * count).sum::<usize>(), 2 * count);
    });
}

#[test]
fn counter() {
    let count = AtomicUsize::new(0);
    on_two_threads(|| (0..10_000).for_each(|_| _ = count.fetch_add(1, AcqRel)));
    assert_eq!(count.into_inner(), 20_000 * repeats());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn tasks() {
    let (sender, mut receiver) = tokio::sync::mpsc::channel(16);
    let (sender, count) = (Arc::new(sender), 250 * repeats());
    for sender in [sender.clone(), sender] {
        tokio::spawn(async move {
            for _ in 0..count {
                sender.send(1).await.unwrap();
            }
        });
    }
    let mut sum = 0;
    while let Some(number) = receiver.recv().await {
        sum += number;
    }
    assert_eq!(sum, 2 * count);
}

#[test]
fn map() {
    let map = Mutex::new(HashMap::new());
    on_two_threads(|| {
        (0..1000).for_each(|key| _ = map.lock().unwrap().insert(key.to_string(), key));
    });
    assert_eq!(map.into_inner().unwrap().len(), 1000);
}

#[test]
fn sort() {
    on_two_threads(|| {
        let mut numbers = Vec::from_iter((0..10_000_u64).map(|it| it * 7919 % 10_000));
        numbers.sort_unstable();
        assert!(numbers.into_iter().eq(0..10_000));
    });
}

#[test]
fn copy() {
    on_two_threads(|| {
        let block = vec![1_u8; 1 << 20];
        assert!(block.clone() == block);
    });
}

/// Touches `MIB` mebibytes too, word by word.
#[test]
fn peak_memory() {
    for test in [channel, counter, map] {
        test();
    }
    let words = std::env::var("MIB").map_or(0, |it| it.parse::<u64>().unwrap() << 17);
    assert_eq!(Vec::from_iter(0..words).len() as u64, words);
    print!("{}", std::fs::read_to_string("/proc/self/status").unwrap());
}
