//! Runs jobs side by side, and hands each verdict to the console and the report.
//!
//! It goes in rounds: the searches of serial tests, the other searches, the searches of tests
//! together, the real runs, and one at a time, the real runs that are serial or are tried again.

use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::console::Console;
use super::deferred::{Deferred, Next};
use super::job::{Job, Mode};
use super::outcome::{Outcome, Verdict};
use super::plan::is_same_binary;
use super::process::Processes;
use super::progress::Progress;
use super::queue::Queue;
use super::real::Real;
use super::report::Report;
use super::search::{Search, Until};
use super::together::{self, Member};
use crate::arguments::CargoArguments;

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);
/// What a test prints when another has taken its port, or the name of its file or database.
const TAKEN_PORT: &[&str] = &["AddrInUse", "already in use"];
const TAKEN_NAME: &[&str] = &["AlreadyExists", "already exists", "File exists"];

pub struct Runner<'a> {
    jobs: &'a [Job<'a>],
    arguments: &'a CargoArguments,
    processes: &'a Processes,
    captures: bool,
    progress: Vec<Progress>,
    /// What explaining failures has added to the budget, so that one takes no time from other tests.
    overtime: Mutex<Duration>,
}

/// What a job does next, with the time that it has taken so far.
struct Turn<'a>(Work<'a>, Duration);

/// Each with its job's place.
type Turns<'a> = Vec<(usize, Turn<'a>)>;

