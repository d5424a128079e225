//! Tokens that give a run's number in a search. To replay one, every run before it must ask the same
//! questions in the same order, and each strategy must answer them as it did.
//!
//! A random search has six tokens here. In order, their runs are made by URW, by POS, by PCT at
//! depths 2, 1 and 3, and by uniform choice.

use runq_exec::sim::Sim;

use crate::programs;
use crate::replay::{Padded, Plain, assert_replays};

#[test]
fn a_search_of_nested_tasks_repeats() {
    let tokens = [
        ("runq1-aaa6ph4dsf", 0x9ef0a66d2b9f8e10),
        ("runq1-aaa67hq7tc", 0xe633e22b4afc483a),
        ("runq1-aaa67iytwg", 0xd6c2f706c546ff33),
        ("runq1-aaa67ju3of", 0x8942b7cbf0fb8cce),
        ("runq1-aaa67le2rg", 0xcaf94e3e7d91d61c),
        ("runq1-aaa67mu6nb", 0xda425438c7db1b32),
    ];
    assert_replays(Sim::new(), Padded(programs::tasks), &tokens);
}

#[test]
fn a_search_of_detached_tasks_repeats() {
    let tokens = [
        ("runq1-aia6phalsd", 0xc7d1767bdddb267a),
        ("runq1-aia67h4bne", 0x9456ec20dadc6fde),
        ("runq1-aia67iumdg", 0xf88a515f30295e35),
        ("runq1-aia67jie7d", 0x5b138e32df1a1341),
        ("runq1-aia67ly26h", 0x29e6145096b7d73c),
        ("runq1-aia67mymba", 0xf213cc116b7523e1),
    ];
    assert_replays(Sim::new(), Padded(programs::detached), &tokens);
}

#[test]
fn a_search_of_random_numbers_repeats() {
    let tokens = [
        ("runq1-aqa6phuukd", 0xd02d60189a36aa14),
        ("runq1-aqa67hm57b", 0xc5978971879163c7),
        ("runq1-aqa67ieqca", 0x54ddf85914f2f37f),
        ("runq1-aqa67jm46e", 0xba161875d3277412),
        ("runq1-aqa67lmvgf", 0x0283bcb666e3f8b8),
        ("runq1-aqa67myctg", 0x97a26705472e5593),
    ];
    assert_replays(Sim::new(), Padded(programs::draws), &tokens);
}

#[test]
fn a_search_of_select_join_scope_and_choose_repeats() {
    let tokens = [
        ("runq1-aya6phmrig", 0xf02a7d1c1dff48f9),
        ("runq1-aya67hambg", 0xceca14ca860a4fe9),
        ("runq1-aya67iacob", 0x8e7433711377cd94),
        ("runq1-aya67jqpna", 0x40b800744eceb1c0),
        ("runq1-aya67l4r3f", 0xd35b447caab78295),
        ("runq1-aya67mup3b", 0x9140d9095e86eab5),
    ];
    assert_replays(Sim::new(), Padded(programs::combinators), &tokens);
}

/// The search cancels at each of four points before its random runs begin.
#[test]
fn a_search_of_cancellable_futures_repeats() {
    let tokens = [
        ("runq1-aab6pjai2b", 0x23a2e522fe7786a9),
        ("runq1-aab67ji3xe", 0x3b1b10d4160b0e32),
        ("runq1-aab67kapse", 0xe040e4d98640420b),
        ("runq1-aab67lqiue", 0x1c793732d711fba6),
        ("runq1-aab67nqkmd", 0xdc8b3dfef57be4b4),
        ("runq1-aab67oywif", 0x9e2a839bcf73590c),
    ];
    assert_replays(Sim::new(), Padded(programs::cancels), &tokens);
}

#[test]
fn a_search_of_spurious_polls_and_new_wakers_repeats() {
    let tokens = [
        ("runq1-aib6phioua", 0xa2c39c4c8d9d0007),
        ("runq1-aib67ha7dg", 0x2a8f0e6d9e4a5517),
        ("runq1-aib67ie7ng", 0x3d79cb5b30fe6eef),
        ("runq1-aib67jaf6a", 0x54a1ba5bb68a9c73),
        ("runq1-aib67lm23h", 0xeda114e13d67c234),
        ("runq1-aib67mqxqh", 0x2075383e010b91ec),
    ];
    assert_replays(
        Sim::new().spurious_polls().new_wakers(),
        Padded(programs::wakers),
        &tokens,
    );
}

#[test]
fn a_search_of_timers_repeats() {
    let tokens = [
        ("runq1-aqb6phixmf", 0x559c293520003d84),
        ("runq1-aqb67hyz2h", 0x886f21cc35366d28),
        ("runq1-aqb67iillg", 0x8f7e3a52d471cc6a),
        ("runq1-aqb67jewae", 0x875bbb6034a7e0e0),
        ("runq1-aqb67lyd5d", 0x26156322e9a25229),
        ("runq1-aqb67m4o4g", 0x0a01ad91d6bc0564),
    ];
    assert_replays(Sim::new().time_passes(), Padded(programs::timers), &tokens);
}

