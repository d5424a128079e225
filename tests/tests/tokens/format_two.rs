//! Tokens of format 2. The comment above each says which kinds of entry it holds.

use std::time::Duration;

use futures::{AsyncReadExt, AsyncWriteExt};
use runq_exec::net::{TcpListener, TcpStream};
use runq_exec::sim::Sim;
use runq_exec::time::{Instant, sleep, timeout};
use runq_exec::{spawn, spawn_blocking, yield_now};
use runq_exec_tests::Log;

use crate::programs;
use crate::replay::assert_replays;

const MS: Duration = Duration::from_millis(1);

/// Sends a long reply and resets the connection.
async fn reset_reply(log: Log) {
    let listener = TcpListener::bind("127.0.0.1:80").await.unwrap();
    let mut client = TcpStream::connect("127.0.0.1:80").await.unwrap();
    let (mut server, _) = listener.accept().await.unwrap();
    log.push(server.write(&[0; 60_000]).await.unwrap());
    log.push(server.try_write(&[0; 10]).is_ok());
    server.set_zero_linger().unwrap();
    drop(server);
    let mut bytes = Vec::new();
    log.push(client.read_to_end(&mut bytes).await.is_ok());
    log.push(bytes.len());
}

async fn awaited_job(log: Log) {
    let job_log = log.clone();
    let job = spawn_blocking(move || {
        // A search lets a job last only if it really does.
        std::thread::sleep(2 * MS);
        job_log.push("job");
    });
    log.push(timeout(MS, job).await.is_ok());
}

async fn nap_beside_a_spin(log: Log) {
    let start = Instant::now();
    spawn(async {
        loop {
            yield_now().await;
        }
    });
    sleep(MS).await;
    log.push(start.elapsed().as_micros());
    log.push(runq_exec::sim::choose(2));
}

#[test]
fn nested_tasks_replay() {
    let tokens = [
        // hold
        (
            "runq2-aiaaakft6hoejkr3xjaaa3jdyojj4khfjiamtfc",
            0x5d33b1edcd8de224,
        ),
    ];
    assert_replays(Sim::new(), programs::tasks, &tokens);
}

#[test]
fn random_numbers_replay() {
    let tokens = [
        // seed, hold
        (
            "runq2-ayaiy6lsyiaaakft6hoejkr3xjaaa3jdyojj4khfjqautbd",
            0x1f8ae360b9883a33,
        ),
    ];
    assert_replays(Sim::new(), programs::draws, &tokens);
}

#[test]
fn select_join_scope_and_choose_replay() {
    let tokens = [
        // join! order
        ("runq2-aqacaau4fycaroycsuvaqaag6f", 0xd2e8061be3a135ab),
        // budget
        ("runq2-aqaebau4fycaroycsuvaqams6e", 0x3409913742d88875),
        // select! order
        ("runq2-aqaaaau4fycaroycsuvaab4a2d", 0x914b5cfec91e6350),
        // scope order
        ("runq2-aqaeaau4fycaroycsuvgqa445g", 0x2e8aafa0294c7cc1),
        // hold
        (
            "runq2-aiaaakft6hoejkr3xjaaqsxalae2bliswsaerlc",
            0x7ffb84a1ca58dd77,
        ),
    ];
    assert_replays(Sim::new(), programs::combinators, &tokens);
}

#[test]
fn late_timers_replay() {
    let tokens = [
        // jitter, late task
        ("runq2-aabayekpcyeaqsxalae2bliswcaeac5m", 0x047e22fd1858813f),
        // timer tie
        ("runq2-aqaiaaaaaaaaaaaaaaaaqa4nxa", 0x7a436c13bb09c6fd),
        // hold
        (
            "runq2-aiaaakft6hoejkr3xjaaa3jdyojj4khfjiamtfc",
            0xcff9d1342e409359,
        ),
    ];
    assert_replays(Sim::new(), programs::timers, &tokens);
}

#[test]
fn blocking_jobs_replay() {
    let tokens = [
        // hold
        (
            "runq2-aiaaakft6hoejkr3xjaaa3jdyojj4khfjiamtfc",
            0x9bf2408af38c4376,
        ),
    ];
    assert_replays(Sim::new(), programs::blocking, &tokens);
}

#[test]
fn slow_jobs_replay() {
    let tokens = [
        // job lasts
        ("runq2-aqambaqkzu7rdjsk46naqaa6dh", 0xfc961e47c5d62067),
    ];
    assert_replays(Sim::new(), awaited_job, &tokens);
}

#[test]
fn late_bytes_replay() {
    let tokens = [
        // jitter, late bytes
        ("runq2-aabayekpcqgaa3jdyojj4khfjiaeqwo5", 0x3d3c5fb8f0c8cac4),
        // budget
        ("runq2-aqaebauswvh33ihlll6aqaqonb", 0x48128d5a931d69b0),
        // jitter, late task
        ("runq2-aabayekpcyeaqsxalae2bliswcaca2qk", 0xf216deee010d4d14),
        // hold
        (
            "runq2-aiaaammth6nskfp5wlaaakft6hoejkr3xraqwud",
            0x2686063f7289adb8,
        ),
    ];
    assert_replays(Sim::new(), programs::tcp, &tokens);
}

#[test]
fn buffers_and_resets_replay() {
    let tokens = [
        // short write, lost unsent bytes
        (
            "runq2-aqaqbau4fycaroycsuvcqaiaziaaabisid",
            0x53e384c093cae7ed,
        ),
        // full buffer
        ("runq2-aqaobau4fycaroycsuvaqayeyc", 0x11052b18a7579a5b),
    ];
    assert_replays(Sim::new(), reset_reply, &tokens);
}

#[test]
fn hosts_with_faults_replay() {
    let tokens = [
        // latency
        ("runq2-aqayaayo2awlkcx2jjcaqbukvc", 0x12a6600141172943),
        // partition
        ("runq2-aqa2aau4fycaroycsuvaqayoxb", 0x2a0a85ac968f9884),
        // split
        ("runq2-aqauaaus5hep57ktkuzbadqf6b", 0x431441ed9bbbbb06),
        // crash
        ("runq2-aqa4aayo2awlkcx2jjcaqaikfc", 0xbb1dd0a7ef370ec6),
        // hold
        (
            "runq2-aiaaqsxalae2bliswsaaa3jdyojj4khfjqacczc",
            0x8d4d33abceb53cf2,
        ),
    ];
    assert_replays(Sim::new(), programs::hosts, &tokens);
}

#[test]
fn spins_replay() {
    let tokens = [
        // time under a spin, choose
        ("runq2-aibi7biajaak6cmbqihmbj2kaia2jzd", 0x313f5e1a8e73b9e7),
    ];
    assert_replays(Sim::new().max_steps(2000), nap_beside_a_spin, &tokens);
}