enum Work<'a> {
    Start,
    Resume(Box<Search<'a>>),
    /// It waits to be searched with the other tests of its binary. A replay has no search of its own.
    Join(Option<Box<Search<'a>>>),
    /// It leads that search, for the jobs at these places.
    Lead(Vec<(usize, Duration, Member<'a>)>),
    Run(Box<Deferred>),
}

enum Event<'a> {
    Started(usize),
    Paused(usize),
    /// It goes on in a later round.
    Later(usize, Turn<'a>),
    Done(usize, Box<Verdict>, Duration),
    Stopped(usize, Option<anyhow::Error>),
}

/// The turns of one round. `deadline` is when the budget for them ends.
struct Round<'a> {
    queue: Queue<Turn<'a>>,
    deadline: Option<Instant>,
}

impl<'a> Runner<'a> {
    pub fn new(
        jobs: &'a [Job<'a>],
        arguments: &'a CargoArguments,
        processes: &'a Processes,
        captures: bool,
    ) -> Self {
        Self {
            jobs,
            arguments,
            processes,
            captures,
            progress: jobs.iter().map(|_| Progress::default()).collect(),
            overtime: Mutex::default(),
        }
    }

    pub fn schedules(&self) -> u64 {
        let states = self.progress.iter().map(Progress::get);
        states.map(|it| it.schedules + it.group_schedules).sum()
    }

    /// Returns when every job has ended, or the run has been stopped by a signal or an error.
    pub fn run(
        &self,
        threads: usize,
        console: &mut Console<'_>,
        report: &mut Report,
    ) -> Result<()> {
        let (jobs, start) = (self.jobs, Instant::now());
        let budget = jobs.iter().filter_map(|it| it.settings.budget).max();
        // Each round has the budget until the tests so far have had their share.
        let deadline = |is_so_far: fn(&Job<'_>) -> bool| {
            let searched = jobs.iter().filter(|it| it.is_searched());
            let share = searched.clone().filter(|it| is_so_far(it)).count() as f64;
            start.checked_add(budget?.mul_f64(share / searched.count().max(1) as f64))
        };
        let mut round = |turns, threads, deadline| {
            let queue = Queue::new(turns, threads);
            self.round(&Round { queue, deadline }, console, report)
        };
        let is_serial = |(index, _): &(usize, Turn<'_>)| jobs[*index].is_serial;

        let first = (0..jobs.len()).map(|index| (index, Turn(Work::Start, Duration::ZERO)));
        let (serial, others) = first.partition(is_serial);
        let mut later = round(serial, 1, deadline(|it| it.is_serial))?;
        let end = deadline(|it| !it.joins);
        later.extend(round(others, threads, end)?);
        let (searches, mut real) = self.gather_groups(later);
        real.extend(round(searches, threads, deadline(|_| true))?);
        let (mut alone, others): (Vec<_>, _) = real.into_iter().partition(is_serial);
        alone.extend(round(others, threads, None)?);
        round(alone, 1, None).map(drop)
    }

    /// Makes one turn of those of each binary that wait to join. Gives the searches, and the real runs.
    fn gather_groups<'s>(&self, mut turns: Turns<'s>) -> (Turns<'s>, Turns<'s>)
    where
        'a: 's,
    {
        turns.sort_by_key(|it| it.0);
        let (mut groups, mut others) = (Vec::<(usize, Vec<_>)>::new(), Vec::new());
        for (index, turn) in turns {
            let Turn(Work::Join(alone), time) = turn else {
                others.push((index, turn));
                continue;
            };
            let job = &self.jobs[index];
            let member = (index, time, Member { job, alone });
            match groups
                .last_mut()
                .filter(|it| is_same_binary(&self.jobs[it.0], job))
            {
                Some((_, members)) => members.push(member),
                None => groups.push((index, vec![member])),
            }
        }
        let lead = |(index, members)| (index, Turn(Work::Lead(members), Duration::ZERO));
        let turns = groups.into_iter().map(lead).chain(others);
        turns.partition(|(_, turn)| !matches!(turn.0, Work::Run(_)))
    }

    /// Gives the turns that are left for later rounds.
    fn round<'s>(
        &'s self,
        round: &Round<'s>,
        console: &mut Console<'_>,
        report: &mut Report,
    ) -> Result<Turns<'s>> {
        // With no buffer, a test's line is printed before the next test can print anything.
        let (sender, events) = mpsc::sync_channel(0);
        let progress = |index: usize| self.progress[index].get();
        let (mut later, mut error) = (Vec::new(), None);
        thread::scope(|scope| {
            for sender in vec![sender; round.queue.threads()] {
                scope.spawn(move || {
                    while let Some((index, turn)) = round.queue.pop() {
                        if let Err(error) = self.take(index, turn, round, &sender) {
                            self.processes.stop();
                            _ = sender.send(Event::Stopped(index, Some(error)));
                        }
                    }
                });
            }
            loop {
                match events.recv_timeout(REDRAW_INTERVAL) {
                    Ok(Event::Started(index)) => console.started(index),
                    Ok(Event::Paused(index)) => console.deferred(index),
                    Ok(Event::Later(index, turn)) => {
                        console.deferred(index);
                        later.push((index, turn));
                    }
                    Ok(Event::Done(index, mut verdict, time)) => {
                        self.jobs[index].conclude(&mut verdict, self.arguments);
                        console.ended(index, &verdict, time);
                        report.add(self.jobs[index].test, *verdict, time);
                    }
                    Ok(Event::Stopped(index, cause)) => {
                        console.stopped(index, progress(index).schedules);
                        error = error.take().or(cause);
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                console.redraw(progress);
            }
        });
        error.map_or(Ok(later), Err)
    }

    fn take<'s>(
        &'s self,
        index: usize,
        Turn(work, earlier): Turn<'s>,
        round: &Round<'s>,
        events: &SyncSender<Event<'s>>,
    ) -> Result<()> {
        let (job, start) = (&self.jobs[index], Instant::now());
        let (real, time) = (self.real(index), || earlier + start.elapsed());
        let send = |event| _ = events.send(event);
        let tell = |index, next, time| {
            send(match next {
                Some(Next::Done(verdict)) => Event::Done(index, verdict.into(), time),
                Some(Next::Run(run)) => Event::Later(index, Turn(Work::Run(run.into()), time)),
                None => Event::Stopped(index, None),
            })
        };
        let overtime = || self.overtime.lock().unwrap_or_else(PoisonError::into_inner);
        let extend_budget =
            |since: Instant| *overtime() += since.elapsed() / round.queue.threads() as u32;
        let deadline = round.deadline.and_then(|it| it.checked_add(*overtime()));
        let is_stopped = self.processes.is_stopped();
        if !is_stopped {
            send(Event::Started(index));
        }
        let next = match (work, job.mode) {
            (Work::Run(deferred), _) if is_stopped => deferred.give_up(),
            _ if is_stopped => None,
            (Work::Run(deferred), _) => {
                let is_alone = round.queue.threads() == 1;
                deferred.run(real, |failure| !is_alone && may_be_collision(job, failure))?
            }
            (Work::Lead(members), _) => {
                let (places, members): (Vec<_>, _) =
                    members.into_iter().map(|it| ((it.0, it.1), it.2)).unzip();
                let deadline = deadline.map(|it| round.queue.fair_end(it));
                let ends = together::search(members, real, deadline)?;
                deadline.inspect(|it| extend_budget(*it));
                let share = time() / places.len() as u32;
                for ((index, earlier), next) in places.into_iter().zip(ends) {
                    tell(index, next, earlier + share);
                }
                return Ok(());
            }
            (_, Mode::Ignore) => Some(Next::Done(Verdict::new(Outcome::Ignored, 0))),
            (_, Mode::Real) => Some(Next::Run(Deferred::plain())),
            (_, Mode::OnlyReal) => {
                let cause = "the metadata lists it under `real`";
                Some(Next::Run(Deferred::instead(cause.into())))
            }
            (_, Mode::ReplayTogether) => {
                send(Event::Later(index, Turn(Work::Join(None), time())));
                return Ok(());
            }
            (work, Mode::Search | Mode::OnlyOnce) => {
                let deadline = deadline.filter(|_| job.settings.budget.is_some());
                let may_join = job.joins && matches!(work, Work::Start);
                let (mut search, until) = match (work, deadline) {
                    (Work::Resume(search), None) => (search, Until::End),
                    (Work::Resume(search), Some(end)) => {
                        let pause = round.queue.next_pause(end, earlier);
                        (search, Until::Time { pause, end })
                    }
                    (_, None) if !job.joins => {
                        (Search::new(real, &job.settings)?.into(), Until::End)
                    }
                    _ => (
                        Search::new(real, &job.settings)?.into(),
                        Until::FirstSchedule,
                    ),
                };
                search.advance(until)?;
                let has_time = deadline.is_none_or(|it| Instant::now() < it);
                if may_join && (search.can_join_others() || search.promise().is_some()) {
                    // Its share of a budget is in the round of the groups, even if it cannot join one.
                    search.pause()?;
                    let work = match search.can_join_others() {
                        true => Work::Join(Some(search)),
                        false => Work::Resume(search),
                    };
                    send(Event::Later(index, Turn(work, time())));
                    return Ok(());
                } else if let Some(promise) = search.promise().filter(|_| has_time) {
                    search.pause()?;
                    send(Event::Paused(index));
                    let turn = Turn(Work::Resume(search), time());
                    round.queue.push(index, turn, time().div_f64(promise));
                    return Ok(());
                }
                let failed_at = search.failure().map(|_| Instant::now());
                let next = search.finish()?;
                failed_at.inspect(|it| extend_budget(*it));
                next
            }
        };
        tell(index, next, time());
        Ok(())
    }

    fn real(&self, index: usize) -> Real<'_> {
        Real {
            test: self.jobs[index].test,
            processes: self.processes,
            progress: &self.progress[index],
            captures: self.captures,
            timeout: self.jobs[index].settings.timeout,
        }
    }
}

fn may_be_collision(job: &Job<'_>, failure: &Verdict) -> bool {
    let says = |signs: &[&str]| signs.iter().any(|it| failure.output.contains(it));
    // `--real` undoes nothing, so a name that is taken would stay so.
    says(TAKEN_PORT) || says(TAKEN_NAME) && job.mode != Mode::Real
}
