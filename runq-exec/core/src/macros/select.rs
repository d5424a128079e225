//! `select!`.

/// Waits for the first of up to 64 futures, drops them all, and runs the winner's handler.
///
/// ```text
/// select! {
///     biased;                                   // optional
///     pattern = future, if guard => handler,    // the guard is optional
///     else => handler,                          // optional, and last
/// }
/// ```
///
/// A branch may start with one `#[cfg(...)]`. If that is false, the branch is left out.
///
/// 1. The guards are evaluated. A false one disables its branch.
/// 2. Every `future` expression is evaluated, but a disabled branch's is never polled.
/// 3. The futures are polled, within the current task, until one gives a value that matches its
///    pattern. A value that does not match is dropped, and disables its branch.
/// 4. The futures are dropped. To keep one, pass `&mut future`.
/// 5. The winner's handler runs, or `else` if every branch is disabled. A handler may use `.await`,
///    `?`, `return`, `break` and `continue`, and its value is that of the `select!`.
///
/// Polling starts at a branch that the executor draws, so none starves, and the draws are the same
/// in every run. After `biased;` the branches are polled in the order written. Nothing is allocated.
///
/// ```
/// use std::future::{pending, ready};
///
/// runq_exec::block_on(async {
///     let winner = runq_exec::select! {
///         () = pending() => "never ready",
///         Some(word) = ready(None) => word,
///         word = ready("disabled"), if false => word,
///         word = ready("this one") => word,
///     };
///     assert_eq!(winner, "this one");
/// });
/// ```
///
/// # Panics
/// If every branch is disabled and there is no `else`. If several of the futures' destructors panic,
/// only the first panic unwinds.
#[macro_export]
macro_rules! select {
    ($(biased;)?) => {
        ::core::compile_error!("`select!` needs at least one branch: `pattern = future => handler`")
    };
    (biased; $($branches:tt)*) => {
        $crate::__with_branch_names!(__select [] true $($branches)*)
    };
    ($($branches:tt)*) => {
        $crate::__with_branch_names!(__select [] false $($branches)*)
    };
}

