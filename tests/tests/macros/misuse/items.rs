#[runq_exec::main]
struct NotAFunction;

#[runq_exec::test]
#[test]
async fn marked_twice() {}

#[runq_exec::main]
fn main() {}
