//! Hosts: groups that can crash and restart.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::choices::note;
use crate::executor::{Handle, current_queue};
use crate::group::Group;
use crate::runq::find_above;
use crate::runq::{self, QueueId};
use crate::time::sleep;

/// Bounds a chain of destructors, each of which spawns a task that has another.
const MAX_SWEEPS: usize = 64;

/// Hosts are numbered from the test's own, and have addresses from 10.0.0.1 in that order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct HostId(pub u32);

impl HostId {
    pub const TEST: Self = Self(0);
    pub const FIRST_IP: u32 = Ipv4Addr::new(10, 0, 0, 1).to_bits();

    pub fn ip(self) -> IpAddr {
        Ipv4Addr::from_bits(Self::FIRST_IP + self.0).into()
    }
}

#[derive(Default)]
pub(super) struct Hosts {
    /// By id, from 1: the test's own host has none.
    machines: Vec<Rc<Machine>>,
    by_queue: HashMap<QueueId, HostId>,
    /// Crashed by the poll that is running.
    pub crashed: Vec<Rc<Machine>>,
}

impl Hosts {
    pub fn add(&mut self, machine: Rc<Machine>) {
        self.by_queue.insert(machine.group.queue.id(), machine.id);
        self.machines.push(machine);
    }

    pub fn machine(&self, id: HostId) -> Option<Rc<Machine>> {
        self.machines.get((id.0 as usize).checked_sub(1)?).cloned()
    }

    /// The host whose group `queue` is in.
    pub fn above(&self, queue: QueueId) -> HostId {
        find_above(queue, |queue| self.by_queue.get(&queue).copied()).unwrap_or(HostId::TEST)
    }

    /// The host of the running task.
    pub fn current(&self) -> HostId {
        current_queue().map_or(HostId::TEST, |queue| self.above(queue))
    }
}

type Program = RefCell<dyn FnMut() -> Pin<Box<dyn Future<Output = ()>>>>;

pub(super) struct Machine {
    pub id: HostId,
    pub name: Arc<str>,
    pub group: Group,
    program: Box<Program>,
    made_at: &'static Location<'static>,
    /// What `Handle::current` gives on this host.
    handle: Handle,
    is_up: Cell<bool>,
}

impl Machine {
    /// One that has yet to be started, with its group under `root`.
    #[track_caller]
    pub fn new<F>(
        id: HostId,
        name: &str,
        root: &Group,
        mut program: impl FnMut() -> F + 'static,
    ) -> Rc<Self>
    where
        F: Future<Output = ()> + 'static,
    {
        let group = Group::builder().name(name).build_in(root);
        Rc::new(Self {
            id,
            name: name.into(),
            handle: Handle::default_below(&group.queue),
            group,
            program: Box::new(RefCell::new(move || Box::pin(program()) as _)),
            made_at: Location::caller(),
            is_up: true.into(),
        })
    }

    pub fn is_up(&self) -> bool {
        self.is_up.get()
    }

    /// Returns whether it was up.
    fn set_up(&self, is_up: bool) -> bool {
        self.handle.set_refusing(!is_up);
        self.is_up.replace(is_up)
    }

    pub fn start(self: &Rc<Self>, after: Option<Duration>) {
        self.set_up(after.is_none());
        let (machine, downtime) = (self.clone(), after.map(sleep));
        let task = async move {
            if let Some(downtime) = downtime {
                downtime.await;
                machine.set_up(true);
                note(|| format!("restart: {}", machine.name));
            }
            let future = (machine.program.borrow_mut())();
            future.await;
        };
        runq::spawn(
            self.group.queue.id(),
            task,
            Some("main".into()),
            self.made_at,
        );
    }

    pub fn kill(&self) {
        if self.set_up(false) {
            note(|| format!("crash: {}", self.name));
        }
        self.group.kill();
        self.group.resume();
    }

    /// Drops its killed tasks, and whatever they spawn as they die. Call it between polls.
    pub fn drop_tasks(&self) {
        for _ in 0..MAX_SWEEPS {
            if self.group.queue.is_vacant() {
                return;
            }
            self.group.kill();
            self.group.queue.root().drop_killed();
        }
    }
}
