//! The operations, each applied to both the library and the model.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;

use runq_exec::group::Join;
use runq_exec::{Budget, Executor, Group, JoinHandle, Runq, Strip, Turn, UnhandledPanic};

use crate::actor::{Actor, strip};
use crate::input::Input;
use crate::model::{ActorId, Kind, Life, Model, Policy, QueueId, Run, Shape};
use crate::wakers::{poll, spy, wake, waker};
use crate::world::{Fate, INPUT, Queue, WORLD, World, below, pick, with};
use crate::{tags, timers};

const MAX_QUEUES: usize = 24;
/// Polls and destructors inside each other.
const MAX_DEPTH: usize = 4;

pub fn play(input: Input) {
    INPUT.set(input);
    while INPUT.with_borrow(|input| !input.rest().is_empty()) {
        if with(|world| world.executor.is_none()) {
            new_executor();
        }
        operate(None);
        check_at_rest();
    }
    drop_executor();
    check_at_rest();
    let handles = with(|world| {
        for queue in &world.queues {
            world.model.close(queue.id);
        }
        (
            std::mem::take(&mut world.queues),
            std::mem::take(&mut world.joins),
        )
    });
    drop(handles);
    let world = WORLD.take();
    assert_eq!(
        world.drops,
        world.model.actors.len(),
        "an actor was never dropped"
    );
}

/// A poll's or a destructor's operations. `spawn` must add to `current`, if that is given.
fn operate_inside(current: Option<QueueId>) {
    if with(|world| world.depth < MAX_DEPTH) {
        with(|world| world.depth += 1);
        (0..below(8).saturating_sub(3)).for_each(|_| operate(current));
        with(|world| world.depth -= 1);
    }
}

fn operate(current: Option<QueueId>) {
    match below(32) {
        0..=2 => pick(|world| world.wakers.len()).into_iter().for_each(wake),
        3..=5 => tags::operate(),
        6..=8 => timers::operate(),
        9 | 10 => use_handle(),
        11..=13 => run_executor(),
        14 if below(4) == 0 => drop_executor(),
        14 => new_queue(None),
        15 => current
            .into_iter()
            .for_each(|home| spawn(home, runq_exec::spawn)),
        choice => use_queue(choice - 16, any_queue()),
    }
}

fn any_queue() -> Queue {
    let index = pick(|world| world.queues.len()).expect("roots are kept");
    with(|world| world.queues[index].clone())
}

fn use_queue(choice: usize, queue: Queue) {
    let Queue {
        id, runq, group, ..
    } = &queue;
    let id = *id;
    let is_root = with(|world| world.model.queues[id].superior.is_none());
    match (choice, group) {
        (0..=2, Some(group)) => spawn(id, |actor| group.spawn(actor)),
        (0..=4, _) => {
            let ((strip, shape), at_front) = (strip(id, 2, operate_inside), choice % 2 == 1);
            let refused = with(|world| world.model.insert(id, shape, at_front));
            drops(refused, || {
                if at_front {
                    runq.push(strip)
                } else {
                    runq.add(strip)
                }
            });
        }
        (5 | 6, Some(parent)) => new_group(id, parent),
        (7, _) => new_queue(Some(&queue)),
        (8, _) => drops(with(|world| world.model.kill(id)), || runq.kill()),
        (9, Some(group)) if with(|world| world.model.queues[id].policy == Policy::Void) => {
            drops(with(|world| world.model.kill(id)), || group.kill());
        }
        (9, Some(group)) => {
            let before = with(|world| {
                world.deferred.extend(world.model.kill(id));
                world.drops
            });
            group.kill();
            assert_eq!(
                with(|world| world.drops),
                before,
                "a group's kill ran a destructor"
            );
        }
        (9, None) if is_root => attach(&queue, &any_queue()),
        (10..=12, Some(group)) if !is_root => steer(id, group),
        (13, Some(group)) => join(id, group.join()),
        (14, _) if !is_root => with(|world| world.queues.retain(|other| other.id != id)),
        _ => step_by_hand(&queue),
    }
    assert_eq!(
        runq.len(),
        with(|world| world.model.len(id)),
        "the length of queue {id}"
    );
}

/// `call` must drop `victims`, even if their destructors panic.
fn drops(victims: Vec<ActorId>, call: impl FnOnce()) {
    _ = catch_unwind(AssertUnwindSafe(call));
    for victim in victims {
        assert_eq!(with(|world| world.model.actors[victim].life), Life::Dropped);
    }
}

