//! One queue: its order, `kill`, void queues, control messages and panics.

use runq_exec::{Reply, Runq, Strip, yield_now};
use runq_exec_tests::{DropCounter, Gate, Log, OnDrop, catch_panic};

use crate::support::{act, chain, doomed, drain, say, say_then, stuck, trace};

#[test]
fn add_goes_to_the_back_and_push_to_the_front() {
    for q in [Runq::fair(), Runq::exclusive()] {
        let log = Log::new();
        q.add(say(&log, "a"));
        q.push(say(&log, "b"));
        q.add(say(&log, "c"));
        q.push(say(&log, "d"));
        assert_eq!((drain(&q), log.take().as_str()), (4, "d b a c"));
        assert!(!q.step());
    }
}

#[test]
fn a_clone_is_the_same_queue() {
    let (q, log) = (Runq::fair(), Log::new());
    q.clone().add(say(&log, "a"));
    assert_eq!(trace(&q, &log, []), "a");
}

#[test]
fn len_counts_a_list_as_one_and_running_or_blocked_strips_as_none() {
    let (q, log) = (Runq::fair(), Log::new());
    let (same, seen) = (q.clone(), log.clone());
    q.add(stuck(&DropCounter::new()));
    q.add(act(move || seen.push(same.len())));
    q.add(Strip::list([say(&log, "a"), say(&log, "b")]));
    assert_eq!((q.len(), q.is_empty()), (3, false));
    assert_eq!(trace(&q, &log, []), "1 a b");
    assert_eq!((q.len(), q.is_empty()), (0, true));
}

#[test]
fn a_running_thunk_may_add_to_push_on_and_step_its_own_queue() {
    let (q, log) = (Runq::fair(), Log::new());
    let (same, inner) = (q.clone(), log.clone());
    let busy = Strip::new(move || {
        same.add(say(&inner, "added"));
        same.push(say(&inner, "pushed"));
        assert!(same.step());
        inner.push("stepped");
        Some(say(&inner, "returned"))
    });
    assert_eq!(
        trace(&q, &log, [busy, say(&log, "b")]),
        "pushed stepped b added returned"
    );
}

#[test]
fn a_future_that_wakes_itself_and_steps_its_own_queue_is_not_polled_inside_its_poll() {
    let (q, log) = (Runq::fair(), Log::new());
    let (same, inner, mut polls) = (q.clone(), log.clone(), 0);
    let future = std::future::poll_fn(move |cx| {
        polls += 1;
        cx.waker().wake_by_ref();
        inner.push(format_args!("drained={}", drain(&same)));
        if polls == 2 {
            ().into()
        } else {
            std::task::Poll::Pending
        }
    });
    assert_eq!(
        trace(&q, &log, [Strip::from_future(future), say(&log, "b")]),
        "b drained=1 drained=0"
    );
}

#[test]
fn a_returned_strip_goes_to_the_back_if_fair_and_the_front_if_exclusive() {
    let log = Log::new();
    let strips = || [chain(&log, "a1 a2 a3"), chain(&log, "b1 b2")];
    assert_eq!(trace(&Runq::fair(), &log, strips()), "a1 b1 a2 b2 a3");
    assert_eq!(trace(&Runq::exclusive(), &log, strips()), "a1 a2 a3 b1 b2");
}

#[test]
fn kill_drops_ready_and_blocked_strips_and_leaves_the_queue_usable() {
    let (q, log, drops) = (Runq::fair(), Log::new(), DropCounter::new());
    q.add(stuck(&drops));
    q.add(Strip::sequence([stuck(&drops), doomed(&drops)]));
    q.add(Strip::fair_subtask([stuck(&drops), stuck(&drops)]));
    drain(&q);
    q.add(Strip::list([doomed(&drops), doomed(&drops)]));
    assert_eq!(drops.count(), 0);
    q.kill();
    assert_eq!((drops.count(), q.len()), (7, 0));
    assert_eq!(trace(&q, &log, [chain(&log, "a b")]), "a b");
}

#[test]
fn kill_takes_every_strip_out_before_it_drops_any() {
    let (q, log, drops) = (Runq::fair(), Log::new(), DropCounter::new());
    let (same, inner) = (q.clone(), log.clone());
    let destructor = OnDrop::new(move || {
        inner.push(same.len());
        same.add(say(&inner, "added"));
    });
    q.add(doomed(&drops));
    q.add(act(move || drop(destructor)));
    q.add(doomed(&drops));
    q.kill();
    assert_eq!(
        (trace(&q, &log, []).as_str(), drops.count()),
        ("0 added", 2)
    );
}

#[test]
fn a_killed_futures_waker_does_nothing() {
    let (q, gate, next) = (Runq::fair(), Gate::new(), Gate::new());
    q.add(Strip::from_future(gate.wait()));
    drain(&q);
    q.kill();
    q.add(Strip::from_future(next.wait()));
    drain(&q);
    gate.open();
    assert_eq!((drain(&q), gate.polls(), next.polls()), (0, 1, 1));
}

#[test]
fn what_a_thunk_returns_after_killing_its_queue_is_put_back() {
    let (q, log, drops) = (Runq::fair(), Log::new(), DropCounter::new());
    let (same, next) = (q.clone(), say(&log, "returned"));
    let killer = Strip::new(move || {
        same.kill();
        Some(next)
    });
    assert_eq!(trace(&q, &log, [killer, doomed(&drops)]), "returned");
    assert_eq!(drops.count(), 1);
}

