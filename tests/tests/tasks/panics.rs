//! Several panics at once, and panics that nobody receives.

use std::future::{pending, ready};

use futures::FutureExt;
use runq_exec::sim::{FailureKind, Sim};
use runq_exec::task::JoinSet;
use runq_exec::{block_on, join, scope, select, yield_now};
use runq_exec_tests::catch_panic;

struct Bomb(&'static str);

impl Drop for Bomb {
    fn drop(&mut self) {
        panic!("{}", self.0);
    }
}

async fn hold(_bomb: Bomb) {
    pending().await
}

async fn two_outputs() -> JoinSet<Bomb> {
    let set = JoinSet::from_iter(["first", "second"].map(|name| ready(Bomb(name))));
    yield_now().await;
    set
}

fn panic_of<T>(work: impl FnOnce() -> T) -> String {
    catch_panic(|| drop(work())).unwrap_err().message
}

#[test]
fn a_set_unwinds_with_its_first_destructors_panic() {
    assert_eq!(panic_of(|| block_on(two_outputs())), "first");
    assert_eq!(panic_of(|| block_on(two_outputs()).detach_all()), "first");
    let join_all = async {
        let mut set = two_outputs().await;
        set.spawn(async { panic!("task") });
        set.join_all().await
    };
    assert_eq!(panic_of(|| block_on(join_all)), "task");
}

#[test]
fn the_macros_unwind_with_their_first_destructors_panic() {
    let joined = async { join!(ready(Bomb("a")), hold(Bomb("b")), hold(Bomb("c"))) };
    assert_eq!(panic_of(|| joined.now_or_never()), "c");
    let selected = async {
        select! {
            () = hold(Bomb("a")) => {}
            () = hold(Bomb("b")) => {}
            () = ready(()) => {}
        }
    };
    assert_eq!(panic_of(|| block_on(selected)), "b");
}

#[test]
fn a_childs_panic_outlasts_those_of_the_scopes_body() {
    for body_ends in [false, true] {
        let scoped = scope(async |s| {
            s.spawn(hold(Bomb("sibling")));
            s.spawn(async { panic!("child") });
            let bomb = Bomb("body");
            if !body_ends {
                pending::<()>().await;
            }
            bomb
        });
        assert_eq!(panic_of(|| block_on(scoped)), "child");
    }
}

#[test]
fn shutdown_hides_no_panic_from_a_simulation() {
    let search = |joins: bool| {
        Sim::new().schedules(5).check(move || async move {
            let mut set = JoinSet::<()>::new();
            set.spawn(async { panic!("boom") });
            runq_exec::time::settle().await;
            if joins {
                assert!(set.join_next().await.unwrap().is_err());
            }
            set.shutdown().await;
        })
    };
    assert_eq!(search(false).unwrap_err().kind(), FailureKind::Panic);
    search(true).unwrap();
}
