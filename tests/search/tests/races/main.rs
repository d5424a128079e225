//! Each race twice: `racy` must be found, and `fixed` must pass.

mod tasks;
mod threads;

macro_rules! races {
    ($($module:ident::$name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test(flavor = "multi_thread")]
            async fn racy() {
                super::$module::$name(false).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn fixed() {
                super::$module::$name(true).await;
            }
        }
    )*};
}

races![
    tasks::flag_then_wait,
    tasks::limit_then_count,
    tasks::read_then_write,
    tasks::two_locks,
    tasks::lock_twice,
    tasks::load_then_store,
    tasks::flag_then_wait_for_job,
    tasks::limit_then_count_in_job,
    tasks::map_guard_across_await,
    tasks::map_check_then_insert,
    tasks::last_owner,
    tasks::torn_pair,
    tasks::parent_notifies,
    tasks::abort_after_start,
    threads::condvar_without_lock,
    threads::parking_lot_twice,
    threads::queue_length_then_pop,
    threads::two_preemptions,
    threads::peak_read_twice,
    threads::thread_and_task_deadlock,
    threads::four_at_once,
    threads::limit_of_three,
    threads::among_private_calls,
    threads::after_harmless_race,
];
