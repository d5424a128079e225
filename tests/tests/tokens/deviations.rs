//! Tokens that list their deviations. The comment above each says which kinds it holds.

use runq_exec::sim::Sim;

use crate::programs;
use crate::replay::{Plain, assert_replays};

#[test]
fn nested_tasks_replay() {
    let tokens = [
        // hold
        ("runq1-aaacqc6hlzucqvwk2bbca2u5", 0x5d33b1edcd8de224),
        // hold
        (
            "runq1-aaacqc6hlzucalitwcgdqamvvsoiqayc2uvqjbeawqgnfmka6nklgehabib7tvmkcqpt2sbzcia43uwmiwambn2ky4acalitwcghqvwk2bbeacfo",
            0xeb7bb17999eeebe2,
        ),
    ];
    assert_replays(Sim::new(), programs::tasks, &tokens);
}

#[test]
fn detached_tasks_replay() {
    let tokens = [
        // hold
        ("runq1-aaacqc6hlzucqvwk2bbca2u5", 0xe00861d6d5c29225),
        // hold
        (
            "runq1-aaacqc6hlzucq3xr5s5gqamvvsoiqa46nmxmhbeaxpd3f3nalnvudciaby53yozoeib7tvmkcao4b",
            0x11d35590a558bb59,
        ),
    ];
    assert_replays(Sim::new(), programs::detached, &tokens);
}

#[test]
fn random_numbers_replay() {
    let tokens = [
        // hold
        ("runq1-aaacqc6hlzucqvwk2bbca2u5", 0x9a02cc0c8698309b),
        // hold
        (
            "runq1-aaacqc6hlzucqvwk2bbcqamvvsoiabuq7zkgfbqjxc",
            0x27fc7b4af778b6eb,
        ),
        // seed
        ("runq1-aaobnbgsoqtln", 0x02dec9db65b732ef),
        // hold, seed
        (
            "runq1-ai2zlrp6giaky7mftkaw2kjheiacqvwk2bbeqc6hlzueaucn",
            0xfe17d885ed8fbea8,
        ),
    ];
    assert_replays(Sim::new(), programs::draws, &tokens);
}

#[test]
fn select_join_scope_and_choose_replay() {
    let tokens = [
        // hold
        ("runq1-aaacqc6hlzucq3xr5s5eqfmp", 0x7ffb84a1ca58dd77),
        // select! order
        ("runq1-aaaeq3xr5s5aqams6b", 0x1c5941bc29da6479),
        // join! order
        ("runq1-aaagq3xr5s5aqamzye", 0xd2e8061be3a135ab),
        // scope order
        ("runq1-aaaiq3xr5s5aqau6kf", 0x3ac6cb6c5db91ebf),
        // choose
        ("runq1-aaawq3xr5s5aqa4dad", 0x581727d196ba930c),
        // select! order, join! order, hold, scope order, choose
        (
            "runq1-aaaeq3xr5s5aqamaxpd3f3babiaky7mftkao7gwlwlbeq3xr5s5cqamaxpd3f3jabyao7gwlw3acac46nmxmhaeaey53yozobiaiq3xr5s5eqaqaxpd3f3nabyco7gwlwdaiqmum",
            0x7cb69b3982a121b6,
        ),
    ];
    assert_replays(Sim::new(), programs::combinators, &tokens);
}

#[test]
fn cancellable_futures_replay() {
    let tokens = [
        // hold
        ("runq1-aaacqc6hlzucq3xr5s5eqfmp", 0x7ba25f07e8d25790),
        // cancel
        ("runq1-aaauq3xr5s5aqamzug", 0x848e56647d8bd246),
        // hold, cancel
        (
            "runq1-aaacqc6hlzucq3xr5s5eaf46nmxmxaeakib7tvmkaiam5cb",
            0x23af841e2b8b6549,
        ),
    ];
    assert_replays(Sim::new(), programs::cancels, &tokens);
}

#[test]
fn spurious_polls_and_new_wakers_replay() {
    let tokens = [
        // hold
        ("runq1-aaacqc6hlzucqvwk2bbca2u5", 0x8a6f457ff2902864),
        // spurious poll
        ("runq1-aaaqqc6hlzuaqayibh", 0xb81b7cbd3b582b1e),
        // new waker
        ("runq1-aaasqc6hlzuaqaq3ff", 0x1b547b5a235792b5),
        // spurious poll, hold, new waker
        (
            "runq1-aaaqqc6hlzuaqaealnvudcea6nklgehabqpt2sbzbib7tvmkcacw2kjheaacqayxjnzqmbulkvsmkbea5skvetgalnvudciabyklf5qady53yozocicw2kjheiacqybu",
            0x5953b4cdcf151738,
        ),
    ];
    assert_replays(Sim::new(), programs::wakers, &tokens);
}

#[test]
fn timers_replay() {
    let tokens = [
        // hold
        ("runq1-aaacqc6hlzucqvwk2bbca2u5", 0xcff9d1342e409359),
        // timer tie
        ("runq1-aaamaaaaaaaaqaubfh", 0x7a436c13bb09c6fd),
        // time passes
        ("runq1-aaaoq3xr5s5aqaunfe", 0x047e22fd1858813f),
        // time passes, hold, timer tie
        (
            "runq1-aaaoq3xr5s5aqaeaf4pwsjfaxpd3f3jabyklf5qaby53yozoeiambn2kymao7gwlwdboq3xr5s5cqayaxpd3f3bacybky7mftcacqdmvvsoiaaeahqfujlbtaiac4eb",
            0x1f8595ab3e5f725b,
        ),
    ];
    assert_replays(Sim::new(), programs::timers, &tokens);
}

