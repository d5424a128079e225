#[runq_exec::main(exclusiv)]
async fn unknown() {}

#[runq_exec::main("exclusive")]
async fn quoted() {}

#[runq_exec::main(exclusive, exclusive)]
async fn twice() {}

#[runq_exec::test(exclusive = true)]
async fn with_a_value() {}

#[runq_exec::main(crate = runq_exec)]
async fn unquoted_path() {}

#[runq_exec::main(crate = "runq-exec")]
async fn not_a_path() {}

fn main() {
    unknown();
}
