//! A search on the project's own tokio, by request or because the swap cannot serve it.

use crate::fixture::{Fixture, Ran, run};

const KEEPING: &str = "Keeping the project's own tokio";
const NEEDS_SWAP: &str = "needs the swap";

/// A project whose test passes only on the real tokio.
fn on_real_tokio(requirement: &str, metadata: &str) -> Fixture {
    Fixture::app(
        &format!("[dependencies]\ntokio = '{requirement}'\n[package.metadata.runq]\n{metadata}"),
        r#"fn main() {}
           #[test]
           fn is_real() {
               assert!(std::any::type_name::<dyn tokio::io::AsyncRead>().contains(" tokio::"));
           }"#,
    )
}

/// The search failed, and so does the command that it printed, which this gives.
#[track_caller]
fn assert_replays(project: &Fixture, ran: &Ran) -> String {
    ran.exits(1).never_says("Not repeatable");
    let (_, rest) = ran.stderr.split_once("replay: cargo runq ").unwrap();
    let words = rest.lines().next().unwrap();
    let replay = project.runq(words);
    replay.exits(1).says("sold twice").never_says("Compiling");
    words.to_owned()
}

#[test]
#[ignore = "builds a project"]
fn the_option_and_the_key_keep_tokio_and_rule_out_multi_thread() {
    let project = on_real_tokio("1", "");
    let ran = project.runq("test --no-swap --no-preempt");
    ran.exits(0).says("1 passed").never_says(KEEPING);
    let ran = project.runq("test --no-swap --real");
    ran.exits(0).says("1 passed").never_says("warning");
    let ran = project.runq("test --no-swap --no-preempt --multi-thread");
    ran.exits(2).says(NEEDS_SWAP);
    drop(project);

    let project = on_real_tokio("1", "no-swap = true\nmulti-thread = true");
    let ran = project.runq("test --no-preempt");
    ran.exits(0)
        .says("--seed=0 --no-preempt --no-swap")
        .says(NEEDS_SWAP);
    project.runq("test --real").exits(1);
}

#[test]
#[ignore = "builds a project"]
fn the_key_counts_only_in_a_selected_package() {
    let project = on_real_tokio("1", "no-swap = true\n[workspace]\nmembers = ['other']");
    project.package("other", "other", "");
    project.file("other/src/lib.rs", "#[test] fn passes() {}");
    let ran = project.runq("test --no-preempt --workspace");
    ran.exits(0).says("2 passed").says("--no-swap");
    let ran = project.runq("test --no-preempt -p other --multi-thread");
    ran.exits(0).never_says("--no-swap");
}

#[test]
#[ignore = "builds a project"]
fn a_tokio_that_is_held_back_is_searched_as_it_is() {
    for (requirement, version) in [("=1.40.0", "it is 1.40.0"), ("0.2", "it is 0.2.")] {
        let project = on_real_tokio(requirement, "");
        let ran = project.runq("test --no-preempt");
        ran.exits(0).says("1 passed").says(KEEPING).says(version);
        let ran = project.runq("test --no-preempt --multi-thread");
        ran.exits(2).says(NEEDS_SWAP);
        project.runq("test --real").exits(2).says("is held to");
    }
}

#[test]
#[ignore = "builds a project"]
fn slow_an_unstable_tokio_is_searched_as_it_is() {
    let project = on_real_tokio("1", "");
    let mut command = project.command("test --no-preempt");
    let ran = run(command.env("RUSTFLAGS", "--cfg tokio_unstable"));
    ran.exits(0).says(KEEPING).never_says("will not compile");
}

#[test]
#[ignore = "builds a project"]
fn slow_a_member_named_tokio_is_preempted() {
    let project = Fixture::empty();
    project.package(".", "tokio", "").file(
        "src/lib.rs",
        r#"mod runtime {
               #[test]
               fn sells() {
                   use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
                   let sold = AtomicU8::new(0);
                   let sell = || if sold.load(SeqCst) == 0 { sold.fetch_add(1, SeqCst); };
                   std::thread::scope(|scope| _ = [scope.spawn(sell), scope.spawn(sell)]);
                   assert!(sold.into_inner() == 1, "sold twice");
               }
           }"#,
    );
    let ran = project.runq("test");
    assert_replays(&project, ran.says(KEEPING).says("a member"));
}

#[test]
#[ignore = "builds a project"]
fn slow_a_race_is_found_on_real_tokio_and_neither_build_spoils_the_other() {
    let project = Fixture::checked_in("examples/seats");
    project.runq("test --no-run").exits(0);
    let ran = project.runq("test --no-swap --schedules 1000");
    assert!(assert_replays(&project, &ran).contains("--no-swap"));
    let ran = project.runq("test --no-run");
    ran.exits(0).never_says("Compiling").never_says("Resolving");
}

#[test]
#[ignore = "builds a project"]
fn slow_a_race_is_found_on_a_locked_old_tokio() {
    let project = Fixture::empty();
    let manifest = "[dependencies]\ntokio = { version = '1', features = ['full'] }";
    let source = include_str!("../../../examples/seats/src/lib.rs");
    project.package(".", "app", manifest);
    project.file("src/lib.rs", source);
    project.cargo("update tokio --precise 1.20.6").exits(0);
    let ran = project.runq("test --schedules 1000");
    ran.says("it is 1.20.6").never_says("Upgrading tokio");
    assert_replays(&project, &ran);
}