#[test]
fn blocking_jobs_replay() {
    let tokens = [
        // hold
        ("runq1-aaacqc6hlzucqvwk2bbca2u5", 0x9bf2408af38c4376),
        // hold
        (
            "runq1-aaacqc6hlzucalitwcgdqamvvsoiqayc2uvqzauzpa",
            0x21b6c471c1738b26,
        ),
    ];
    assert_replays(Sim::new(), programs::blocking, &tokens);
}

#[test]
fn groups_replay() {
    let tokens = [
        // hold
        ("runq1-aaacqvwk2bbcqkiijzccqsfj", 0x6f7daf7c3ef33321),
        // hold
        (
            "runq1-aaacqvwk2bbcq3xr5s5eqaucckkwqa46nmxmxbeaxpd3f3nalnvudcmabqfujlbtbifeuumbbiaky7mftkambn2kymacalitwcgfqc6hlzucqauq7zkgfbyc2uvqjbujha",
            0x8dce4ec289aa7f73,
        ),
    ];
    assert_replays(Sim::new(), programs::groups, &tokens);
}

#[test]
fn a_pool_replays() {
    let tokens = [
        // hold
        ("runq1-aaacartjkfvda56qh3zdapyn", 0x32b62d9100d699b5),
        // early start
        ("runq1-aaakaaaaaaaaqaqaog", 0x496a0330be735527),
        // early start, hold
        (
            "runq1-aaakaaaaaaacqaeachtukkla25bpwtpabqopyt54cylmcj4lciakpvrtbma6ctic72acakbt2nucqxyesyxgqauu6hc7raixh4zo6beaprjerpna25bpwtpabqyzevs2davqj5gkciakk7dr7qaifmkxrsacq2ln4mafakbt2nuequge",
            0xdac91b626811e16f,
        ),
    ];
    assert_replays(Sim::new(), Plain(programs::pool), &tokens);
}

#[test]
fn tcp_replays() {
    let tokens = [
        // hold
        ("runq1-aaacqc6hlzucqvwk2bbca2u5", 0x2686063f7289adb8),
        // split
        ("runq1-aaaya7gvfdsbqayhra", 0xc5bf8f99385d8a78),
        // hold, split, merge
        (
            "runq1-aaaca7gvfdsdalitwcgfagiwt2vpjauanqmhvl7saiaya7gvfdsbacub6nklgedaby4gj",
            0xe72604b0d9d4a386,
        ),
    ];
    assert_replays(Sim::new(), programs::tcp, &tokens);
}

#[test]
fn udp_with_faults_replays() {
    let tokens = [
        // lose
        ("runq1-aaacr3xr5s5aqaqc5h", 0xa956317234fd6e5a),
        // repeat
        ("runq1-aaaer3xr5s5aqae6tb", 0xfb93ce2508791376),
        // reorder
        ("runq1-aaagr3xr5s5aqaamzd", 0xea4282807721a934),
        // repeat, reorder, lose
        (
            "runq1-aaaer3xr5s5aqamcxpd3f3fadqeo7gwlwlacqj46nmxmxbmary53yozociaer3xr5s5eqamcxpd3f3rabyeo7gwlwlbgqhgn",
            0xab6d6fc65043b805,
        ),
    ];
    assert_replays(Sim::new(), programs::udp, &tokens);
}

#[test]
fn hosts_with_faults_replay() {
    let tokens = [
        // hold
        ("runq1-aaacq3xr5s5eqvwk2bbeaypc", 0x8d4d33abceb53cf2),
        // crash, split
        (
            "runq1-aaaarc6hlzuaqaaclnvudcaabad23b3opaamacqx",
            0x2f45494b6f82ebd3,
        ),
        // crash, partition, merge, latency, split
        (
            "runq1-aaaarc6hlzuaqa4baaaaaaaacido7gwlwdacah46nmxmxbeamy53yozoaqbofma",
            0xa1a4db90afeeaa60,
        ),
        // latency
        ("runq1-aaa4q3xr5s5aqaquof", 0xae965be584d4cc8f),
        // partition
        ("runq1-aaa6q3xr5s5aqa44pa", 0x2a0a85ac968f9884),
        // crash
        ("runq1-aaaarc6hlzuaqayftd", 0x12def34cf52a0392),
        // latency, hold, merge, split, crash, partition
        (
            "runq1-aaa4q3xr5s5aqceaf4pwsjfalnvudceaoaaaaaaaaqb4aaaaaaacabublnvudceabqdw2kjheyamqg46nmxmhaeany53yozobiaya7gvfdsbqbqb6nklgehadqd43uwmioaoaiyxjnzqmbeaoqpt2sbzdya6aaaaaaagabyb55qnxhaadqd23b3opiaoavsi",
            0x84bf0cde5f90411f,
        ),
    ];
    assert_replays(Sim::new(), programs::hosts, &tokens);
}

#[test]
fn an_exclusive_executor_replays() {
    let tokens = [
        //
        ("runq1-aaamvec", 0xe5040c76066592e2),
    ];
    assert_replays(Sim::new().exclusive(), programs::tasks, &tokens);
}

/// The first release reads these but never writes them, so they were cut from holds above.
#[test]
fn holds_without_an_end_replay() {
    let tokens = [("runq1-aaaaqc6hlzucqdsq", 0xa1d7a30b366c3c24)];
    assert_replays(Sim::new(), programs::tasks, &tokens);
    let tokens = [("runq1-aaaaqc6hlzucqdsq", 0xeefd1929d3898dfa)];
    assert_replays(Sim::new(), programs::detached, &tokens);
}
