//! Programs that the compiler must refuse. Each has a corrected version that must run, so a
//! refusal cannot come from a slip in what they share. Nightly's rustdoc also checks the error's code.

/// Makes two doctests: `given` followed by `accepts`, and `given` followed by `refuses`.
macro_rules! refusals {
    ($(
        $name:ident {
            $(given { $($given:tt)* })?
            accepts { $($accepted:tt)* }
            refuses $($code:ident)? { $($refused:tt)* }
        }
    )*) => {$(
        mod $name {
            #[doc = doctest!("rust", $($($given)*)? $($accepted)*)]
            mod accepted {}
            #[doc = doctest!(
                concat!("compile_fail" $(, ",", stringify!($code))?),
                $($($given)*)? $($refused)*
            )]
            mod refused {}
        }
    )*};
}

macro_rules! doctest {
    ($kind:expr, $($body:tt)*) => {
        concat!(
            "```", $kind, "\n",
            "use std::{future::poll_fn, rc::Rc, sync::Arc, task::Poll::Ready};\n",
            "use runq_exec::{Executor, JoinHandle, scope, spawn, spawn_blocking};\n",
            "let ex = Executor::fair();\n",
            "let _entered = ex.enter();\n",
            stringify!($($body)*),
            "\n```"
        )
    };
}

// What goes to another thread must be `Send`.
refusals! {
    a_local_future_through_a_handle {
        given { let (shared, local) = (Arc::new(1), Rc::new(1)); }
        accepts { ex.handle().spawn(poll_fn(move |_| Ready(*shared.clone()))); }
        refuses E0277 { ex.handle().spawn(poll_fn(move |_| Ready(*local.clone()))); }
    }
    a_local_output_through_a_handle {
        accepts { ex.handle().spawn(poll_fn(|_| Ready(Arc::new(1)))); }
        refuses E0277 { ex.handle().spawn(poll_fn(|_| Ready(Rc::new(1)))); }
    }
    a_local_blocking_job {
        given { let (shared, local) = (Arc::new(1), Rc::new(1)); }
        accepts { spawn_blocking(move || drop(shared)); }
        refuses E0277 { spawn_blocking(move || drop(local)); }
    }
    a_local_output_of_a_blocking_job {
        accepts { spawn_blocking(|| Arc::new(1)); }
        refuses E0277 { spawn_blocking(|| Rc::new(1)); }
    }
}

// A task may outlive whoever spawned it.
refusals! {
    a_task_that_borrows {
        given { let text = String::new(); }
        accepts { ex.spawn(async move { text.len() }); }
        refuses E0373 { ex.spawn(async { text.len() }); }
    }
    a_remote_task_that_borrows {
        given { let text = String::new(); }
        accepts { ex.handle().spawn(async move { text.len() }); }
        refuses E0373 { ex.handle().spawn(async { text.len() }); }
    }
    a_handle_whose_output_gains_lifetime {
        accepts { fn cast<'a>(task: JoinHandle<&'static u8>) -> JoinHandle<&'a u8> { task } }
        refuses { fn cast<'a>(task: JoinHandle<&'a u8>) -> JoinHandle<&'static u8> { task } }
    }
    a_guard_that_outlives_its_executor {
        given { let other = Executor::fair(); let guard = other.enter(); }
        accepts { drop(guard); drop(other); }
        refuses E0505 { drop(other); drop(guard); }
    }
}

// Nothing leaves a scope, and no child outlives what it borrows.
refusals! {
    a_child_that_borrows_from_the_body {
        accepts { ex.block_on(scope(async |s| { let n = 1; s.spawn(async move { n + 1 }); })); }
        refuses E0373 { ex.block_on(scope(async |s| { let n = 1; s.spawn(async { n + 1 }); })); }
    }
    a_childs_handle_returned_from_the_scope {
        accepts { ex.block_on(scope(async |s| s.spawn(async {}).await)); }
        refuses { ex.block_on(scope(async |s| s.spawn(async {}))); }
    }
    a_childs_handle_stored_outside_the_scope {
        given { let mut kept = None; }
        accepts { ex.block_on(scope(async |s| kept = Some(s.spawn(async {}).await))); }
        refuses { ex.block_on(scope(async |s| kept = Some(s.spawn(async {})))); }
    }
    a_scope_given_to_a_task {
        accepts { ex.block_on(scope(async |s| { s.spawn(async move { s.spawn(async {}); }); })); }
        refuses E0521 { ex.block_on(scope(async |s| { spawn(async move { s.spawn(async {}); }); })); }
    }
    a_scope_that_outlives_what_its_children_borrow {
        given {
            let text = String::new();
            let future = scope(async |s| s.spawn(async { text.len() }).await);
        }
        accepts { ex.block_on(future); drop(text); }
        refuses E0505 { drop(text); ex.block_on(future); }
    }
}
