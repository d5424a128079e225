//! Random trees, steered at random from outside and from inside their tasks.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::iter;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Duration;

use futures::FutureExt;
use proptest::collection::vec;
use proptest::prelude::*;
use runq_exec::{Budget, Group, Turn};
use runq_exec_tests::{OnDrop, check_property, with_deadline};

use crate::support::{Rig, each_poll};

/// Each index is taken modulo the number of groups or tasks.
#[derive(Clone, Copy, Debug)]
enum Steer {
    Pause(usize),
    Resume(usize),
    Kill(usize),
    SetTurn(usize, Turn),
    SetPriority(usize, i32),
    Wake(usize),
}

/// For each poll of a task: what it does, and whether it then yields rather than blocks.
type Script = Vec<(Option<Steer>, bool)>;

#[derive(Clone, Debug)]
enum Action {
    Steer(Steer),
    Spawn(usize, Script),
    Tick(Budget),
    Stall,
}

/// A group's parent, turn and priority, and whether it is exclusive.
type Shape = (usize, Turn, i32, bool);

fn turn() -> impl Strategy<Value = Turn> {
    prop_oneof![
        (1..5_usize).prop_map(Turn::Polls),
        Just(Turn::Length),
        // Shorter than any poll, so that every turn leaves a debt.
        Just(Turn::Time(Duration::from_nanos(1))),
    ]
}

fn index() -> impl Strategy<Value = usize> {
    0..60_usize
}

fn steer() -> impl Strategy<Value = Steer> {
    prop_oneof![
        2 => index().prop_map(Steer::Pause),
        3 => index().prop_map(Steer::Resume),
        1 => index().prop_map(Steer::Kill),
        1 => (index(), turn()).prop_map(|(group, turn)| Steer::SetTurn(group, turn)),
        2 => (index(), -1..2).prop_map(|(group, to)| Steer::SetPriority(group, to)),
        5 => index().prop_map(Steer::Wake),
    ]
}

fn action() -> impl Strategy<Value = Action> {
    let script = vec((proptest::option::of(steer()), any::<bool>()), 0..6);
    prop_oneof![
        4 => steer().prop_map(Action::Steer),
        6 => (index(), script).prop_map(|(group, script)| Action::Spawn(group, script)),
        2 => (1..8_usize).prop_map(|polls| Action::Tick(Budget::Polls(polls))),
        1 => Just(Action::Tick(Budget::Round)),
        1 => Just(Action::Stall),
    ]
}

fn shapes() -> impl Strategy<Value = Vec<Shape>> {
    vec((index(), turn(), -1..2, any::<bool>()), 1..7)
}

#[derive(Default)]
struct Task {
    group: usize,
    ready: bool,
    /// Finished or killed.
    over: bool,
    drops: usize,
    waker: Option<Waker>,
}

/// The real groups, with the root first, beside what should be true of their tasks.
struct World {
    groups: Vec<Group>,
    parents: Vec<Option<usize>>,
    tasks: RefCell<Vec<Task>>,
    /// A round runs every ready task, whatever its priority.
    in_round: Cell<bool>,
}

impl World {
    fn new(root: &Group, shapes: &[Shape]) -> Rc<Self> {
        let (mut groups, mut parents) = (vec![root.clone()], vec![None]);
        for &(parent, turn, priority, exclusive) in shapes {
            let parent = parent % groups.len();
            let builder = Group::builder().turn(turn).priority(priority);
            let builder = if exclusive {
                builder.exclusive()
            } else {
                builder
            };
            groups.push(builder.build_in(&groups[parent]));
            parents.push(Some(parent));
        }
        Rc::new(Self {
            groups,
            parents,
            tasks: RefCell::default(),
            in_round: Cell::new(false),
        })
    }

    fn lineage(&self, group: usize) -> impl Iterator<Item = usize> {
        iter::successors(Some(group), |&group| self.parents[group])
    }

    fn may_run(&self, group: usize) -> bool {
        self.lineage(group)
            .all(|group| !self.groups[group].is_paused())
    }

    fn is_runnable(&self, task: &Task) -> bool {
        task.ready && !task.over && self.may_run(task.group)
    }

    /// The priority of a task of `group` where its path parts from that of a task of `rival`.
    fn priority_against(&self, group: usize, rival: usize) -> i32 {
        let apart = |&above: &usize| self.lineage(rival).all(|other| other != above);
        let branch = self.lineage(group).take_while(apart).last();
        branch.map_or(0, |branch| self.groups[branch].priority())
    }

