//! Runs a race again and again on tokio itself, as its test would, and prints the seconds that it
//! takes to fail, or nothing. `measure.py` adds the races.

mod tasks;
mod threads;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;

const LIMIT: Duration = Duration::from_secs(5);
/// A run that takes this long is deadlocked.
const PATIENCE: Duration = Duration::from_secs(1);

macro_rules! races {
    ($($module:ident::$name:ident),* $(,)?) => {
        [$((stringify!($name), (|| Runtime::new().unwrap().block_on($module::$name(false))) as fn())),*]
    };
}

fn main() {
    let (wanted, races) = (std::env::args().nth(1).unwrap(), include!("races.rs"));
    let race = races.iter().find(|it| it.0 == wanted).unwrap().1;
    let (began, (passed, passes)) = (Instant::now(), mpsc::channel());
    thread::spawn(move || {
        while passed.send(began.elapsed()).is_ok() {
            race();
        }
    });
    let mut last = Duration::ZERO;
    while last < LIMIT {
        match passes.recv_timeout(PATIENCE) {
            Ok(time) => last = time,
            Err(RecvTimeoutError::Timeout) => return println!("{}", last.as_secs_f64()),
            Err(RecvTimeoutError::Disconnected) => return println!("{}", began.elapsed().as_secs_f64()),
        }
    }
}
