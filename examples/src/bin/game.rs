//! A game loop that owns the thread, and ticks scripted tasks once a frame on the game's own clock.
//!
//! No real time passes: the same scripts would run in slow motion, or stand still in a pause menu,
//! if the loop advanced the clock differently.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use runq_exec::tag::Tags;
use runq_exec::time::{ManualClock, sleep};
use runq_exec::{Budget, Executor, next_tick};

const FRAME: Duration = Duration::from_millis(20);
const GATE_POSITION: u32 = 5;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Event {
    Knock,
    GateOpen,
}

#[derive(Default)]
struct World {
    frame: Cell<u32>,
    events: Tags<Event>,
}

impl World {
    fn say(&self, line: &str) {
        println!("frame {:3}: {line}", self.frame.get());
    }
}

async fn knight(world: Rc<World>) {
    world.say("the knight sets out");
    for _step in 0..GATE_POSITION {
        next_tick().await;
    }
    loop {
        // Made before the knock, so that even an instant answer is not missed.
        let opened = world
            .events
            .wait(Event::GateOpen)
            .timeout(Duration::from_secs(1));
        world.say("the knight knocks");
        world.events.signal(&Event::Knock);
        if opened.await.is_ok() {
            return world.say("the knight enters");
        }
    }
}

async fn guard(world: Rc<World>) {
    sleep(Duration::from_millis(500)).await;
    world.say("the guard wakes up");
    world.events.wait(Event::Knock).await;
    sleep(Duration::from_millis(200)).await;
    world.say("the guard opens the gate");
    world.events.signal(&Event::GateOpen);
}

fn main() {
    let clock = ManualClock::new();
    let scripts = Executor::builder().clock(clock.clone()).build();
    let world = Rc::new(World::default());
    scripts.spawn(knight(world.clone()));
    scripts.spawn(guard(world.clone()));

    // The budget keeps a runaway script from freezing the frame.
    while !scripts.tick(Budget::Polls(1_000)).is_done() {
        clock.advance(FRAME);
        world.frame.set(world.frame.get() + 1);
    }
}