/// Takes the unused branch names, the branches read so far, whether the `select!` is biased, and the
/// text still to read. Reading takes one step a branch, which keeps 64 within the recursion limit.
#[doc(hidden)]
#[macro_export]
macro_rules! __select {
    ($names:tt [] $biased:tt else => $otherwise:expr $(,)?) => { $otherwise };
    (
        $names:tt
        [$(($name:ident $index:tt $future:ident $pattern:pat, $init:expr, $handler:expr $(, $guard:expr)?))+]
        $biased:tt
        else => $otherwise:expr $(,)?
    ) => {{
        enum __SelectWinner<$($name,)+> {
            $($name($name),)+
            Nobody,
        }

        let mut winner = {
            let mut branches = $crate::__macros::Branches::new($biased);
            $(
                branches.set($index, true);
                $(branches.set($index, $guard);)?
            )+
            let ($($future,)+) = ($($init,)+);
            $(
                let $future = ::core::pin::pin!(::core::option::Option::Some(
                    ::core::future::IntoFuture::into_future($future)
                ));
                let mut $future = $crate::__macros::Guarded::new($future);
            )+

            ::core::future::poll_fn(|cx| {
                for branch in ::core::task::ready!(branches.select_round(cx)) {
                    match branch {
                        $(
                            #[allow(unreachable_code, unreachable_patterns, unused_mut, unused_variables)]
                            $index => {
                                let poll = ::core::future::Future::poll($future.pinned(), cx);
                                let ::core::task::Poll::Ready(mut output) = poll else { continue };
                                // A pattern moves nothing until its guard passes, so this tests
                                // the output and leaves it whole, whatever the pattern binds.
                                let mut matched = false;
                                match output {
                                    $pattern if { matched = true; false } => ::core::unreachable!(),
                                    _ => {}
                                }
                                if matched {
                                    branches.won_by(branch);
                                    return ::core::task::Poll::Ready(__SelectWinner::$name(output));
                                }
                            }
                        )+
                        _ => ::core::unreachable!(),
                    }
                    branches.set(branch, false);
                }
                if branches.is_empty() {
                    ::core::task::Poll::Ready(__SelectWinner::Nobody)
                } else {
                    ::core::task::Poll::Pending
                }
            })
            .await
        };
        match winner {
            $(__SelectWinner::$name($pattern) => $handler,)+
            __SelectWinner::Nobody => $otherwise,
            #[allow(unreachable_patterns)]
            _ => ::core::unreachable!("the winner of a `select!` no longer matches its pattern"),
        }
    }};
    ($names:tt $read:tt $biased:tt) => {
        $crate::__select!($names $read $biased else => ::core::panic!(
            "every branch of this `select!` is disabled, and it has no `else` branch"
        ))
    };
    ($names:tt $read:tt $biased:tt else $($rest:tt)*) => {
        ::core::compile_error!("`else => handler` must be the last branch of a `select!`")
    };
    ([] $($rest:tt)*) => {
        ::core::compile_error!("`select!` takes at most 64 branches, and an `else`")
    };

    // The compiler removes one of the two blocks before it expands the other.
    (
        [$name:ident $index:tt $($names:tt)*] [$($read:tt)*] $biased:tt #[cfg($($condition:tt)*)]
        $pattern:pat = $init:expr $(, if $guard:expr)? => $handler:block, $($rest:tt)*
    ) => {{
        #[cfg($($condition)*)]
        {
            $crate::__select!(
                [$($names)*] [$($read)* ($name $index future $pattern, $init, $handler $(, $guard)?)]
                $biased $($rest)*
            )
        }
        #[cfg(not($($condition)*))]
        {
            $crate::__select!([$name $index $($names)*] [$($read)*] $biased $($rest)*)
        }
    }};
    (
        [$name:ident $index:tt $($names:tt)*] [$($read:tt)*] $biased:tt #[cfg($($condition:tt)*)]
        $pattern:pat = $init:expr $(, if $guard:expr)? => $handler:block $($rest:tt)*
    ) => {{
        #[cfg($($condition)*)]
        {
            $crate::__select!(
                [$($names)*] [$($read)* ($name $index future $pattern, $init, $handler $(, $guard)?)]
                $biased $($rest)*
            )
        }
        #[cfg(not($($condition)*))]
        {
            $crate::__select!([$name $index $($names)*] [$($read)*] $biased $($rest)*)
        }
    }};
    (
        [$name:ident $index:tt $($names:tt)*] [$($read:tt)*] $biased:tt #[cfg($($condition:tt)*)]
        $pattern:pat = $init:expr $(, if $guard:expr)? => $handler:expr $(, $($rest:tt)*)?
    ) => {{
        #[cfg($($condition)*)]
        {
            $crate::__select!(
                [$($names)*] [$($read)* ($name $index future $pattern, $init, $handler $(, $guard)?)]
                $biased $($($rest)*)?
            )
        }
        #[cfg(not($($condition)*))]
        {
            $crate::__select!([$name $index $($names)*] [$($read)*] $biased $($($rest)*)?)
        }
    }};

    // A block needs no comma after it. Hygiene makes each step's `future` a different variable.
    (
        [$name:ident $index:tt $($names:tt)*] [$($read:tt)*] $biased:tt
        $pattern:pat = $init:expr $(, if $guard:expr)? => $handler:block, $($rest:tt)*
    ) => {
        $crate::__select!(
            [$($names)*] [$($read)* ($name $index future $pattern, $init, $handler $(, $guard)?)]
            $biased $($rest)*
        )
    };
    (
        [$name:ident $index:tt $($names:tt)*] [$($read:tt)*] $biased:tt
        $pattern:pat = $init:expr $(, if $guard:expr)? => $handler:block $($rest:tt)*
    ) => {
        $crate::__select!(
            [$($names)*] [$($read)* ($name $index future $pattern, $init, $handler $(, $guard)?)]
            $biased $($rest)*
        )
    };
    (
        [$name:ident $index:tt $($names:tt)*] [$($read:tt)*] $biased:tt
        $pattern:pat = $init:expr $(, if $guard:expr)? => $handler:expr $(, $($rest:tt)*)?
    ) => {
        $crate::__select!(
            [$($names)*] [$($read)* ($name $index future $pattern, $init, $handler $(, $guard)?)]
            $biased $($($rest)*)?
        )
    };
}
