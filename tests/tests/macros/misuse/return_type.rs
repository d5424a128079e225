#[runq_exec::main]
async fn count() -> u8 {
    true
}

fn main() {}