fn new_executor() {
    let (is_exclusive, unwinds) = (below(2) == 1, below(2) == 1);
    let mut builder = Executor::builder().clock(with(|world| world.timers.clock.clone()));
    if is_exclusive {
        builder = builder.exclusive();
    }
    if unwinds {
        builder = builder.unhandled_panic(UnhandledPanic::Unwind);
    }
    let executor = builder.build();
    with(|world| {
        let id = world.model.new_queue(policy(is_exclusive));
        let (runq, group) = (executor.runq(), Some(executor.root()));
        world.queues.push(Queue {
            id,
            runq,
            group,
            is_hosted: true,
        });
        (world.root, world.unwinds, world.executor) = (id, unwinds, Some(Rc::new(executor)));
    });
}

fn drop_executor() {
    let is_free = |executor: &mut Rc<Executor>| Rc::strong_count(executor) == 1;
    if let Some(executor) = with(|world| world.executor.take_if(is_free)) {
        let victims = with(|world| world.model.close(world.root));
        drops(victims, || {
            let unwound = catch_unwind(AssertUnwindSafe(|| drop(executor))).is_err();
            assert!(!unwound, "dropping the executor unwound");
        });
        assert_eq!(
            with(|world| world.timers.next_deadline()),
            None,
            "a timer was left behind"
        );
    }
}

fn policy(is_exclusive: bool) -> Policy {
    if is_exclusive {
        Policy::Exclusive
    } else {
        Policy::Fair
    }
}

fn new_queue(superior: Option<&Queue>) {
    if with(|world| world.queues.len() >= MAX_QUEUES || world.model.queues.len() >= Runq::MAX_DEPTH)
    {
        return;
    }
    let (policy, runq) = match below(5) {
        0 | 1 => (Policy::Fair, Runq::fair()),
        2 | 3 => (Policy::Exclusive, Runq::exclusive()),
        _ => (Policy::Void, Runq::void()),
    };
    with(|world| {
        let id = world.model.new_queue(policy);
        if let Some(superior) = superior {
            world.model.attach(superior.id, id);
            Runq::subordinate(&superior.runq, runq.clone());
        }
        let is_hosted = superior.is_some_and(|superior| superior.is_hosted);
        world.queues.push(Queue {
            id,
            runq,
            group: None,
            is_hosted,
        });
    });
}

/// Hangs one bare tree, which may be running, below another.
fn attach(root: &Queue, superior: &Queue) {
    let is_allowed = |model: &Model| {
        !model.is_within(superior.id, root.id) && model.queues.len() < Runq::MAX_DEPTH
    };
    if !superior.is_hosted && with(|world| is_allowed(&world.model)) {
        with(|world| world.model.attach(superior.id, root.id));
        Runq::subordinate(&superior.runq, root.runq.clone());
    }
}

fn any_turn() -> Turn {
    match below(6) {
        0 => Turn::Length,
        5 => Turn::Polls(16),
        polls => Turn::Polls(polls),
    }
}

fn any_priority() -> i32 {
    [0, 0, 0, 1, -1, 2, -2][below(7)]
}

fn new_group(superior: QueueId, parent: &Group) {
    if with(|world| world.queues.len() >= MAX_QUEUES || world.model.queues.len() >= Runq::MAX_DEPTH)
    {
        return;
    }
    let (turn, priority, is_exclusive) = (any_turn(), any_priority(), below(3) == 1);
    let builder = Group::builder().turn(turn).priority(priority);
    let group = if is_exclusive {
        builder.exclusive()
    } else {
        builder
    }
    .build_in(parent);
    with(|World { model, queues, .. }| {
        let id = model.new_queue(match model.queues[superior].policy {
            Policy::Void => Policy::Void,
            _ => policy(is_exclusive),
        });
        model.queues[id].is_group = true;
        model.attach(superior, id);
        model.set_turn(id, turn);
        model.set_priority(id, priority);
        let (runq, group) = (group.runq(), Some(group));
        queues.push(Queue {
            id,
            runq,
            group,
            is_hosted: true,
        });
    });
}

fn steer(id: QueueId, group: &Group) {
    match below(5) {
        0 | 1 => {
            with(|world| world.model.set_paused(id, false));
            group.resume();
        }
        2 => {
            with(|world| world.model.set_paused(id, true));
            group.pause();
        }
        3 => {
            let turn = any_turn();
            with(|world| world.model.set_turn(id, turn));
            group.set_turn(turn);
        }
        _ => {
            let priority = any_priority();
            with(|world| world.model.set_priority(id, priority));
            group.set_priority(priority);
        }
    }
}

/// Polled only at rest, since whether a strip whose destructor is running still counts is open.
fn join(id: QueueId, mut join: Join) {
    if with(|world| world.depth > 0) {
        return;
    }
    let is_woken = Arc::new(AtomicBool::new(false));
    let flag = is_woken.clone();
    let waker = waker(move || flag.store(true, Relaxed));
    let is_ready = poll(&mut join, &waker).is_ready();
    assert_eq!(
        is_ready,
        with(|world| world.model.is_vacant(id)),
        "the join of group {id}"
    );
    if !is_ready {
        with(|world| world.joins.insert(id, (join, is_woken)));
    }
}

