//! `--weak-memory`.

use super::{Lines, project, search};
use crate::fixture::Fixture;

const OPTIONS: &str = "--test memory --weak-memory --schedules 200 --max-time 5m";

/// Each `bug_` and `allowed_` must have failed, and every other test passed.
fn check_verdicts(lines: &Lines) {
    for (name, line) in lines {
        let fails = name.contains("bug_") || name.contains("allowed_");
        assert_eq!(
            line["outcome"],
            if fails { "failed" } else { "passed" },
            "{line}"
        );
    }
}

#[test]
#[ignore = "builds a project"]
fn litmus_tests_have_the_outcomes_that_the_model_allows() {
    let (_, lines) = search(&project(), &format!("{OPTIONS} litmus::"));
    check_verdicts(&lines);
    let mut failed = lines.values().filter(|it| it["outcome"] == "failed");
    assert!(failed.all(|it| it["stale_reads"].as_u64() > Some(0)));
}

#[test]
#[ignore = "builds a project"]
fn order_that_cannot_be_seen_raises_no_alarm() {
    check_verdicts(&search(&project(), &format!("{OPTIONS} ordered::")).1);
}

#[test]
#[ignore = "builds a project"]
fn races_and_stale_reads_are_named_and_replayed() {
    let project = project();
    let (ran, lines) = search(&project, &format!("{OPTIONS} races::"));
    check_verdicts(&lines);
    let at = |mark: &str| {
        let text = project.read("tests/memory/races.rs");
        let line = text.lines().position(|it| it.contains(mark)).unwrap();
        format!("at tests/memory/races.rs:{}", line + 1)
    };
    let [load, update] = ["// Reads the flag.", "// Sets the flag."].map(at);
    let [stale, missed] = ["// Misses the sleeper.", "// Falls asleep."].map(at);
    ran.never_says("Not repeatable")
        .says(&format!("the read {}, by test", at("// The plain read.")))
        .says(&format!(
            "the write {}, by thread",
            at("// The plain write.")
        ))
        .says(&format!(
            "The `Relaxed` load {load} read the `AcqRel` update {update}."
        ))
        .says(&format!(
            "`Acquire` load {stale} read 0, and miss the `Release` store {missed}"
        ))
        .says(&format!("the free {}", at("// Drops the queue.")))
        .says("/src/array_queue.rs:");
    for (name, kind, deviations) in [
        ("races::bug_relaxed_flag", "data-race", 0),
        ("races::bug_between_tasks", "data-race", 1),
        ("races::bug_lost_wake", "deadlock", 1),
    ] {
        let line = &lines[name];
        assert!(
            line["kind"] == kind && line["deviations"] == deviations,
            "{line}"
        );
        let words = format!("--test memory --replay {}", line["token"].as_str().unwrap());
        let (_, replayed) = search(&project, &format!("{words} --weak-memory"));
        assert_eq!(replayed[name]["message"], line["message"]);
        let without = project.runq(&format!("test {words}"));
        without.exits(2).says("a search with `--weak-memory`");
    }
}

#[test]
#[ignore = "builds a project"]
fn without_the_option_memory_is_sequentially_consistent() {
    let (_, lines) = search(
        &project(),
        "--test memory --schedules 30 -- races:: message_passing::",
    );
    assert!(lines.values().all(|it| it["outcome"] == "passed"));
}

#[test]
#[ignore = "builds a project"]
fn slow_an_allocator_that_cannot_be_followed_is_refused() {
    let main = r#"
        use std::alloc::{GlobalAlloc, Layout};
        use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

        struct Bump(AtomicUsize);
        static mut HEAP: [u8; 1 << 26] = [0; 1 << 26];
        #[global_allocator]
        static BUMP: Bump = Bump(AtomicUsize::new(0));

        unsafe impl GlobalAlloc for Bump {
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
                let used = self.0.fetch_add(layout.size() + layout.align(), Relaxed);
                let start = (&raw mut HEAP).cast::<u8>().wrapping_add(used);
                start.wrapping_add(start.align_offset(layout.align()))
            }
            unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
        }

        fn main() {}
        #[test]
        fn empty() {}
    "#;
    let project = Fixture::app("[package.metadata.runq]\nweak-memory = true", main);
    project.runq("test").exits(2).says("does not use `malloc`");
}

#[test]
#[ignore = "builds a project"]
fn slow_an_allocator_that_counts_is_followed() {
    let main = r#"
        use std::alloc::{GlobalAlloc, Layout, System};
        use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

        struct Counter(AtomicUsize);
        #[global_allocator]
        static COUNTER: Counter = Counter(AtomicUsize::new(0));

        unsafe impl GlobalAlloc for Counter {
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
                self.0.fetch_add(1, SeqCst);
                unsafe { System.alloc(layout) }
            }
            unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
                unsafe { System.dealloc(block, layout) }
            }
        }

        fn main() {}
        #[test]
        fn joins() { std::thread::spawn(|| ()).join().unwrap() }
    "#;
    let project = Fixture::app("[package.metadata.runq]\nweak-memory = true", main);
    project
        .runq("test --schedules 20")
        .exits(0)
        .says("1 passed");
}

#[test]
#[ignore = "builds a project"]
fn slow_a_pass_says_that_a_fence_in_assembly_hid_the_orderings() {
    let fence = if cfg!(target_arch = "aarch64") {
        "dmb ish"
    } else {
        "mfence"
    };
    let main = format!(
        r#"fn main() {{}}
        #[test]
        fn fences() {{ unsafe {{ std::arch::asm!("{fence}") }} }}"#
    );
    let project = Fixture::app("[package.metadata.runq]\nweak-memory = true", &main);
    project
        .runq("test")
        .exits(0)
        .says("their orderings were not checked");
}
