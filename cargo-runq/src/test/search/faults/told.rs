//! Whether a test was told of a fault that correct code may report. Such a run passes.

use runq_exec_search::model::{Caller, Caught, Cause, Fault, FaultClass, Record, Topic};

use super::syntax::Callee;
use super::test_code::{Site, Sources};

/// How `unwrap` and tokio-test's `assert_ok!` begin to speak of an `Err`.
const UNWRAPS: [&str; 2] = [
    "called `Result::unwrap()` on an `Err` value",
    "assertion failed: Err(",
];
/// How an error of the system's is printed.
const ERRORS: [&str; 2] = ["(os error ", "Os { code: "];
/// How `unwrap` prints those that a failed `accept` gives.
const OF_ACCEPT: [&str; 2] = ["Os { code: 24,", "Os { code: 103,"];
/// How the errors of tokio's and std's timeouts are printed.
const TIMEOUTS: [&str; 2] = [": Elapsed(())", ": Timeout"];

/// The first panic after the fault decides. If the test's own code has unwrapped an error, whatever
/// then waits for that code hangs or fails too, and says nothing of the code under test.
pub fn was_told(record: &Record, sources: &mut Sources<'_>) -> bool {
    // What an earlier boot was told is no excuse for one that cannot recover.
    let last_stop = record.deviations.iter().rposition(|it| it.is_stop());
    let faults = record.faults().iter();
    let mut faults = faults.filter(|it| Some(it.deviation) > last_stop);
    let Some(fault) = faults.find(|it| it.topic.may_be_reported() || ended_own_accept(record, it))
    else {
        return false;
    };
    let panics = record
        .panics
        .get(fault.earlier_panics..)
        .unwrap_or_default();
    match (panics.first(), &record.cause) {
        (_, Some(Cause::Death(..))) => false,
        (None, cause) => matches!(cause, Some(Cause::Error(_) | Cause::Rejected)),
        (Some((_, first)), _) => {
            // quickcheck and its like answer the test's panic with one of their own.
            let is_in_workspace =
                |it: &&Caught| it.site.as_ref().is_some_and(|it| !it.starts_with('/'));
            let later = panics.iter().map(|it| &it.1).filter(is_in_workspace);
            // A timeout tells of a delay. After any other fault it is a guard that has caught a hang.
            let is_delay = |it| matches!(it, FaultClass::Silence | FaultClass::Late);
            let mut classes = record.faults().iter().filter_map(|it| it.topic.class());
            let has_timed_out = TIMEOUTS.iter().any(|it| first.message.ends_with(it));
            let is_own_unwrap = |site: &String| {
                sources.is_tests_own(site) && is_unwrap(&first.message, sources.site(site))
            };
            first.site.as_ref().is_some_and(is_own_unwrap)
                && (!has_timed_out || classes.any(is_delay))
                && panic_under_test(later, sources).is_none()
        }
    }
}

/// Whoever calls `accept` must ride out its failure. A test that unwraps its own says nothing of other code.
fn ended_own_accept(record: &Record, fault: &Fault) -> bool {
    let next = record.panics.get(fault.earlier_panics);
    (fault.topic, fault.caller) == (Topic::FailAccept, Caller::Test)
        && next.is_some_and(|(_, it)| OF_ACCEPT.iter().any(|text| it.message.contains(text)))
}

/// The site of the first of `panics` that the code under test has made, and not for a poisoned lock.
pub(super) fn panic_under_test<'a>(
    panics: impl Iterator<Item = &'a Caught>,
    sources: &mut Sources<'_>,
) -> Option<&'a str> {
    let panics = panics.filter(|it| !it.message.contains("PoisonError"));
    let mut sites = panics.filter_map(|it| it.site.as_deref());
    sites.find(|site| !sources.is_tests_own(site))
}

fn is_unwrap(message: &str, site: &Site) -> bool {
    if UNWRAPS.iter().any(|it| message.starts_with(it)) {
        true
    } else if let Some(Callee::Function(name, arguments)) = &site.callee
        && name == "expect"
    {
        // That of an `Option` adds no error to its text.
        message.contains(": ") && !arguments.contains(message)
    } else if let Some(condition) = message.strip_prefix("assertion failed: ") {
        // `assert!(result.is_ok())` is an `unwrap` in other words.
        condition.ends_with(".is_ok()")
            && !condition.starts_with('!')
            && !["&&", "||"].iter().any(|it| condition.contains(it))
    } else if matches!(&site.callee, Some(Callee::Macro(name)) if name.contains("assert")) {
        false
    } else {
        !message.starts_with("assertion")
            && (site.handles_error || ERRORS.iter().any(|it| message.contains(it)))
    }
}