fn spawn(home: QueueId, spawn: impl FnOnce(Actor) -> JoinHandle<Option<Strip>>) {
    let actor = Actor::new(Kind::Task, home, operate_inside);
    let id = actor.id;
    let refused = with(|world| world.model.insert(home, Shape::Actor(id), false));
    drops(refused, || {
        let handle = spawn(actor);
        with(|world| world.handles.insert(id, handle));
    });
}

fn use_handle() {
    let Some(index) = pick(|world| world.handles.len()) else {
        return;
    };
    let (id, mut handle, is_over, fate) = with(|world| {
        let id = *world.handles.keys().nth(index).unwrap();
        let is_over = world.model.actors[id].life == Life::Dropped;
        (
            id,
            world.handles.remove(&id).unwrap(),
            is_over,
            world.fates[id],
        )
    });
    assert_eq!(
        handle.is_finished(),
        is_over,
        "whether task {id} has finished"
    );
    match below(3) {
        0 => {
            with(|world| world.model.abort(id));
            handle.abort();
        }
        1 => {
            let waker = spy(move || assert!(with(|world| world.awaited.remove(&id))));
            let seen = poll(&mut handle, &waker).map(|result| match result {
                Ok(_) => Fate::Finished,
                Err(error) if error.is_panic() => Fate::Panicked,
                Err(_) => Fate::Cancelled,
            });
            assert_eq!(
                seen,
                if is_over {
                    Poll::Ready(fate)
                } else {
                    Poll::Pending
                }
            );
            if is_over {
                return;
            }
            with(|world| world.awaited.insert(id));
        }
        _ => {
            with(|world| world.awaited.remove(&id));
            return;
        }
    }
    with(|world| world.handles.insert(id, handle));
}

/// Calls a run method. `None` if it unwinds, or if it would be a misuse here.
fn run<T>(top: QueueId, is_hosted: bool, call: impl FnOnce() -> T) -> Option<(T, Run)> {
    let (was_running, panics) = with(|world| (world.is_running, world.loose_panics));
    if is_hosted && was_running {
        return None;
    }
    with(|world| {
        world.is_running |= is_hosted;
        world.model.begin_run(top);
    });
    let result = catch_unwind(AssertUnwindSafe(call)).ok();
    with(|world| {
        world.is_running = was_running;
        let run = world.model.end_run();
        match result {
            Some(_) => assert!(!run.must_unwind, "a strip's panic was swallowed"),
            None => assert!(world.loose_panics > panics, "a task's panic escaped"),
        }
        Some((result?, run))
    })
}

fn step_by_hand(queue: &Queue) {
    if let Some((stepped, run)) = run(queue.id, queue.is_hosted, || queue.runq.step()) {
        assert_eq!(stepped, run.polls > 0);
        let is_empty = with(|world| world.model.len(queue.id) == 0);
        assert!(
            run.whole_steps == 1 || (run.whole_steps == 0 && is_empty),
            "not one step"
        );
    }
}

fn run_executor() {
    let (Some(executor), root) = with(|world| (world.executor.clone(), world.root)) else {
        return;
    };
    let limit = [usize::MAX, 1, 1, 2, 3, 7, 20, 100][below(8)];
    let call = || match limit {
        1 => Some(usize::from(executor.step())),
        usize::MAX => {
            executor.run_until_stalled();
            None
        }
        _ => Some(executor.tick(Budget::Polls(limit)).polls()),
    };
    let Some((reported, run)) = run(root, true, call) else {
        return;
    };
    assert!(run.polls <= limit && reported.is_none_or(|polls| polls == run.polls));
    with(|world| {
        let next = world.timers.next_deadline();
        assert_eq!(executor.next_deadline(), next);
        if run.polls < limit {
            assert_eq!(
                world.model.len(root),
                0,
                "the executor stalled with a strip ready"
            );
            assert!(
                next.is_none_or(|next| next > world.timers.clock.now()),
                "a timer is overdue"
            );
            if world.depth == 0 {
                world.deferred.clear();
            }
        }
    });
}

/// What must hold whenever no call into the library is under way.
fn check_at_rest() {
    with(|world| {
        if world.executor.is_none() {
            world.deferred.clear();
        }
        for (id, actor) in world.model.actors.iter().enumerate() {
            match actor.life {
                Life::Alive => {}
                Life::Dropped => assert!(!world.awaited.contains(&id), "{id} woke no handle"),
                _ => assert!(world.deferred.contains(&id), "{id} has not been dropped"),
            }
        }
        for queue in &world.queues {
            assert_eq!(
                queue.runq.len(),
                world.model.len(queue.id),
                "queue {}",
                queue.id
            );
        }
        for (&id, (_, is_woken)) in &world.joins {
            assert!(
                is_woken.load(Relaxed) || !world.model.is_vacant(id),
                "group {id} woke no join"
            );
        }
    });
}
