#[runq_exec::test(schedule = 10)]
async fn unknown() {}

#[runq_exec::test(seed = 1, seed = 2)]
async fn twice() {}

#[runq_exec::test(real, schedules = 10)]
async fn real_and_searched() {}

#[runq_exec::test(fixed, real)]
async fn real_and_fixed() {}

#[runq_exec::test(schedules)]
async fn no_value() {}

#[runq_exec::test(schedules = 0)]
async fn zero() {}

#[runq_exec::test(seed = "random")]
async fn quoted() {}

#[runq_exec::test(seed = -1)]
async fn negative() {}

#[runq_exec::test(schedules = 10 seed = 1)]
async fn no_comma() {}

#[runq_exec::test(max_time = 30)]
async fn no_unit() {}

#[runq_exec::test(exclusive)]
fn plain_and_exclusive() {}

#[runq_exec::test]
async fn with_a_parameter(count: u8) {}

#[runq_exec::main(schedules = 10)]
async fn main() {}
