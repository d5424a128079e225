//! What the reports of a search say, on the target `reports` of `tests/search`.

use crate::fixture::{Fixture, Ran, run};

/// One search of the whole target.
struct Reports {
    source: String,
    ran: Ran,
}

impl Reports {
    /// `text`, with each `<comment>` replaced by the file and line that has that comment.
    fn expand(&self, text: &str) -> String {
        let Some((before, rest)) = text.split_once('<') else {
            return text.to_owned();
        };
        let (comment, after) = rest.split_once('>').unwrap();
        let mut lines = self.source.lines();
        let line = lines.position(|it| it.ends_with(&format!("// {comment}")));
        let line = 1 + line.expect(comment);
        format!("{before}tests/reports.rs:{line}{}", self.expand(after))
    }

    #[track_caller]
    fn says(&self, test: &str, texts: &[&str]) -> &str {
        let report = report_in(&self.ran, test);
        for text in texts.iter().map(|it| self.expand(it)) {
            assert!(report.contains(&text), "no `{text}` in:\n{report}");
        }
        report
    }

    /// These are all that the test's report names as holding a lock, or as having been granted one.
    #[track_caller]
    fn holders_are(&self, test: &str, holders: &[&str]) {
        let lines = self.says(test, holders).lines();
        let is_expected = |line: &str| holders.iter().any(|it| line.contains(&self.expand(it)));
        for line in lines.filter(|it| it.contains(" took ") || it.contains(" was granted ")) {
            assert!(is_expected(line), "{test} should not say `{line}`");
        }
    }
}

#[track_caller]
fn report_in<'a>(ran: &'a Ran, test: &str) -> &'a str {
    let heading = format!("::reports {test} (");
    let mut sections = ran.stderr.split(" FAIL [").skip(1);
    let section = sections.find(|it| it.lines().next().unwrap().contains(&heading));
    let (_, report) = section.expect(&ran.stderr).split_once('\n').unwrap();
    report.split_once("replay: ").expect(report).0
}

#[test]
#[ignore = "builds a project"]
fn reports_name_lines_jobs_times_and_holders() {
    let project = Fixture::checked_in("tests/search");
    let mut search = project.command("test --test reports --schedules 300 --report");
    let reports = Reports {
        source: project.read("tests/reports.rs"),
        ran: run(search.arg(project.report_path())),
    };
    reports.ran.exits(1).never_says("Not repeatable");
    preemptions_name_a_line_of_the_dependency(&reports);
    jobs_and_threads_say_what_they_are(&reports);
    tables_fold_repeats_and_give_the_tests_time(&reports);
    hangs_say_where(&reports);
    blocking_locks_name_their_holders(&reports);
    tokios_locks_name_their_holders(&reports);

    let lines = project.report();
    let token = lines["long_run"]["token"].as_str().unwrap();
    let replayed = project.runq(&format!("test --test reports --replay {token}"));
    let table = |ran| report_in(ran, "long_run").split_once(" step ").unwrap().1;
    assert_eq!(table(&replayed), table(&reports.ran));
    for ran in [&replayed, &reports.ran] {
        assert_eq!(ran.stderr.matches("the long run begins").count(), 1);
    }
}

fn preemptions_name_a_line_of_the_dependency(reports: &Reports) {
    let inside = "(in tokio/src/sync/batch_semaphore.rs:";
    let report = reports.says("preemption_in_a_dependency", &[inside]);
    let line = report
        .split_once(inside)
        .unwrap()
        .1
        .split_once(')')
        .unwrap();
    assert!(line.0.parse::<u32>().is_ok(), "{report}");
}

fn jobs_and_threads_say_what_they_are(reports: &Reports) {
    let held = "job#2 (File::write, called at <writes the file>:";
    let read = "job#3 (fs::read, called at <reads the file>:";
    let create = "job#1 (File::create, called at <creates the file>:";
    reports.says("unflushed_write", &[held, read, create]);
    let jobs = [
        "(File::sync_all, called at <syncs the file>:",
        "(Stdout::write, called at <writes the output>:",
        "(spawned at <starts a job>:",
    ];
    reports.says("jobs_of_each_kind", &jobs);
    let threads = ["thread#1 (spawned at <starts a thread>:", "  test waits"];
    reports.says("std_mutex", &threads);
}

