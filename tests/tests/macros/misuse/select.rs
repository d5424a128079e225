use std::future::ready;

use runq_exec::{join, select};

async fn malformed() {
    select! {}
    select! { n = ready(1); n }
    select! { else => {} _ = ready(1) => {} }
    join!(ready(1); ready(2));
}

fn main() {}
