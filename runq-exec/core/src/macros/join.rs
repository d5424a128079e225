//! `join!` and `try_join!`.

/// Runs up to 64 futures concurrently within the current task, and gives a tuple of their outputs.
///
/// It is used inside `async` code, without `.await`, and allocates nothing. Each future is dropped
/// as soon as it ends.
///
/// The first poll takes the futures in the order written, and each later poll starts one further
/// on. After `biased;` every poll takes them in the order written.
///
/// ```
/// runq_exec::block_on(async {
///     let (number, word) = runq_exec::join!(async { 1 }, async { "two" });
///     assert_eq!((number, word), (1, "two"));
/// });
/// ```
#[macro_export]
macro_rules! join {
    (biased; $($future:expr),* $(,)?) => {
        $crate::__with_branch_names!(__join [] (join true) $($future,)*)
    };
    ($($future:expr),* $(,)?) => {
        $crate::__with_branch_names!(__join [] (join false) $($future,)*)
    };
}

/// Like [`join!`], for futures that give a `Result`: all the values, or else the first error.
///
/// At the first error, the other futures and the values so far are dropped.
///
/// ```
/// use std::future::{pending, ready};
///
/// runq_exec::block_on(async {
///     let never = pending::<Result<u8, &str>>();
///     assert_eq!(runq_exec::try_join!(never, ready(Err::<u8, _>("no"))), Err("no"));
/// });
/// ```
#[macro_export]
macro_rules! try_join {
    (biased; $($future:expr),* $(,)?) => {
        $crate::__with_branch_names!(__join [] (try_join true) $($future,)*)
    };
    ($($future:expr),* $(,)?) => {
        $crate::__with_branch_names!(__join [] (try_join false) $($future,)*)
    };
}

/// Takes the unused branch names, the branches read so far, the mode, and the futures still to read.
#[doc(hidden)]
#[macro_export]
macro_rules! __join {
    // Hygiene makes each step's `future` a different variable.
    ([$name:ident $index:tt $($names:tt)*] [$($read:tt)*] $mode:tt $next:expr, $($rest:tt)*) => {
        $crate::__join!([$($names)*] [$($read)* ($index future $next)] $mode $($rest)*)
    };
    ([] $read:tt $mode:tt $($rest:tt)+) => {
        ::core::compile_error!("`join!` and `try_join!` take at most 64 futures")
    };

    ($names:tt [] (join $biased:tt)) => { async {}.await };
    ($names:tt [] (try_join $biased:tt)) => { async { ::core::result::Result::Ok(()) }.await };
    ($names:tt [$(($index:tt $future:ident $init:expr))+] ($kind:ident $biased:tt)) => {{
        let ($($future,)+) = ($($init,)+);
        let mut branches = $crate::__macros::Branches::new($biased);
        $(
            let $future = ::core::pin::pin!(::core::option::Option::Some($crate::__macros::Joined::Running {
                future: ::core::future::IntoFuture::into_future($future),
            }));
            let mut $future = $crate::__macros::Guarded::new($future);
            branches.set($index, true);
        )+
        ::core::future::poll_fn(|cx| {
            for branch in branches.join_round() {
                let poll = match branch {
                    $($index => $crate::__join!(@poll $kind $future cx),)+
                    _ => ::core::unreachable!(),
                };
                branches.set(branch, poll.is_pending());
            }
            if branches.is_empty() {
                ::core::task::Poll::Ready($crate::__join!(@outputs $kind $($future)+))
            } else {
                ::core::task::Poll::Pending
            }
        })
        .await
    }};

    (@poll join $future:ident $cx:ident) => { $future.pinned().poll($cx) };
    (@poll try_join $future:ident $cx:ident) => {
        match $future.pinned().try_poll($cx) {
            ::core::task::Poll::Ready(::core::result::Result::Err(error)) => {
                return ::core::task::Poll::Ready(::core::result::Result::Err(error));
            }
            poll => poll,
        }
    };
    (@outputs join $($future:ident)+) => { ($($future.pinned().take(),)+) };
    (@outputs try_join $($future:ident)+) => {
        ::core::result::Result::Ok(($($future.pinned().take_ok(),)+))
    };
}