fn tables_fold_repeats_and_give_the_tests_time(reports: &Reports) {
    let spin = [" spins of test\n", "-- 50ms: the test fails"];
    let report = reports.says("spin_on_the_clock", &spin);
    assert_eq!(report.matches("spins reports.rs").count(), 1, "{report}");
    reports.says("paused_clock", &["-- 5s on the paused clock: the test"]);

    let last = reports
        .expand("<sleeps once more>")
        .replace("tests/", "waits ");
    let report = reports.says("long_run", &["... 2999 steps of main", &last]);
    assert_eq!(report.matches("waits").count(), 2, "{report}");
}

fn hangs_say_where(reports: &Reports) {
    let report = reports.says("hang_beside_a_ticker", &["Waiting all along"]);
    let (waiting, running) = report.split_once("Still running:").expect(report);
    let (hang, tick) = (
        reports.expand("<is never notified>"),
        reports.expand("<ticks>"),
    );
    assert!(
        waiting.contains(&hang) && !waiting.contains(&tick),
        "{report}"
    );
    assert!(running.trim_start().starts_with("task#1 "), "{report}");

    let began = "the step began at <comes before the loop>:";
    reports.says("stuck_after_a_sleep", &["stuck: main", began]);
    reports.says(
        "crash_in_a_first_step",
        &["future run at <runs the future>:"],
    );
}

fn blocking_locks_name_their_holders(reports: &Reports) {
    reports.holders_are("std_mutex", &["thread#1 took it at <keeps the std mutex>,"]);
    let ahead = "thread#3 is ahead in the queue, and asks for it at <is first for the std mutex>";
    reports.says("std_mutex", &[ahead]);
    let yielded = "main took it at <locks before it yields>,";
    reports.holders_are("std_mutex_across_an_await", &[yielded]);
    let own = "test itself took it at <locks beside the condvar>,";
    reports.holders_are("std_condvar", &[own]);
    let handed = "thread#1 took it at <is handed the parking_lot mutex>,";
    reports.holders_are("parking_lot_mutex", &[handed]);
    for kind in ["std", "parking_lot"] {
        assert_reader_is_behind_writer(reports, kind, "test", "thread#2");
    }
}

fn tokios_locks_name_their_holders(reports: &Reports) {
    reports.holders_are("tokio_mutex", &["main took it at <keeps the tokio mutex>,"]);
    let ahead = "task#2 is ahead in the queue, and asks for it at <is first for the tokio mutex>";
    let report = reports.says("tokio_mutex", &[ahead]);
    assert_eq!(report.matches("is ahead").count(), 1, "{report}");
    assert_reader_is_behind_writer(reports, "tokio", "main", "task#1");
    let two = "main itself took 2 permits at <takes two permits>,";
    reports.holders_are("tokio_semaphore", &[two]);
    let granted = "main itself was granted it at <is granted the mutex>, and has not polled";
    reports.holders_are("granted_and_never_polled", &[granted]);

    // Either task's permit may be the one that was released.
    reports.holders_are("permit_that_has_moved", &[]);
    reports.says("permit_that_has_moved", &["for 2 permits of a Semaphore"]);
}

#[track_caller]
fn assert_reader_is_behind_writer(reports: &Reports, kind: &str, reader: &str, writer: &str) {
    let test = format!("{kind}_rwlock");
    let took = format!("took it to read at <reads the {kind} rwlock>,");
    let holders = [
        format!("{reader} {took}"),
        format!("{reader} itself {took}"),
    ];
    reports.holders_are(&test, &[&holders[0], &holders[1]]);
    let asks = format!("asks for it to write at <writes the {kind} rwlock>");
    reports.says(
        &test,
        &[&format!("{writer} is ahead in the queue, and {asks}")],
    );
}

#[test]
#[ignore = "builds a project"]
fn the_last_step_of_a_plain_test_that_fails_is_a_panic() {
    let main = "fn main() {}
        #[test] fn fails() { assert_eq!(std::thread::spawn(|| 1).join().unwrap(), 2); }";
    let ran = Fixture::app("", main).runq("test");
    ran.exits(1).says(" 3  panics");
}
