//! Hosts: groups that can crash and restart.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use runq_exec_core::group::Group;
use runq_exec_core::seam::{
    HandleExt, QueueId, RunqExt, Unspawned, current_queue, find_above, queue_of, spawn_at,
};
use runq_exec_core::time::sleep;
use runq_exec_core::{Handle, Runq};

use super::choices::note;

/// Bounds a chain of destructors, each of which spawns a task that has another.
const MAX_SWEEPS: usize = 64;

/// Hosts are numbered from the test's own, and have addresses from 10.0.0.1 in that order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct HostId(pub u32);

impl HostId {
    pub const TEST: Self = Self(0);
    pub const FIRST_IP: u32 = Ipv4Addr::new(10, 0, 0, 1).to_bits();

    pub fn ip(self) -> IpAddr {
        Ipv4Addr::from_bits(Self::FIRST_IP + self.0).into()
    }
}

pub(super) const TEST_NAME: &str = "test";

#[derive(Default)]
pub struct Hosts {
    /// By id, from 1: the test's own host has no state.
    states: Vec<Rc<HostState>>,
    /// In lower case.
    by_name: HashMap<String, HostId>,
    by_queue: HashMap<QueueId, HostId>,
    /// Crashed by the poll that is running.
    pub crashed: Vec<Rc<HostState>>,
    /// How long a crash lasts, if the search may cause one.
    pub downtime: Option<Duration>,
}

impl Hosts {
    pub fn next_id(&self) -> HostId {
        HostId(self.states.len() as u32 + 1)
    }

    pub fn add(&mut self, host: Rc<HostState>) {
        self.by_name.insert(host.name.to_ascii_lowercase(), host.id);
        self.by_queue.insert(host.queue().id(), host.id);
        self.states.push(host);
    }

    pub fn state(&self, id: HostId) -> Option<Rc<HostState>> {
        self.states.get((id.0 as usize).checked_sub(1)?).cloned()
    }

    pub fn name(&self, id: HostId) -> Arc<str> {
        self.state(id)
            .map_or_else(|| TEST_NAME.into(), |host| host.name.clone())
    }

    pub fn named(&self, name: &str) -> Option<HostId> {
        match &*name.to_ascii_lowercase() {
            TEST_NAME => Some(HostId::TEST),
            name => self.by_name.get(name).copied(),
        }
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

pub struct HostState {
    pub id: HostId,
    pub name: Arc<str>,
    pub group: Group,
    program: Box<Program>,
    made_at: &'static Location<'static>,
    /// What `Handle::current` gives on this host.
    handle: Handle,
    is_up: Cell<bool>,
}

impl HostState {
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
            handle: Handle::default_below(queue_of(&group)),
            group,
            program: Box::new(RefCell::new(move || Box::pin(program()) as _)),
            made_at: Location::caller(),
            is_up: true.into(),
        })
    }

    fn queue(&self) -> &Runq {
        queue_of(&self.group)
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
        let (host, downtime) = (self.clone(), after.map(sleep));
        let task = async move {
            if let Some(downtime) = downtime {
                downtime.await;
                host.set_up(true);
                note(|| format!("restart: {}", host.name));
            }
            let future = (host.program.borrow_mut())();
            future.await;
        };
        let task = &mut Unspawned::Here(task);
        spawn_at(self.queue().id(), task, Some("main"), self.made_at);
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
            if self.queue().is_vacant() {
                return;
            }
            self.group.kill();
            self.queue().root().drop_killed();
        }
    }
}
