//! Hosts: groups that have an address, and can crash.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::panic::Location;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use super::fabric::{Fabric, HostId};
use super::link::Pair;
use crate::executor::no_executor;
use crate::group::Group;
use crate::runq::choosing::find_above;
use crate::runq::{self, QueueId};
use crate::sim::controls::simulation;
use crate::sim::run::Simulation;
use crate::sim::schedule::Topic;
use crate::task::JoinHandle;
use crate::time::sleep;

/// Bounds a chain of destructors, each of which spawns a task that has another.
const MAX_SWEEPS: usize = 64;

type Program = RefCell<dyn FnMut() -> Pin<Box<dyn Future<Output = ()>>>>;

#[derive(Default)]
pub(super) struct Hosts {
    pub may_crash: bool,
    /// Crashed by the poll that is running.
    pub dying: Vec<HostId>,
    /// By id, from 1: the test's own host has none.
    machines: Vec<Rc<Machine>>,
    by_queue: HashMap<QueueId, HostId>,
}

struct Machine {
    group: Group,
    program: Box<Program>,
    made_at: &'static Location<'static>,
    is_up: Cell<bool>,
}

impl Hosts {
    /// The host whose group `queue` is in.
    pub fn above(&self, queue: QueueId) -> HostId {
        find_above(queue, |queue| self.by_queue.get(&queue).copied()).unwrap_or(HostId::TEST)
    }
}

