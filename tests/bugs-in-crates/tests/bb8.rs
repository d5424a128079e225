use std::convert::Infallible;
use std::time::Duration;

use bb8::{ManageConnection, Pool};
use tokio::task::JoinSet;

struct Manager {
    connections_break: bool,
}

#[async_trait::async_trait]
impl ManageConnection for Manager {
    type Connection = ();
    type Error = Infallible;

    async fn connect(&self) -> Result<(), Infallible> {
        Ok(())
    }

    async fn is_valid(&self, _: &mut ()) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, _: &mut ()) -> bool {
        self.connections_break
    }
}

fn pool(size: u32, connections_break: bool) -> Pool<Manager> {
    Pool::builder()
        .max_size(size)
        .connection_timeout(Duration::from_secs(1))
        .build_unchecked(Manager { connections_break })
}

async fn two_callers_share_a_connection_that_breaks() {
    let pool = pool(1, true);
    let mut callers = JoinSet::new();
    for pool in [pool.clone(), pool] {
        callers.spawn(async move { drop(pool.get().await.unwrap()) });
    }
    callers.join_all().await;
}

#[tokio::test]
async fn a_broken_connection_is_replaced() {
    two_callers_share_a_connection_that_breaks().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_broken_connection_is_replaced_across_threads() {
    two_callers_share_a_connection_that_breaks().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn two_callers_open_two_connections() {
    let pool = pool(10, false);
    drop(pool.get().await.unwrap());
    let _held = (pool.get().await.unwrap(), pool.get().await.unwrap());
    assert_eq!(pool.state().connections, 2);
}