#[test]
fn a_future_that_kills_its_queue_is_dropped_when_its_poll_returns() {
    for yields in [false, true] {
        let (q, log) = (Runq::fair(), Log::new());
        let (same, inner) = (q.clone(), log.clone());
        q.add(Strip::from_future(async move {
            let _guard = OnDrop::new(|| inner.push("dropped"));
            same.kill();
            inner.push("alive");
            if yields {
                yield_now().await
            } else {
                std::future::pending().await
            }
            inner.push("polled-again");
        }));
        assert!(q.step());
        assert_eq!((log.take().as_str(), q.len()), ("alive dropped", 0));
    }
}

#[test]
fn kill_drops_the_other_strips_when_one_destructor_panics() {
    let (q, log, drops) = (Runq::fair(), Log::new(), DropCounter::new());
    let bomb = OnDrop::new(|| panic!("destructor"));
    q.add(stuck(&drops));
    drain(&q);
    q.add(act(move || drop(bomb)));
    q.add(doomed(&drops));
    _ = catch_panic(|| q.kill());
    assert_eq!(drops.count(), 2);
    assert_eq!(trace(&q, &log, [say(&log, "a")]), "a");
}

#[test]
fn dropping_the_last_clone_drops_ready_and_blocked_strips() {
    let (q, drops) = (Runq::fair(), DropCounter::new());
    q.add(stuck(&drops));
    drain(&q);
    q.add(doomed(&drops));
    drop(q.clone());
    assert_eq!(drops.count(), 0);
    drop(q);
    assert_eq!(drops.count(), 2);
}

#[test]
fn a_void_queue_drops_what_it_is_given() {
    let (q, drops) = (Runq::void(), DropCounter::new());
    q.add(doomed(&drops));
    q.push(stuck(&drops));
    assert!(q.control("add!", [doomed(&drops)]).is_ok());
    assert_eq!(
        (drops.count(), q.len(), q.is_empty(), q.step()),
        (3, 0, true, false)
    );
    assert_eq!(q.control("length", []).unwrap(), Reply::Length(0));
    assert_eq!(q.control("empty?", []).unwrap(), Reply::Empty(true));
}

#[test]
fn a_void_queue_ignores_an_unknown_message() {
    let drops = DropCounter::new();
    assert_eq!(
        Runq::void().control("dance!", [doomed(&drops)]).unwrap(),
        Reply::Done
    );
    assert_eq!(drops.count(), 1);
}

#[test]
fn control_adds_enqueues_and_pushes_each_strip_in_turn() {
    let (q, log) = (Runq::fair(), Log::new());
    for (message, names) in [
        ("add!", ["a", "b"]),
        ("enqueue!", ["c", "d"]),
        ("push!", ["e", "f"]),
    ] {
        assert_eq!(
            q.control(message, names.map(|name| say(&log, name)))
                .unwrap(),
            Reply::Done
        );
    }
    assert_eq!(trace(&q, &log, []), "f e a b c d");
}

#[test]
fn control_measures_and_kills() {
    let (q, drops) = (Runq::exclusive(), DropCounter::new());
    let send = |message| q.control(message, []).unwrap();
    q.add(doomed(&drops));
    q.add(doomed(&drops));
    assert_eq!(
        [send("length"), send("empty?")],
        [Reply::Length(2), Reply::Empty(false)]
    );
    assert_eq!((send("kill!"), drops.count()), (Reply::Done, 2));
    assert_eq!(
        [send("length"), send("empty?")],
        [Reply::Length(0), Reply::Empty(true)]
    );
}

#[test]
fn an_unknown_message_is_handed_back_with_its_strips() {
    let (q, log) = (Runq::fair(), Log::new());
    let refusal = q
        .control("dance!", [say(&log, "a"), say(&log, "b")])
        .unwrap_err();
    assert_eq!((refusal.message(), q.len()), ("dance!", 0));
    assert!(refusal.to_string().contains("dance!"), "{refusal}");
    let (message, strips) = refusal.into_parts();
    assert_eq!(
        (message.as_str(), trace(&q, &log, strips).as_str()),
        ("dance!", "a b")
    );
}

#[test]
fn a_panicking_strip_unwinds_out_of_step_and_loses_no_other_strip() {
    type Wrap = fn([Strip; 3]) -> Strip;
    let wraps: [(&str, Wrap); 4] = [
        ("list", Strip::list),
        ("sequence", Strip::sequence),
        ("subtask", Strip::fair_subtask),
        ("nested", |[a, b, c]| {
            Strip::sequence([a, Strip::fair_subtask([Strip::list([b, c])])])
        }),
    ];
    let bombs: [fn() -> Strip; 2] = [
        || act(|| panic!("boom")),
        || Strip::from_future(async { panic!("boom") }),
    ];
    for (name, wrap) in wraps {
        for bomb in bombs {
            let (q, log) = (Runq::exclusive(), Log::new());
            q.add(wrap([say(&log, "a"), bomb(), say(&log, "b")]));
            q.add(say_then(&log, "c", bomb()));
            q.add(say(&log, "d"));
            for before_the_panic in ["a", "b c"] {
                assert_eq!(
                    catch_panic(|| drain(&q)).unwrap_err().message,
                    "boom",
                    "{name}"
                );
                assert_eq!(log.take(), before_the_panic, "{name}");
            }
            assert_eq!(trace(&q, &log, []), "d", "{name}");
        }
    }
}