#[test]
fn a_search_of_blocking_jobs_repeats() {
    let tokens = [
        ("runq1-ayb6phyelf", 0x6529824e2111276c),
        ("runq1-ayb67hahag", 0xe9018dbd7f70a0cd),
        ("runq1-ayb67imhig", 0xcd56162c1674f9f1),
        ("runq1-ayb67j465h", 0xfa3daeac438f289a),
        ("runq1-ayb67lawmc", 0x64dd8cc285706840),
        ("runq1-ayb67mqwug", 0xc9ace55f19abf5d6),
    ];
    assert_replays(Sim::new(), Padded(programs::blocking), &tokens);
}

#[test]
fn a_search_of_groups_repeats() {
    let tokens = [
        ("runq1-aac6phufwc", 0xfa985f3ae726a909),
        ("runq1-aac67hajvd", 0xab7eb79ae069aee4),
        ("runq1-aac67ie2fg", 0xe41e55fee10d72c1),
        ("runq1-aac67jyctd", 0x438f0825fd3a6904),
        ("runq1-aac67lyhfc", 0x864416bce79548f0),
        ("runq1-aac67mu63c", 0x66e9f4bf780a79ac),
    ];
    assert_replays(Sim::new(), Padded(programs::groups), &tokens);
}

#[test]
fn a_search_of_a_pool_repeats() {
    let tokens = [
        ("runq1-aic6phqoib", 0x6bdabbc54cadbeb8),
        ("runq1-aic67h4lyc", 0xd54bfc6456ba7fd0),
        ("runq1-aic67iqasg", 0xbf6e7d3c75a398dd),
        ("runq1-aic67jqrng", 0x16b558a0812acd59),
        ("runq1-aic67lixdh", 0xd9f035519653204d),
        ("runq1-aic67meqcf", 0x064018eac85ed6b5),
    ];
    assert_replays(Sim::new(), Padded(Plain(programs::pool)), &tokens);
}

#[test]
fn a_search_of_tcp_repeats() {
    let tokens = [
        ("runq1-aqc6pharta", 0xdf1c66bd05a65a73),
        ("runq1-aqc67hit7h", 0x2f8c4f4b1e13640c),
        ("runq1-aqc67i4pmg", 0x687eda280d07c8da),
        ("runq1-aqc67jexia", 0xafc8db522171282c),
        ("runq1-aqc67lq2ec", 0xc94ea7d7cb9fa2dd),
        ("runq1-aqc67mqkeg", 0xaaece40d4daa87ed),
    ];
    assert_replays(Sim::new(), Padded(programs::tcp), &tokens);
}

#[test]
fn a_search_of_udp_with_faults_repeats() {
    let tokens = [
        ("runq1-ayc6phehwf", 0x88e6c6c6d3b34315),
        ("runq1-ayc67hudye", 0x6c6dbde911ae2044),
        ("runq1-ayc67imnhf", 0xe656820892b82a08),
        ("runq1-ayc67jmdhe", 0x3232fb3b73221e58),
        ("runq1-ayc67lampg", 0x08b20a08c5f9b6bc),
        ("runq1-ayc67m4q3a", 0x85f070917045d9e4),
    ];
    assert_replays(Sim::new(), Padded(programs::udp), &tokens);
}

#[test]
fn a_search_of_hosts_with_faults_repeats() {
    let tokens = [
        ("runq1-ay77777777777777by75qq33", 0x1c97c1decd5a8b68),
        ("runq1-ay77777777777777by77qban", 0x6a61059c89b97e62),
        ("runq1-ay77777777777777by7drr7g", 0x7af083473d44a5dd),
        ("runq1-ay77777777777777by7hbxr7", 0xb23921eed8d4a29a),
        ("runq1-ay77777777777777by7pbd66", 0xc1f6bf00dff34273),
        ("runq1-ay77777777777777by7tburp", 0x10aa0811b29e0ae7),
    ];
    assert_replays(Sim::new(), Padded(programs::hosts), &tokens);
}

#[test]
fn a_search_of_an_exclusive_executor_repeats() {
    let tokens = [
        ("runq1-aad6phupwc", 0xe9920263a3f06a5a),
        ("runq1-aad67hi5ch", 0x9465fd15dd4a098f),
        ("runq1-aad67i4m5b", 0x332e09fd4e24bda3),
        ("runq1-aad67jenra", 0x3f3913e7e311e446),
        ("runq1-aad67ly3ph", 0xe45858b16cbebafd),
        ("runq1-aad67m4yqa", 0xb7ce065400847906),
    ];
    assert_replays(Sim::new().exclusive(), Padded(programs::tasks), &tokens);
}

#[test]
fn an_exhaustive_search_repeats() {
    let tokens = [
        ("runq1-aaa67ffcje", 0x80ecc69870121481),
        ("runq1-aaa67bzhpd", 0x9f49bc9ba11f4bc9),
    ];
    assert_replays(Sim::new().exhaustive(), programs::chain, &tokens);
}
