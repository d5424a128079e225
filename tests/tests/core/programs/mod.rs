//! Programs as data, run both on real queues and on a model of their rules.

mod model;
mod random;
mod real;
mod recorded;

/// Queues, and what to do with them.
#[derive(Clone, Debug)]
struct Program {
    queues: Vec<QueueSpec>,
    ops: Vec<Op>,
}

#[derive(Clone, Copy, Debug)]
struct QueueSpec {
    exclusive: bool,
    /// The index of an earlier queue.
    superior: Option<usize>,
}

/// Each operation but `Wake` starts with the index of its queue.
#[derive(Clone, Debug)]
enum Op {
    Add(usize, Vec<StripSpec>),
    Push(usize, Vec<StripSpec>),
    Step(usize),
    Drain(usize),
    Kill(usize),
    Length(usize),
    Empty(usize),
    /// Wakes one of the futures that have been polled and are still alive: this one, counting in
    /// order of first poll and wrapping around.
    Wake(usize),
}

#[derive(Clone, Debug)]
enum StripSpec {
    Thunk(Step, Option<Box<StripSpec>>),
    /// A future that takes one poll for each step, and the strip that follows it.
    Future(Vec<Step>, Option<Box<StripSpec>>),
    List(Vec<StripSpec>),
    Sequence(Vec<StripSpec>),
    Subtask(Vec<StripSpec>),
}

/// A thunk's run or a future's poll: it records `label`, then applies `ops`.
#[derive(Clone, Debug)]
struct Step {
    label: u64,
    ops: Vec<Op>,
    /// Whether a pending poll wakes itself.
    yields: bool,
}
