//! Other programs, which keep every core busy.

use std::io::{self, Read};
use std::process::{self, Child, Command, Stdio};
use std::thread;

/// Runs `measure` beside one spinning process for each core.
pub fn beside_spinners<T>(measure: impl FnOnce() -> T) -> T {
    let cores = core_affinity::get_core_ids().expect("cannot list the cores");
    let spinners: Vec<_> = cores.iter().map(|core| start(core.id)).collect();
    let figure = measure();
    for mut spinner in spinners {
        // Waiting closes its input.
        let status = spinner.wait().expect("cannot wait for a spinner");
        assert!(status.success(), "a spinner failed: {status}");
    }
    figure
}

fn start(core: usize) -> Child {
    let program = std::env::current_exe().expect("the benchmark cannot find its own file");
    let mut command = Command::new(program);
    command.args(["--spin", &core.to_string()]);
    let spinner = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut spinner = spinner.expect("cannot start a spinner");
    let mut output = spinner.stdout.take().expect("it is piped");
    output
        .read_exact(&mut [0])
        .expect("a spinner did not start");
    spinner
}

/// Prints a line, and spins until standard input ends. So it cannot outlive the benchmark.
pub fn spin(core: usize) -> ! {
    core_affinity::set_for_current(core_affinity::CoreId { id: core });
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(0);
    });
    println!();
    loop {
        // Not `spin_loop`, which would give way to the core's other hardware thread.
        std::hint::black_box(());
    }
}
