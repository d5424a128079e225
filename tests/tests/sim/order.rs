//! Schedule 1 is production's order, and a seed decides all the others.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::future::ready;
use std::rc::{Rc, Weak};
use std::thread;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use futures::task::LocalSpawnExt;
use proptest::collection::vec;
use proptest::prelude::*;
use runq_exec::pool::{LocalPool, LocalSpawner};
use runq_exec::sim::{self, Sim};
use runq_exec::tag::Tags;
use runq_exec::time::{Instant, ManualClock, sleep, timeout};
use runq_exec::{Executor, Group, Turn, consume_budget, join, select, spawn, yield_now};
use runq_exec_tests::{Log, check_property, with_deadline, yield_times};

use crate::support::{SECOND, in_group, lost_update, sim};

const GROUPS: usize = 4;

#[derive(Clone, Debug)]
enum Action {
    Yield,
    Spend,
    Wait(u8),
    Signal(u8),
    Select,
    Join,
    Pause(usize),
    Resume(usize),
    Kill(usize),
    Spawn(usize, Vec<Action>),
    Await(Vec<Action>),
    Sleep(Duration),
    Timeout(Duration, Vec<Action>),
    SpawnOnPool(Vec<Action>),
}

#[derive(Clone, Debug)]
struct Program {
    exclusive: bool,
    /// Each one's parent, turn, priority and whether it is exclusive.
    groups: Vec<(usize, usize, i32, bool)>,
    tasks: Vec<(usize, Vec<Action>)>,
}

/// What a program may use beside tasks, groups and tags.
#[derive(Clone, Copy, PartialEq)]
enum Extra {
    None,
    Timers,
    Pool,
}

fn programs(extra: Extra) -> impl Strategy<Value = Program> {
    let weight = move |of, weight| if extra == of { weight } else { 0 };
    // Few, so that deadlines often tie.
    let span =
        || prop::sample::select(&[0, 1, 1000, 1000, 2000, 70_000]).prop_map(Duration::from_micros);
    let plain = prop_oneof![
        12 => Just(Action::Yield),
        1 => Just(Action::Spend),
        2 => (0..2_u8).prop_map(Action::Wait),
        4 => (0..2_u8).prop_map(Action::Signal),
        1 => Just(Action::Select),
        1 => Just(Action::Join),
        1 => (1..=GROUPS).prop_map(Action::Pause),
        2 => (1..=GROUPS).prop_map(Action::Resume),
        1 => (1..=GROUPS).prop_map(Action::Kill),
        weight(Extra::Timers, 12) => span().prop_map(Action::Sleep),
    ];
    let action = plain.prop_recursive(2, 12, 4, move |inner| {
        let child = || vec(inner.clone(), 0..5);
        prop_oneof![
            1 => (0..=GROUPS, child()).prop_map(|(at, it)| Action::Spawn(at, it)),
            1 => child().prop_map(Action::Await),
            weight(Extra::Timers, 1) => (span(), child()).prop_map(|(span, it)| Action::Timeout(span, it)),
            weight(Extra::Pool, 2) => child().prop_map(Action::SpawnOnPool),
        ]
    });
    let priority = prop_oneof![4 => Just(0), 1 => -1..=1];
    let groups = vec((0..GROUPS, 0..4_usize, priority, any::<bool>()), GROUPS);
    let tasks = vec((0..=GROUPS, vec(action, 0..8)), 1..7);
    (any::<bool>(), groups, tasks).prop_map(|(exclusive, groups, tasks)| Program {
        exclusive,
        groups,
        tasks,
    })
}

struct World {
    log: Log,
    tags: Tags<u8>,
    groups: Vec<Group>,
    /// For each group, its parent and whether it is exclusive.
    shapes: Vec<(usize, bool)>,
    /// For each group, the last of its own tasks' actions to begin.
    latest: RefCell<Vec<String>>,
    spawner: Option<LocalSpawner>,
}

impl World {
    /// Builds the program's groups under `root`, and spawns its tasks.
    fn start(program: &Program, root: Group, spawner: Option<LocalSpawner>) -> Rc<Self> {
        let mut groups = vec![root];
        let mut shapes = vec![(0, program.exclusive)];
        for &(parent, polls, priority, exclusive) in &program.groups {
            let turn = if polls == 0 {
                Turn::Length
            } else {
                Turn::Polls(polls)
            };
            let builder = Group::builder().turn(turn).priority(priority);
            let builder = if exclusive {
                builder.exclusive()
            } else {
                builder
            };
            shapes.push((parent % groups.len(), exclusive));
            groups.push(builder.build_in(&groups[parent % groups.len()]));
        }
        let world = Rc::new(Self {
            log: Log::new(),
            tags: Tags::new(),
            groups,
            shapes,
            latest: RefCell::new(vec![String::new(); GROUPS + 1]),
            spawner,
        });
        for (index, (group, actions)) in program.tasks.iter().enumerate() {
            let (name, actions) = (index.to_string(), actions.clone());
            match group {
                0 if world.spawner.is_some() => world.spawn_on_pool(name, actions),
                _ => drop(world.groups[*group].spawn(act(world.clone(), *group, name, actions))),
            }
        }
        world
    }

