use std::future::ready;

use runq_exec::select;

async fn mistyped() {
    select! { _ = ready(1), if 1 => {} }
    select! { Some(_) = ready(1_u8) => {} }
}

fn main() {}