/// Makes a machine, and starts `program` on it, as it does again at each restart.
///
/// The host is a [`Group`] with an address of its own, to which `name` resolves. Its tasks' sockets
/// are its own: each host has its own ports, and its own `127.0.0.1`. What `program` captures
/// outlives a crash, as a disk would. The host stays up when the program's future ends.
///
/// ```
/// use futures::{AsyncReadExt, AsyncWriteExt};
/// use runq_exec::net::{TcpListener, TcpStream};
/// use runq_exec::sim::{self, Sim};
///
/// Sim::new().check(|| async {
///     let server = sim::host("server", || async {
///         let listener = TcpListener::bind("0.0.0.0:80").await.unwrap();
///         while let Ok((mut stream, _)) = listener.accept().await {
///             stream.write_all(b"hello").await.unwrap();
///         }
///     });
///     let mut greeting = String::new();
///     let mut stream = TcpStream::connect("server:80").await.unwrap();
///     stream.read_to_string(&mut greeting).await.unwrap();
///     assert_eq!(greeting, "hello");
///
///     server.crash();
///     assert!(TcpStream::connect("server:80").await.is_err());
/// })
/// .unwrap();
/// ```
///
/// # Panics
/// Outside a simulation or an executor, or if `name` is taken or cannot be a host's: it must be
/// letters, digits, `-`, `_` and `.`, and not an IP address. `test` and `localhost` are taken.
#[track_caller]
pub fn host<F>(name: impl AsRef<str>, mut program: impl FnMut() -> F + 'static) -> Host
where
    F: Future<Output = ()> + 'static,
{
    let (simulation, name) = (simulation("host"), name.as_ref().trim());
    let is_allowed = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    assert!(
        !name.is_empty() && name.chars().all(is_allowed) && name.parse::<IpAddr>().is_err(),
        "{name:?} cannot be a host's name: use letters, digits, `-`, `_` and `.`, and no IP address"
    );
    let Some(current) = Group::try_current() else {
        no_executor("sim::host")
    };
    let is_free = !name.eq_ignore_ascii_case("localhost");
    let add = |fabric: &mut Fabric| is_free.then(|| fabric.add_host(name)).flatten();
    let Some(id) = simulation.fabric().with(add) else {
        panic!("the simulation already has a host named {name:?}")
    };
    // Under the root, so that it does not crash with the host that made it.
    let root = Group {
        queue: current.queue.root(),
    };
    let machine = Rc::new(Machine {
        group: Group::builder().name(name).build_in(&root),
        program: Box::new(RefCell::new(move || Box::pin(program()) as _)),
        made_at: Location::caller(),
        is_up: true.into(),
    });
    let mut hosts = simulation.world.hosts.borrow_mut();
    hosts.by_queue.insert(machine.group.queue.id(), id);
    hosts.machines.push(machine.clone());
    drop(hosts);
    machine.boot(&simulation, id, None);
    Host::new(&simulation, id)
}

impl Machine {
    fn boot(self: &Rc<Self>, simulation: &Simulation, id: HostId, after: Option<Duration>) {
        let (machine, name) = (self.clone(), simulation.host_name(id));
        self.is_up.set(after.is_none());
        let downtime = after.map(sleep);
        let task = async move {
            if let Some(downtime) = downtime {
                downtime.await;
                machine.is_up.set(true);
                crate::sim::note(format_args!("restart: {name}"));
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

    fn crash(&self, simulation: &Simulation, id: HostId) {
        if self.is_up.replace(false) {
            simulation.note(|| format!("crash: {}", simulation.host_name(id)));
        }
        self.group.kill();
        self.group.resume();
        simulation.fabric().with(|fabric| fabric.crash(id));
    }

    /// Drops its killed tasks, and whatever they spawn as they die. Call it between polls.
    fn sweep(&self) {
        for _ in 0..MAX_SWEEPS {
            if self.group.queue.is_vacant() {
                return;
            }
            self.group.kill();
            self.group.queue.root().bury_doomed();
        }
    }
}

impl Simulation {
    fn host_name(&self, id: HostId) -> Arc<str> {
        self.fabric().with(|it| it.names[id.0 as usize].clone())
    }

    fn machine(&self, id: HostId) -> Option<Rc<Machine>> {
        let index = (id.0 as usize).checked_sub(1)?;
        self.world.hosts.borrow().machines.get(index).cloned()
    }
}

pub(super) fn sweep_the_dying(simulation: &Simulation) {
    let dying = std::mem::take(&mut simulation.world.hosts.borrow_mut().dying);
    let machines = dying.into_iter().filter_map(|id| simulation.machine(id));
    for machine in machines.filter(|machine| !machine.is_up.get()) {
        machine.sweep();
    }
}

pub(super) fn crash_if_chosen(simulation: &Simulation, id: HostId) {
    let allowed = |fabric: &mut Fabric| fabric.faults.crashes.filter(|_| fabric.may_have_outage());
    let Some(machine) = simulation.machine(id).filter(|machine| machine.is_up.get()) else {
        return;
    };
    let Some(downtime) = simulation.fabric().with(allowed) else {
        return;
    };
    let detail = |_| format!("crash {} for {downtime:?}", simulation.host_name(id));
    if simulation.ask_about(Topic::Crash, 2, detail) == 1 {
        simulation.fabric().with(|fabric| fabric.links.outages += 1);
        machine.crash(simulation, id);
        machine.sweep();
        machine.boot(simulation, id, Some(downtime));
    }
}

/// A machine of the simulated network. Made by [`host`](host()). A clone is the same machine, and
/// dropping it changes nothing.
///
/// The methods that act on it panic once its run has ended.
#[derive(Clone)]
pub struct Host {
    simulation: Weak<Simulation>,
    id: HostId,
    name: Arc<str>,
}

impl Host {
    fn new(simulation: &Rc<Simulation>, id: HostId) -> Self {
        Self {
            simulation: Rc::downgrade(simulation),
            id,
            name: simulation.host_name(id),
        }
    }

    /// The calling task's host. Code outside any [`host`](host()) is on one named `test`, which
    /// can be partitioned, but has no group to pause or crash.
    ///
    /// # Panics
    /// Outside a simulation.
    #[track_caller]
    pub fn current() -> Self {
        let simulation = simulation("Host::current");
        Self::new(&simulation, simulation.current_host())
    }

    /// The name, which resolves to its address.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its address, from `10.0.0.1` for `test`, in the order that hosts are made.
    pub fn ip(&self) -> IpAddr {
        self.id.ip()
    }

    /// The group of its tasks.
    #[track_caller]
    pub fn group(&self) -> Group {
        self.machine().group.clone()
    }

    /// Runs `future` on this host, until it ends or the host crashes.
    ///
    /// # Panics
    /// If the host is down.
    #[track_caller]
    pub fn spawn<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        assert!(
            self.is_up(),
            "the host {} is down; `restart` it first",
            self.name
        );
        self.group().spawn(future)
    }

    /// Stops its tasks. Its sockets go on taking connections and bytes, as a stopped process's do.
    #[track_caller]
    pub fn pause(&self) {
        self.group().pause();
        self.simulation().note(|| format!("pause: {}", self.name));
    }

    /// Undoes [`pause`](Self::pause).
    #[track_caller]
    pub fn resume(&self) {
        self.group().resume();
        self.simulation().note(|| format!("resume: {}", self.name));
    }

    /// Kills its tasks and frees its ports. Its connections are reset at once, so no destructor
    /// can say goodbye, and new ones are refused. For a machine that falls silent instead,
    /// [`isolate`](Self::isolate) it first.
    ///
    /// A task that crashes its own host runs until its poll returns. Nothing that it spawns is run,
    /// nor is what a destructor spawns, unless the same poll restarts the host.
    #[track_caller]
    pub fn crash(&self) {
        let simulation = self.simulation();
        self.machine().crash(&simulation, self.id);
        simulation.world.hosts.borrow_mut().dying.push(self.id);
    }

    /// Starts its program afresh, after crashing it if it is up.
    #[track_caller]
    pub fn restart(&self) {
        self.crash();
        let simulation = self.simulation();
        simulation.note(|| format!("restart: {}", self.name));
        self.machine().boot(&simulation, self.id, None);
    }

    /// False from a crash until the restart.
    #[track_caller]
    pub fn is_up(&self) -> bool {
        self.simulation()
            .machine(self.id)
            .is_none_or(|machine| machine.is_up.get())
    }

    /// [Partitions](partition) it from every other host that there is now.
    #[track_caller]
    pub fn isolate(&self) {
        self.on_each_link(Fabric::partition);
    }

    /// [Repairs](repair) all its links.
    #[track_caller]
    pub fn rejoin(&self) {
        self.on_each_link(Fabric::repair);
    }

    #[track_caller]
    fn on_each_link(&self, change: fn(&mut Fabric, Pair)) {
        self.simulation().fabric().with(|fabric| {
            for pair in fabric.pairs_of(self.id) {
                change(fabric, pair);
            }
        });
    }

    #[track_caller]
    fn simulation(&self) -> Rc<Simulation> {
        let Some(simulation) = self.simulation.upgrade() else {
            panic!("the host {} belongs to a run that has ended", self.name)
        };
        simulation
    }

    #[track_caller]
    fn machine(&self) -> Rc<Machine> {
        let Some(machine) = self.simulation().machine(self.id) else {
            panic!(
                "the host {} has no group; make one that has with `sim::host`",
                self.name
            )
        };
        machine
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host")
            .field("name", &self.name)
            .field("ip", &self.ip())
            .finish()
    }
}

/// Cuts the link between two hosts, both ways, until [`repair`].
///
/// Datagrams are lost. TCP's packets wait, however long, except that a `connect` times out after
/// 127 seconds. Packets that are already on their way are caught too.
///
/// # Panics
/// If both are the same host.
#[track_caller]
pub fn partition(one: &Host, other: &Host) {
    assert!(
        one.id != other.id,
        "cannot partition the host {} from itself",
        one.name
    );
    let pair = Pair::new(one.id, other.id);
    one.simulation().fabric().with(|it| it.partition(pair));
}

/// Ends a [`partition`], if there is one. What TCP had waiting arrives at once.
#[track_caller]
pub fn repair(one: &Host, other: &Host) {
    let pair = Pair::new(one.id, other.id);
    one.simulation().fabric().with(|it| it.repair(pair));
}