    fn spawn_on_pool(self: &Rc<Self>, name: String, actions: Vec<Action>) {
        let spawner = self.spawner.as_ref().unwrap();
        spawner
            .spawn_local(act(self.clone(), 0, name, actions))
            .unwrap();
    }

    /// Yields, and checks what was promised about the wait.
    async fn checked_yield(&self, home: usize, action: &str) {
        yield_now().await;
        let is_exclusive = self.shapes[home].1;
        assert!(
            !is_exclusive || self.latest.borrow()[home] == action,
            "a neighbour cut in"
        );
        let parent = |&group: &usize| (group > 0).then(|| self.shapes[group].0);
        let mut lineage = std::iter::successors(Some(home), parent);
        assert!(
            !lineage.any(|group| self.groups[group].is_paused()),
            "it ran while paused"
        );
    }
}

fn act(
    world: Rc<World>,
    home: usize,
    name: String,
    actions: Vec<Action>,
) -> LocalBoxFuture<'static, ()> {
    Box::pin(async move {
        for (index, action) in actions.into_iter().enumerate() {
            let (log, name) = (&world.log, format!("{name}.{index}"));
            log.push(&name);
            world.latest.borrow_mut()[home].clone_from(&name);
            match action {
                Action::Yield => world.checked_yield(home, &name).await,
                Action::Spend => {
                    for _ in 0..200 {
                        consume_budget().await;
                    }
                }
                Action::Wait(tag) => drop(world.tags.wait(tag).await),
                Action::Signal(tag) => drop(world.tags.signal(&tag)),
                Action::Select => log.push(select! { n = ready(0) => n, n = ready(1) => n }),
                Action::Join => drop(join!(log.yielder("x", 2), log.yielder("y", 2))),
                Action::Pause(group) => world.groups[group].pause(),
                Action::Resume(group) => world.groups[group].resume(),
                Action::Kill(group) => world.groups[group].kill(),
                Action::Spawn(group, child) => {
                    world.groups[group].spawn(act(world.clone(), group, name, child));
                }
                Action::Await(child) => {
                    log.push(spawn(act(world.clone(), home, name, child)).await.is_ok());
                }
                Action::Sleep(span) => {
                    let began = Instant::now();
                    sleep(span).await;
                    log.push(format_args!("{name}:{:?}", began.elapsed()));
                }
                Action::Timeout(span, mut inner) => {
                    // Cut short, it would leave the budget spent, and the next yield would rightly
                    // lose an exclusive queue.
                    inner.retain(|action| !matches!(action, Action::Spend));
                    log.push(
                        timeout(span, act(world.clone(), home, name, inner))
                            .await
                            .is_ok(),
                    );
                }
                Action::SpawnOnPool(child) => world.spawn_on_pool(name, child),
            }
        }
    })
}

fn run(program: &Program) -> String {
    let executor = match program.exclusive {
        true => Executor::exclusive(),
        false => Executor::fair(),
    };
    let world = World::start(program, executor.root(), None);
    executor.run_until_stalled();
    world.log.take()
}

/// Outside a simulation, the clock jumps to the next deadline whenever nothing is ready.
fn run_with_timers(program: &Program) -> String {
    let executor = Rc::new_cyclic(|executor: &Weak<Executor>| {
        let mut builder = Executor::builder();
        if program.exclusive {
            builder = builder.exclusive();
        }
        if !sim::is_active() {
            let (executor, clock) = (executor.clone(), ManualClock::new());
            builder = builder.clock(clock.clone()).on_idle(move || {
                let deadline = executor.upgrade()?.next_deadline()?;
                clock.advance(deadline - clock.now());
                None
            });
        }
        builder.build()
    });
    let world = World::start(program, executor.root(), None);
    executor.block_on(async { sleep(3600 * SECOND).await });
    world.log.take()
}

/// A way to run a pool that returns even if tasks are blocked.
#[derive(Clone, Debug)]
enum PoolCall {
    TryRunOne,
    RunUntilStalled,
    /// With a future that takes this many polls.
    RunUntil(usize),
}

