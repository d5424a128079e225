//! Starting, joining and ending threads. The rules are in the crate's root.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use libc::{pthread_attr_t, pthread_t};

use crate::baton::{Baton, mark_held};
use crate::current::with_process;
use crate::process::ThreadNumber;
use crate::real::{real, simulate};
use crate::{accesses, server};

/// How often glibc goes through a thread's keys as it ends: `PTHREAD_DESTRUCTOR_ITERATIONS`.
const ROUNDS: usize = 4;

type Start = extern "C" fn(*mut c_void) -> *mut c_void;

struct Thread {
    baton: Baton,
    start: Start,
    /// The argument of `start`, and then its result.
    value: AtomicPtr<c_void>,
    has_ended: AtomicBool,
}

#[derive(Default)]
struct Table {
    /// A hash map would grow at a moment that depends on the addresses, and so move the program's heap.
    joinable: BTreeMap<pthread_t, (&'static Thread, ThreadNumber)>,
    /// Those that have been joined or detached, as far as the program knows.
    released: Vec<(pthread_t, &'static Thread)>,
}

/// Never held while another thread runs.
fn table() -> MutexGuard<'static, Table> {
    static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local!(static OWN: Cell<Option<&'static Thread>> = const { Cell::new(None) });

/// A thread keeps its baton until all its destructors have run (rule 2). glibc drops Rust's
/// thread-locals, and then goes through the keys in rounds. This key's destructor sets it again
/// each time, and gives up the baton in the last round.
static LAST_KEY: LazyLock<libc::pthread_key_t> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: `key` is writable, and `end` takes any value.
    let error = unsafe { libc::pthread_key_create(&mut key, Some(end)) };
    assert!(error == 0, "could not make a thread-local key");
    key
});

unsafe extern "C" {
    fn pthread_attr_getdetachstate(attributes: *const pthread_attr_t, state: *mut c_int) -> c_int;
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pthread_create(
    id: *mut pthread_t,
    attributes: *const pthread_attr_t,
    start: Start,
    argument: *mut c_void,
) -> c_int {
    // The first thread that libtest starts is the test's.
    server::serve_if_asked();
    // SAFETY: the caller's arguments are passed on (rule 3), or `run` with what it expects.
    let create =
        |start, argument| unsafe { real!(pthread_create(id, attributes, start, argument)) };
    let simulated = with_process(|process| {
        free_ended_threads();
        let thread: &Thread = Box::leak(Box::new(Thread {
            baton: Baton::default(),
            start,
            value: AtomicPtr::new(argument),
            has_ended: AtomicBool::new(false),
        }));
        let error = create(run as Start, ptr::from_ref(thread).cast_mut().cast());
        if error == 0 {
            let number = process.add_thread(&thread.baton);
            let mut state = libc::PTHREAD_CREATE_JOINABLE;
            // SAFETY: the caller's attributes are valid unless they are null, and `id` has been set.
            let id = unsafe {
                if !attributes.is_null() {
                    pthread_attr_getdetachstate(attributes, &mut state);
                }
                *id
            };
            if state == libc::PTHREAD_CREATE_JOINABLE {
                table().joinable.insert(id, (thread, number));
            }
            process.thread_has_started(number);
        }
        error
    });
    simulated.unwrap_or_else(|| create(start, argument))
}

extern "C" fn run(thread: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` passes a `Thread` that it has leaked.
    let thread: &'static Thread = unsafe { &*thread.cast() };
    thread.baton.wait();
    OWN.set(Some(thread));
    with_process(|process| process.enter_thread());
    accesses::begin_thread();
    count_round(1);
    let result = (thread.start)(thread.value.load(Relaxed));
    thread.value.store(result, Relaxed);
    result
}

fn count_round(round: usize) {
    // SAFETY: the key exists, and its value is never read as a pointer.
    unsafe { libc::pthread_setspecific(*LAST_KEY, ptr::without_provenance(round)) };
}

extern "C" fn end(round: *mut c_void) {
    if round.addr() < ROUNDS {
        return count_round(round.addr() + 1);
    }
    if let Some((thread, next)) = OWN.get().zip(with_process(|process| process.end_thread())) {
        thread.has_ended.store(true, Relaxed);
        next.give();
        // glibc would free this thread's memory now, at a moment that no token controls.
        thread.baton.park();
    }
}

/// Really ends the threads that nobody can join any more, so that their stacks are used again.
fn free_ended_threads() {
    let has_ended = |(_, thread): &mut (_, &Thread)| thread.has_ended.load(Relaxed);
    let ended = Vec::from_iter(table().released.extract_if(.., has_ended));
    for (id, thread) in ended {
        thread.baton.give();
        // SAFETY: the thread is joinable, and has not really been joined or detached.
        unsafe { real!(pthread_join(id, ptr::null_mut())) };
        mark_held(true);
    }
}

simulate! {
    fn pthread_join(id: pthread_t, result: *mut *mut c_void) -> c_int {
        let simulated = with_process(|process| {
            let (thread, number) = *table().joinable.get(&id)?;
            if OWN.get().is_some_and(|own| ptr::eq(own, thread)) {
                return Some(libc::EDEADLK);
            }
            process.join(number);
            if let Some(result) = result.as_mut() {
                *result = thread.value.load(Relaxed);
            }
            release(id)
        });
        simulated.flatten()
    }

    fn pthread_detach(id: pthread_t) -> c_int {
        with_process(|_| release(id)).flatten()
    }
}

fn release(id: pthread_t) -> Option<c_int> {
    let mut table = table();
    let (thread, _) = table.joinable.remove(&id)?;
    table.released.push((id, thread));
    Some(0)
}