    fn steer(&self, steer: Steer) {
        let below_root = |index: usize| &self.groups[1 + index % (self.groups.len() - 1)];
        let mut tasks = self.tasks.borrow_mut();
        match steer {
            Steer::Pause(group) => below_root(group).pause(),
            Steer::Resume(group) => below_root(group).resume(),
            Steer::SetTurn(group, turn) => below_root(group).set_turn(turn),
            Steer::SetPriority(group, to) => below_root(group).set_priority(to),
            Steer::Kill(group) => {
                let group = group % self.groups.len();
                // The tasks are borrowed, so a destructor that ran now would panic.
                self.groups[group].kill();
                for task in tasks.iter_mut() {
                    task.over |= self.lineage(task.group).any(|above| above == group);
                }
            }
            Steer::Wake(task) => {
                let task = task % tasks.len().max(1);
                if let Some(Task {
                    ready,
                    waker: Some(waker),
                    ..
                }) = tasks.get_mut(task)
                {
                    *ready = true;
                    waker.wake_by_ref();
                }
            }
        }
    }

    fn begin_poll(&self, id: usize, waker: &Waker) {
        let mut tasks = self.tasks.borrow_mut();
        let group = tasks[id].group;
        assert!(
            self.is_runnable(&tasks[id]),
            "task {id} is over, blocked or paused"
        );
        assert_eq!(Group::current(), self.groups[group]);
        let outranked = tasks.iter().any(|rival| {
            self.is_runnable(rival)
                && self.priority_against(rival.group, group)
                    > self.priority_against(group, rival.group)
        });
        assert!(
            !outranked || self.in_round.get(),
            "task {id} ran before a higher priority"
        );
        (tasks[id].ready, tasks[id].waker) = (false, Some(waker.clone()));
    }

    fn spawn(self: &Rc<Self>, group: usize, script: Script) {
        let (group, id) = (group % self.groups.len(), self.tasks.borrow().len());
        self.tasks.borrow_mut().push(Task {
            group,
            ready: true,
            ..Task::default()
        });
        let (world, mut script) = (self.clone(), script.into_iter());
        let counted = OnDrop::new(move || world.tasks.borrow_mut()[id].drops += 1);
        let world = self.clone();
        self.groups[group].spawn(poll_fn(move |cx| {
            let _owned = &counted;
            world.begin_poll(id, cx.waker());
            let Some((steer, yields)) = script.next() else {
                world.tasks.borrow_mut()[id].over = true;
                return Poll::Ready(());
            };
            for steer in steer.into_iter().chain(yields.then_some(Steer::Wake(id))) {
                world.steer(steer);
            }
            Poll::Pending
        }));
    }

    fn check_stalled(&self) {
        let tasks = self.tasks.borrow();
        for (id, task) in tasks.iter().enumerate() {
            assert!(!self.is_runnable(task), "task {id} is lost");
            assert_eq!(task.drops, usize::from(task.over), "drops of task {id}");
        }
        for (index, group) in self.groups.iter().enumerate() {
            let within = |task: &&Task| self.lineage(task.group).any(|above| above == index);
            let vacant = tasks.iter().filter(within).all(|task| task.over);
            assert_eq!(group.join().now_or_never().is_some(), vacant);
        }
    }
}

#[test]
fn no_task_is_lost_run_out_of_turn_or_dropped_twice() {
    with_deadline(|| {
        check_property(
            1000,
            (shapes(), vec(action(), 0..50)),
            |(shapes, actions)| {
                let rig = Rig::new();
                let world = World::new(&rig.root, &shapes);
                for action in actions.into_iter().chain([Action::Stall]) {
                    world
                        .in_round
                        .set(matches!(action, Action::Tick(Budget::Round)));
                    match action {
                        Action::Steer(steer) => world.steer(steer),
                        Action::Spawn(group, script) => world.spawn(group, script),
                        Action::Tick(budget) => _ = rig.ex.tick(budget),
                        Action::Stall => {
                            rig.ex.run_until_stalled();
                            world.check_stalled();
                        }
                    }
                }
                drop(rig);
                prop_assert!(world.tasks.borrow().iter().all(|task| task.drops == 1));
                Ok(())
            },
        );
    });
}

#[test]
fn among_endless_equals_every_ready_group_gets_its_turn() {
    let steps = vec((steer(), 0..8_usize), 0..20);
    let property = |(mut shapes, steps): (Vec<Shape>, Vec<(Steer, usize)>)| {
        for (_, turn, priority, exclusive) in &mut shapes {
            // Nested debts would multiply the wait.
            if let Turn::Time(_) = turn {
                *turn = Turn::default();
            }
            (*priority, *exclusive) = (0, false);
        }
        let rig = Rig::new();
        let world = World::new(&rig.root, &shapes);
        let ran = Vec::from_iter(world.groups.iter().map(|group| {
            let ran = Rc::new(Cell::new(false));
            let theirs = ran.clone();
            group.spawn(each_poll(move || theirs.set(true)));
            ran
        }));
        for (steer, polls) in steps {
            if let Steer::Pause(_) | Steer::Resume(_) | Steer::SetTurn(_, Turn::Polls(_)) = steer {
                world.steer(steer);
            }
            rig.trace_polls(polls);
        }
        ran.iter().for_each(|ran| ran.set(false));
        rig.trace_polls(5000);
        for (group, ran) in ran.iter().enumerate() {
            prop_assert_eq!(ran.get(), world.may_run(group), "group {}", group);
        }
        Ok(())
    };
    check_property(100, (shapes(), steps), property);
}
