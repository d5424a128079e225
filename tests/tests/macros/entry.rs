use std::cell::RefCell;
use std::error::Error;
use std::fmt::Display;
use std::num::ParseIntError;
use std::process::Command;
use std::rc::Rc;

use runq_exec::{spawn, yield_now};

/// The order of the steps of two tasks that each yield once.
async fn order() -> String {
    let log = Rc::new(RefCell::new(String::new()));
    let handles = ['a', 'b'].map(|name| {
        let log = log.clone();
        spawn(async move {
            log.borrow_mut().push(name);
            yield_now().await;
            log.borrow_mut().push(name);
        })
    });
    for handle in handles {
        handle.await.unwrap();
    }
    log.take()
}

async fn let_a_detached_task_panic() {
    drop(spawn(async { panic!("nobody joins this") }));
    spawn(async {}).await.unwrap();
}

#[test]
fn main_is_fair_unless_asked_to_be_exclusive() {
    #[runq_exec::main]
    async fn fair() -> String {
        order().await
    }
    #[runq_exec::main(exclusive)]
    async fn exclusive() -> String {
        order().await
    }
    assert_eq!(fair(), "abab");
    assert_eq!(exclusive(), "aabb");
}

#[runq_exec::test(fixed)]
async fn a_test_is_fair() {
    assert_eq!(order().await, "abab");
}

#[runq_exec::test(exclusive, fixed)]
async fn a_test_can_be_exclusive() {
    assert_eq!(order().await, "aabb");
}

#[runq_exec::test(real, exclusive)]
async fn a_real_test_can_be_exclusive() {
    assert_eq!(order().await, "aabb");
}

#[test]
fn the_return_type_guides_question_marks_and_coercions() {
    #[runq_exec::main]
    async fn parse(text: &str) -> Result<Box<dyn Display>, Box<dyn Error>> {
        if text.is_empty() {
            return Ok(Box::new("nothing"));
        }
        Ok(Box::new(text.parse::<u8>()?))
    }
    assert_eq!(parse("").unwrap().to_string(), "nothing");
    assert_eq!(parse("7").unwrap().to_string(), "7");
    assert!(parse("x").err().unwrap().is::<ParseIntError>());
}

#[runq_exec::test]
async fn a_test_may_return_a_result() -> Result<(), Box<dyn Error>> {
    assert_eq!(spawn(async { "7".parse::<u8>() }).await??, 7);
    Ok(())
}

#[test]
fn visibility_generics_receivers_and_opaque_returns_are_kept() {
    mod inner {
        pub struct Stack<T>(pub Vec<T>);

        impl<T> Stack<T> {
            #[runq_exec::main]
            pub async fn push<U>(&mut self, mut item: Option<U>) -> &T
            where
                U: Into<T>,
            {
                self.0.extend(item.take().map(U::into));
                self.0.last().unwrap()
            }

            #[runq_exec::main]
            pub(super) async fn items(self) -> Option<impl Iterator<Item = T>> {
                Some(self.0.into_iter())
            }
        }
    }
    let mut stack = inner::Stack(vec![1_u32]);
    assert_eq!(*stack.push(Some(2_u8)), 2);
    assert!(stack.items().unwrap().eq([1, 2]));
}

#[test]
#[deny(unused_variables, non_snake_case)]
fn outer_and_inner_attributes_are_kept() {
    #[runq_exec::main]
    #[allow(non_snake_case, clippy::mixed_attributes_style)]
    async fn Loud() -> u8 {
        #![allow(unused_variables)]
        let unused = 0;
        1
    }
    assert_eq!(Loud(), 1);
}

#[test]
fn the_library_may_be_reached_by_a_path() {
    mod facade {
        pub use runq_exec as executor;
    }
    #[runq_exec::main(crate = "facade::executor", exclusive)]
    async fn run() -> String {
        order().await
    }
    assert_eq!(run(), "aabb");
}

#[test]
#[should_panic(expected = "the only way out")]
fn main_may_never_return() {
    #[runq_exec::main]
    async fn serve() -> ! {
        panic!("the only way out")
    }
    serve()
}

#[test]
fn main_carries_on_after_a_detached_task_panics() {
    #[runq_exec::main]
    async fn run() -> &'static str {
        let_a_detached_task_panic().await;
        "carried on"
    }
    assert_eq!(run(), "carried on");
}

#[runq_exec::test(real)]
#[should_panic(expected = "nobody joins this")]
async fn a_detached_tasks_panic_fails_a_test() {
    let_a_detached_task_panic().await;
}

#[runq_exec::test]
#[should_panic(expected = "nobody joins this")]
async fn a_detached_tasks_panic_fails_a_simulated_test() {
    let_a_detached_task_panic().await;
}

#[should_panic(expected = "on purpose")]
#[runq_exec::test]
async fn should_panic_may_come_first() {
    yield_now().await;
    panic!("on purpose");
}

#[runq_exec::test]
#[ignore = "fails on purpose; the next test runs it"]
async fn returns_an_error() -> Result<(), ParseIntError> {
    "x".parse::<u8>()?;
    Ok(())
}

#[test]
fn an_ignored_test_runs_only_on_request_and_its_error_fails_it() {
    let run = |extra: &[&str]| {
        let mut harness = Command::new(std::env::current_exe().unwrap());
        harness
            .args(["--exact", "entry::returns_an_error"])
            .args(extra);
        String::from_utf8(harness.output().unwrap().stdout).unwrap()
    };
    assert!(run(&[]).contains("0 passed; 0 failed; 1 ignored"));
    assert!(run(&["--ignored"]).contains("0 passed; 1 failed; 0 ignored"));
}

#[test]
fn arrows_and_parentheses_in_generics_are_not_the_functions_own() {
    #[runq_exec::main]
    async fn call<F: Fn(u8) -> Option<(u8, u8)>, const N: usize>(f: F) -> Box<dyn Display> {
        if N == 0 {
            return Box::new("none");
        }
        Box::new(f(1).unwrap().1)
    }
    assert_eq!(call::<_, 1>(|n| Some((n, n + 1))).to_string(), "2");
}

#[test]
fn a_function_may_be_put_together_by_another_macro() {
    macro_rules! define {
        ($(#[$attribute:meta])* $visibility:vis $name:ident($option:meta, $path:literal) -> $output:ty $body:block) => {
            #[runq_exec::main($option, crate = $path)]
            $(#[$attribute])*
            $visibility async fn $name() -> $output $body
        };
    }
    define!(#[inline] pub(crate) run(exclusive, "::runq_exec") -> Option<String> { Some(order().await) });
    assert_eq!(run().unwrap(), "aabb");
    define!(private(exclusive, "runq_exec") -> (u8, u8) { (1, 2) });
    assert_eq!(private(), (1, 2));
}

#[test]
fn another_macro_may_pass_a_whole_function() {
    macro_rules! on_executor {
        ($function:item) => {
            #[runq_exec::main]
            $function
        };
    }
    on_executor! {
        pub(crate) async unsafe fn run<const N: usize>() -> std::array::IntoIter<u8, { 1 + 1 }>
        where
            [u8; N]: Default,
        {
            [N as u8; 2].into_iter()
        }
    }
    // SAFETY: it asks for nothing.
    assert!(unsafe { run::<3>() }.eq([3, 3]));
}
