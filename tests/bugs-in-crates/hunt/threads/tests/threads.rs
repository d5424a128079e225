//! Values cross threads in boxes, so that a missing order shows as a data race on the heap.

use std::sync::Arc;
use std::thread::{scope, yield_now};

const COUNT: u32 = 4;

fn retry<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        match attempt() {
            Some(it) => return it,
            None => yield_now(),
        }
    }
}

/// Each sender's values must arrive once, and in order.
fn deliver(
    senders: impl IntoIterator<Item = impl FnMut(Box<u32>) -> bool + Send>,
    mut receive: impl FnMut() -> Option<Box<u32>>,
) {
    scope(|scope| {
        let mut next = Vec::new();
        for (first, mut send) in (0..).step_by(COUNT as usize).zip(senders) {
            next.push(first);
            scope.spawn(move || {
                for value in first..first + COUNT {
                    retry(|| send(Box::new(value)).then_some(()));
                }
            });
        }
        for _ in 0..next.len() as u32 * COUNT {
            let value = *retry(&mut receive);
            let expected = &mut next[(value / COUNT) as usize];
            assert_eq!(value, *expected);
            *expected += 1;
        }
    });
}

/// A reader must see whole values, and never an older one after a newer.
fn publish(mut write: impl FnMut(Box<[u32; 2]>) + Send, mut read: impl FnMut() -> [u32; 2]) {
    scope(|scope| {
        scope.spawn(move || (1..=COUNT).for_each(|it| write(Box::new([it; 2]))));
        let mut last = 0;
        for _ in 0..COUNT {
            let [left, right] = read();
            assert!(
                left == right && left >= last,
                "{left}, {right} after {last}"
            );
            last = left;
        }
    });
}

/// Two threads add values, read them back, and look at each other's.
fn share(add_and_check: impl Fn(u32) + Sync) {
    scope(|scope| {
        scope.spawn(|| (0..COUNT).for_each(&add_and_check));
        (COUNT..2 * COUNT).for_each(&add_and_check);
    });
}

#[test]
fn boxcar() {
    // Its first bucket has 32 places, so the threads race to add the second.
    let list = boxcar::Vec::from_iter((0..26).map(Box::new));
    share(|value| {
        assert_eq!(*list[list.push(Box::new(value))], value);
        assert!(list.iter().all(|it| **it.1 < 26));
    });
    assert_eq!(list.count(), 26 + 2 * COUNT as usize);
}

#[test]
fn haphazard() {
    let pointer = haphazard::AtomicPtr::<[u32; 2]>::from(Box::new([0; 2]));
    let write = |value| {
        // SAFETY: the swap gave the old value to this thread alone, and readers use the global domain.
        unsafe { pointer.swap(value).unwrap().retire() };
        haphazard::Domain::global().eager_reclaim();
    };
    publish(write, || {
        *pointer
            .safe_load(&mut haphazard::HazardPointer::new())
            .unwrap()
    });
}

#[test]
fn kanal() {
    let (sender, receiver) = kanal::bounded(1);
    let senders = [sender.clone(), sender].map(|sender| move |it| sender.send(it).is_ok());
    deliver(senders, || Some(receiver.recv().unwrap()));
}

#[test]
fn left_right() {
    #[derive(Clone, Default)]
    struct Pair([u32; 2]);

    impl left_right::Absorb<Box<[u32; 2]>> for Pair {
        fn absorb_first(&mut self, value: &mut Box<[u32; 2]>, _: &Self) {
            self.0 = **value;
        }

        fn sync_with(&mut self, first: &Self) {
            self.0 = first.0;
        }
    }

    let (mut writer, reader) = left_right::new::<Pair, _>();
    publish(
        |it| _ = writer.append(it).publish(),
        || reader.enter().unwrap().0,
    );
}

#[test]
fn papaya() {
    let map = papaya::HashMap::with_capacity(1);
    share(|value| {
        let map = map.pin();
        map.insert(value, Box::new(value));
        assert_eq!(map.get(&value), Some(&Box::new(value)));
        assert!(map.iter().all(|(key, value)| *key == **value));
        assert!(value % 2 == 0 || map.remove(&value).is_some());
    });
    assert_eq!(map.len(), COUNT as usize);
}

#[test]
fn ringbuf() {
    use ringbuf::traits::{Consumer, Producer, Split};
    let (mut sender, mut receiver) = ringbuf::HeapRb::new(2).split();
    deliver([move |it| sender.try_push(it).is_ok()], move || {
        receiver.try_pop()
    });
}

#[test]
fn rtrb() {
    let (mut sender, mut receiver) = rtrb::RingBuffer::new(2);
    deliver([move |it| sender.push(it).is_ok()], move || {
        receiver.pop().ok()
    });
}

#[test]
fn scc() {
    let tree = scc::TreeIndex::new();
    (100..110).for_each(|it| tree.insert_sync(it, Arc::new(it)).unwrap());
    share(|value| {
        tree.insert_sync(value, Arc::new(value)).unwrap();
        assert_eq!(tree.peek_with(&value, |_, it| **it), Some(value));
        assert!(value % 2 == 0 || tree.remove_sync(&value));
    });
    assert_eq!(tree.len(), 10 + COUNT as usize);
}

#[test]
fn sharded_slab() {
    let slab = sharded_slab::Slab::new();
    let (sender, keys) = std::sync::mpsc::sync_channel(1);
    let send = |value| sender.send(slab.insert(value).unwrap()).is_ok();
    deliver([&send, &send], || {
        Some(slab.take(keys.recv().unwrap()).unwrap())
    });
}

#[test]
fn thingbuf() {
    let (sender, receiver) = thingbuf::mpsc::blocking::channel(2);
    let senders = [sender.clone(), sender].map(|sender| move |it| sender.send(it).is_ok());
    deliver(senders, || Some(receiver.recv().unwrap()));
}

#[test]
fn triple_buffer() {
    let (mut writer, mut reader) = triple_buffer::triple_buffer(&Box::new([0; 2]));
    publish(|it| writer.write(it), || **reader.read());
}
