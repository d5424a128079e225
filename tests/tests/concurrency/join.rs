use std::future::{Ready, pending, poll_fn, ready};
use std::task::Poll;

use runq_exec::{join, try_join};
use runq_exec_tests::{DropCounter, Log, yield_times};

use crate::run;

#[test]
fn outputs_come_in_the_order_written() {
    struct Request;
    impl IntoFuture for Request {
        type Output = char;
        type IntoFuture = Ready<char>;
        fn into_future(self) -> Ready<char> {
            ready('c')
        }
    }
    run(async || {
        let slow = async {
            yield_times(3).await;
            1
        };
        assert_eq!(join!(slow, ready("b"), Request,), (1, "b", 'c'));
        assert_eq!(join!(&mut ready(1)), (1,));
        let () = join!();
        assert_eq!(try_join!(), Ok::<(), ()>(()));
    });
}

#[test]
fn each_poll_starts_one_branch_later_unless_biased() {
    run(async || {
        let log = Log::new();
        let branch = |name| log.yielder(name, 3);
        join!(branch("a"), branch("b"), branch("c"));
        assert_eq!(log.take(), "a1 b1 c1 b2 c2 a2 c3 a3 b3");
        join!(biased; branch("a"), branch("b"), branch("c"));
        assert_eq!(log.take(), "a1 b1 c1 a2 b2 c2 a3 b3 c3");
    });
}

#[test]
fn a_future_is_dropped_as_soon_as_it_ends() {
    run(async || {
        let drops = DropCounter::new();
        let token = drops.token();
        let first = poll_fn(move |_| {
            let _owned = &token;
            Poll::Ready(())
        });
        assert_eq!(join!(first, async { drops.count() }), ((), 1));
    });
}

#[test]
fn try_join_gives_every_value_or_drops_the_rest_at_the_first_error() {
    run(async || {
        let both = try_join!(biased; ready(Ok::<_, ()>(1)), async { Ok("two") });
        assert_eq!(both, Ok((1, "two")));

        let drops = DropCounter::new();
        let failure = try_join!(
            ready(Ok(drops.token())),
            drops.track(pending::<Result<(), _>>()),
            async {
                yield_times(1).await;
                Err::<(), _>("no")
            },
        );
        assert_eq!(drops.count(), 2);
        assert_eq!(failure.unwrap_err(), "no");
    });
}
