//! Descriptors that are simulated at libc.

use std::io::ErrorKind;
use std::net::TcpListener;

use super::verdicts::assert_only_racy_fail;
use super::{project, search, search_with};
use crate::fixture::Fixture;

/// The cases of `tests/kernel` that use something which the simulation does not model.
const NOT_MODELLED: [&str; 8] = [
    "connecting_to_no_family_disconnects::v",
    "disconnecting_gives_up_a_port_that_the_kernel_chose",
    "epoll_pwait_lets_a_pending_signal_in",
    "fcntl_rejects_a_negative_floor_and_unknown_commands",
    "ip_pktinfo_chooses_the_source",
    "ppoll_lets_a_pending_signal_in_and_is_not_restarted",
    "socket_rejects_what_does_not_exist",
    "unknown_and_read_only_options_are_refused",
];

fn assert_agrees_with_the_kernel(schedules: u32) {
    let (ran, lines) = search(
        &project(),
        &format!("--test kernel --schedules {schedules}"),
    );
    for (name, line) in &lines {
        let reason = line["reason"].as_str().unwrap_or_default();
        match NOT_MODELLED.iter().any(|it| name.contains(it)) {
            true => assert!(reason.ends_with("which is not modelled"), "{line}"),
            false => assert_eq!(line["outcome"], "passed", "{line}\n{}", ran.stderr),
        }
    }
    ran.exits(0).never_says("left out");
}

#[test]
#[ignore = "builds a project"]
fn one_body_of_tests_passes_on_the_kernel_and_in_the_simulation() {
    assert_agrees_with_the_kernel(5);
    search(&project(), "--test kernel --real").0.exits(0);
}

#[test]
#[ignore = "builds a project"]
fn slow_the_kernels_tests_pass_a_longer_search() {
    assert_agrees_with_the_kernel(100);
}

#[test]
#[ignore = "builds a project"]
fn races_between_calls_are_found_and_replay() {
    let project = project();
    let found = search(&project, "--test descriptors --schedules 100");
    assert_only_racy_fail(&found, 100);
    for (name, line) in found.1.iter().filter(|it| it.0.ends_with("racy")) {
        let words = format!(
            "--test descriptors --replay {}",
            line["token"].as_str().unwrap()
        );
        assert_eq!(search(&project, &words).1[name]["kind"], "panic", "{line}");
    }
    (found.0)
        .says("which another socket has just freed")
        .says("wait for no reason");
}

#[test]
#[ignore = "builds a project"]
fn no_connection_of_a_schedule_reaches_a_real_server() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let port = server.local_addr().unwrap().port().to_string();
    let words = "--test verdicts --schedules 5 -- --ignored tries_every_way_out";
    let (ran, _) = search_with(&project(), words, &[("SEARCHED_PORT", port.as_ref())]);
    ran.exits(0).says("1 passed");
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
#[ignore = "builds a project"]
fn slow_programs_that_do_their_own_io_are_searched() {
    let project = Fixture::checked_in("tests/clients");
    let words = "--features programs --test programs --schedules 200";
    assert_only_racy_fail(&search(&project, words), 200);
}
