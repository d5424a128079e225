#[runq_exec::main]
async fn main() {
    not_defined().await;
}
