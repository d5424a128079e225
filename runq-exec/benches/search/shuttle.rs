//! Prints the schedules that shuttle takes to fail each race, for each strategy and seed.
//! `measure.py` adds the races, with their imports changed to shuttle's types.

mod tasks;
mod threads;

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler, UrwRandomScheduler};
use shuttle::{Config, FailurePersistence, Runner};

const LIMIT: usize = 1000;

/// shuttle's `JoinSet` lacks this method.
pub trait JoinAll<T> {
    fn join_all(self) -> impl Future<Output = Vec<T>>;
}

impl<T: Send + 'static> JoinAll<T> for tokio::task::JoinSet<T> {
    async fn join_all(mut self) -> Vec<T> {
        let mut all = Vec::new();
        while let Some(result) = self.join_next().await {
            all.push(result.unwrap());
        }
        all
    }
}

fn schedules(scheduler: impl Scheduler + 'static, race: fn()) -> Option<usize> {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    RUNS.store(0, Relaxed);
    let mut config = Config::new();
    (config.failure_persistence, config.silence_warnings) = (FailurePersistence::None, true);
    config.stack_size = 1 << 18;
    let run = move || {
        RUNS.fetch_add(1, Relaxed);
        race();
    };
    let search = AssertUnwindSafe(|| Runner::new(scheduler, config).run(run));
    panic::catch_unwind(search).err().map(|_| RUNS.load(Relaxed))
}

macro_rules! races {
    ($($module:ident::$name:ident),* $(,)?) => {
        [$((stringify!($name), (|| shuttle::future::block_on($module::$name(false))) as fn())),*]
    };
}

fn main() {
    let [wanted, strategy, seed] = [1, 2, 3].map(|place| std::env::args().nth(place).unwrap());
    let races = include!("races.rs");
    let (race, seed) = (races.iter().find(|it| it.0 == wanted).unwrap().1, seed.parse().unwrap());
    let found = match strategy.as_str() {
        "random" => schedules(RandomScheduler::new_from_seed(seed, LIMIT), race),
        "urw" => schedules(UrwRandomScheduler::new_from_seed(seed, LIMIT), race),
        depth => schedules(PctScheduler::new_from_seed(seed, depth[3..].parse().unwrap(), LIMIT), race),
    };
    println!("{}", found.unwrap_or(0));
}
