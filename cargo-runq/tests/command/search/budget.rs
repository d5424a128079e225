//! `--budget`, `--shard` by test, and what a pass says that it has covered.

use std::fmt::Write;

use super::{project, search};
use crate::fixture::Fixture;

#[test]
#[ignore = "builds a project"]
fn every_test_gets_its_first_schedule_however_small_the_budget() {
    let (ran, lines) = search(&project(), "--test races --budget 1ns fixed");
    assert!(lines.len() > 20 && lines.values().all(|it| it["schedules"] == 1));
    assert!(lines.values().all(|it| it["coverage"]["too_few"] == true));
    ran.exits(0)
        .says("THIN PASS")
        .says("with too few schedules");
}

#[test]
#[ignore = "builds a project"]
fn a_search_that_pauses_finds_what_one_that_does_not_would() {
    let found = |limit: &str| {
        let lines = search(
            &project(),
            &format!("--test races --test-threads 1 {limit} racy"),
        )
        .1;
        // Tokens would differ, as some hold the date.
        let summary = |it: serde_json::Value| (it["schedules"].clone(), it["location"].clone());
        Vec::from_iter(lines.into_values().map(summary))
    };
    assert_eq!(
        found("--budget 1h --schedules 100"),
        found("--schedules 100")
    );
}

#[test]
#[ignore = "builds a project"]
fn a_test_stops_when_nothing_is_left_and_says_what_it_covered() {
    let words = "--test descriptors --test together --budget 1h -- --exact order::sets port_bound_again::fixed";
    let (ran, lines) = search(&project(), words);
    ran.exits(0)
        .says("order::sets (1 schedule): nothing to vary")
        .never_says("THIN");
    assert!(lines["port_bound_again::fixed"]["schedules"].as_u64() < Some(1100));

    let (ran, lines) = search(
        &project(),
        "--test races --schedules 100 parking_lot_twice::fixed",
    );
    let coverage = &lines["parking_lot_twice::fixed"]["coverage"];
    let [orders, tried, seen] =
        ["orders", "gaps_tried", "gaps_seen"].map(|it| coverage[it].as_u64().unwrap());
    assert!(orders > 5 && (1..=seen).contains(&tried), "{coverage}");
    ran.says(&format!(
        " threads, {orders} orders, {tried} of {seen} gaps"
    ));
}

#[test]
#[ignore = "builds a project"]
fn shards_of_tests_cover_the_suite_once() {
    let project = project();
    let names = |shard: &str| {
        let words = format!("--test races --schedules 2 --shard tests:{shard} fixed");
        Vec::from_iter(search(&project, &words).1.into_keys())
    };
    let (whole, parts) = (names("1/1"), ["1/3", "2/3", "3/3"].map(names));
    assert!(
        parts
            .iter()
            .all(|it| it.len().abs_diff(whole.len() / 3) <= 1)
    );
    let mut joined = parts.concat();
    joined.sort();
    assert_eq!(joined, whole);
}

/// Every test is concurrent, so none can be passed over for being trivial.
#[test]
#[ignore = "builds a project"]
fn slow_five_races_among_a_thousand_tests_are_found_in_two_minutes() {
    let mut source = String::from(
        "use std::sync::{Arc, Mutex};
        fn main() {}
        #[cfg(test)]
        async fn count(is_racy: bool, tasks: u32) {
            let count = Arc::new(Mutex::new(0));
            let add = |count: Arc<Mutex<u32>>| async move {
                tokio::task::yield_now().await;
                let seen = *count.lock().unwrap();
                let mut count = count.lock().unwrap();
                *count = 1 + if is_racy { seen } else { *count };
            };
            tokio::task::JoinSet::from_iter((0..tasks).map(|_| add(count.clone()))).join_all().await;
            assert_eq!(*count.lock().unwrap(), tasks);
        }",
    );
    for number in 0..1000 {
        let (is_racy, tasks) = (number % 200 == 199, 2 + number % 3);
        let head = "#[tokio::test(flavor = \"multi_thread\")] async fn";
        writeln!(
            source,
            "{head} t{number}_{is_racy}() {{ count({is_racy}, {tasks}).await }}"
        )
        .unwrap();
    }
    let project = Fixture::app(
        "[dependencies]\ntokio = { version = '1', features = ['full'] }",
        &source,
    );
    let (ran, lines) = search(&project, "--budget 2m --test-threads 2 -q");
    ran.exits(1).says("5 failed");
    assert!(
        lines
            .iter()
            .all(|(name, it)| name.ends_with("true") == (it["outcome"] == "failed"))
    );
}

#[test]
#[ignore = "builds a project"]
fn a_shard_counts_only_the_gaps_that_it_has_run() {
    let tried = |shard| {
        let words = format!("--test correct --schedules 200 --shard {shard} rayon_adds_up");
        let lines = search(&project(), &words).1;
        lines["rayon_adds_up"]["coverage"]["gaps_tried"]
            .as_u64()
            .unwrap()
    };
    assert!(tried("8/8") < tried("1/1"));
}

#[test]
#[ignore = "builds a project"]
fn a_schedule_that_outlasts_the_budget_is_cut_short() {
    let source = "fn main() {}
        #[test]
        fn slow_unless_in_order() {
            let is_set = std::sync::atomic::AtomicBool::new(false);
            let order = std::sync::atomic::Ordering::SeqCst;
            std::thread::scope(|scope| {
                scope.spawn(|| is_set.store(true, order));
                scope.spawn(|| if !is_set.load(order) { loop { std::hint::black_box(()) } });
            });
        }";
    let (ran, lines) = search(&Fixture::app("", source), "--budget 3s --watchdog 1h");
    ran.exits(0).says("outlasted the time limit");
    assert_eq!(lines["slow_unless_in_order"]["cut_short"], 1);
}