fn run_on_pool(program: &Program, calls: &[PoolCall]) -> String {
    let (mut pool, root) = (LocalPool::new(), Rc::new(OnceCell::new()));
    let found = root.clone();
    let find_root = async move { found.set(Group::current()).unwrap() };
    pool.spawner().spawn_local(find_root).unwrap();
    pool.run();
    let program = Program {
        exclusive: false,
        ..program.clone()
    };
    let world = World::start(&program, root.get().unwrap().clone(), Some(pool.spawner()));
    for call in calls.iter().chain([&PoolCall::RunUntilStalled]) {
        match *call {
            PoolCall::TryRunOne => world.log.push(pool.try_run_one()),
            PoolCall::RunUntilStalled => pool.run_until_stalled(),
            PoolCall::RunUntil(polls) => pool.run_until(world.log.yielder("main", polls)),
        }
        world.log.push("returned");
    }
    world.log.take()
}

fn check_schedule_one(run: impl Fn() -> String) -> Result<(), TestCaseError> {
    let production = run();
    for sim in [sim(), sim().seed(5).spurious_polls(), sim().exhaustive()] {
        let mut simulated = String::new();
        sim.schedules(1).check_sync(|| simulated = run()).unwrap();
        prop_assert_eq!(&simulated, &production);
    }
    Ok(())
}

#[test]
fn schedule_one_is_what_a_plain_executor_does() {
    check_property(600, programs(Extra::None), |program| {
        check_schedule_one(|| run(&program))
    });
}

#[test]
fn schedule_one_fires_timers_as_a_plain_executor_does() {
    with_deadline(|| {
        check_property(600, programs(Extra::Timers), |program| {
            check_schedule_one(|| run_with_timers(&program))
        });
    });
}

#[test]
fn schedule_one_is_what_a_plain_pool_does() {
    let call = prop_oneof![
        Just(PoolCall::TryRunOne),
        Just(PoolCall::RunUntilStalled),
        (1..4_usize).prop_map(PoolCall::RunUntil),
    ];
    check_property(
        600,
        (programs(Extra::Pool), vec(call, 0..5)),
        |(program, calls)| check_schedule_one(|| run_on_pool(&program, &calls)),
    );
}

#[test]
fn no_schedule_of_a_random_program_breaks_exclusion_or_a_pause() {
    check_property(300, programs(Extra::None), |program| {
        let search = sim().schedules(14).spurious_polls().new_wakers();
        search.check_sync(|| drop(run(&program)))?;
        Ok(())
    });
}

#[test]
fn any_schedule_of_a_random_program_is_replayed_by_its_token() {
    check_property(150, programs(Extra::None), |program| {
        let (production, last) = (run(&program), RefCell::new(String::new()));
        let test = || {
            last.replace(run(&program));
            assert!(*last.borrow() == production, "another order");
        };
        if let Err(failure) = sim().schedules(10).check_sync(test) {
            prop_assert!(failure.is_repeatable(), "{failure}");
            prop_assert!(failure.to_string().contains("another order"), "{failure}");
            let reported = last.take();
            prop_assert!(sim().replay(failure.token()).check_sync(test).is_err());
            prop_assert_eq!(last.take(), reported);
        }
        Ok(())
    });
}

fn orders(seed: u64) -> Vec<String> {
    let (log, orders) = (Log::new(), RefCell::new(Vec::new()));
    let summary = Sim::new().seed(seed).schedules(50).check(|| async {
        in_group(|group| drop(["a", "b", "c"].map(|name| group.spawn(log.yielder(name, 3))))).await;
        orders.borrow_mut().push(log.take());
    });
    assert_eq!(summary.unwrap().schedules(), 50);
    orders.into_inner()
}

#[test]
fn a_seed_gives_the_same_runs_and_another_seed_others() {
    assert_eq!(orders(1), orders(1));
    assert_ne!(orders(1), orders(2));
    assert!(BTreeSet::from_iter(orders(1)).len() > 25);
}

#[test]
fn simulations_on_parallel_threads_share_nothing() {
    let results = || (orders(3), sim().check(lost_update).unwrap_err().to_string());
    let alone = results();
    for thread in [(); 8].map(|()| thread::spawn(results)) {
        assert_eq!(thread.join().unwrap(), alone);
    }
}

#[test]
fn a_run_ends_when_the_tests_future_does() {
    let summary = sim().schedules(20).check(|| async {
        spawn(yield_times(usize::MAX));
        spawn(std::future::pending::<()>());
    });
    assert_eq!(summary.unwrap().schedules(), 20);
}
