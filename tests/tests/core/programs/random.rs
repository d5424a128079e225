//! Random programs whose futures block, yield and wake each other, compared with the model.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use runq_exec_tests::{check_property, with_deadline};

use super::{Op, Program, QueueSpec, Step, StripSpec, model, real};

#[test]
fn one_queue_of_thunks_futures_and_lists_follows_the_model() {
    with_deadline(|| follows_the_model(1, Nesting::Lists));
}

#[test]
fn sequences_and_subtasks_with_blocking_members_follow_the_model() {
    with_deadline(|| follows_the_model(1, Nesting::All));
}

#[test]
fn a_tree_of_subordinates_follows_the_model() {
    with_deadline(|| follows_the_model(4, Nesting::All));
}

#[derive(Clone, Copy)]
enum Nesting {
    Lists,
    All,
}

fn follows_the_model(queues: usize, nesting: Nesting) {
    check_property(300, program(queues, nesting), |program| {
        prop_assert_eq!(real::trace(&program), model::trace(&program));
        Ok(())
    });
}

fn program(queues: usize, nesting: Nesting) -> impl Strategy<Value = Program> {
    let queue = |index: usize| {
        (any::<bool>(), 0..index.max(1)).prop_map(move |(exclusive, above)| QueueSpec {
            exclusive,
            superior: (index > 0).then_some(above),
        })
    };
    let op = prop_oneof![
        4 => insert(queues, strip(queues, nesting)),
        8 => Just(Op::Step(0)),
        2 => Just(Op::Drain(0)),
        8 => wake_or_measure(queues),
        1 => (0..queues).prop_map(Op::Kill),
    ];
    ((0..queues).map(queue).collect::<Vec<_>>(), vec(op, 0..40)).prop_map(|(queues, mut ops)| {
        // Brings out whatever state the random operations left behind.
        ops.extend((0..12).flat_map(|n| [Op::Wake(n), Op::Length(0), Op::Drain(0)]));
        Program { queues, ops }
    })
}

fn wake_or_measure(queues: usize) -> impl Strategy<Value = Op> {
    prop_oneof![
        3 => (0..8_usize).prop_map(Op::Wake),
        1 => (0..queues).prop_map(Op::Length),
    ]
}

fn insert(queues: usize, strip: BoxedStrategy<StripSpec>) -> impl Strategy<Value = Op> {
    (any::<bool>(), 0..queues, vec(strip, 1..3)).prop_map(|(at_front, q, strips)| {
        if at_front {
            Op::Push(q, strips)
        } else {
            Op::Add(q, strips)
        }
    })
}

fn strip(queues: usize, nesting: Nesting) -> BoxedStrategy<StripSpec> {
    let innermost = leaf(wake_or_measure(queues).boxed(), Just(None).boxed());
    let nested = innermost.prop_recursive(3, 16, 3, move |inner| {
        let op = prop_oneof![6 => wake_or_measure(queues), 1 => insert(queues, inner.clone())];
        let leaf = leaf(
            op.boxed(),
            option::of(inner.clone().prop_map(Box::new)).boxed(),
        );
        let members = || vec(inner.clone(), 0..4);
        let list = members().prop_map(StripSpec::List);
        match nesting {
            Nesting::Lists => prop_oneof![leaf, list].boxed(),
            Nesting::All => {
                let sequence = members().prop_map(StripSpec::Sequence);
                prop_oneof![leaf, list, sequence, members().prop_map(StripSpec::Subtask)].boxed()
            }
        }
    });
    nested.boxed()
}

fn leaf(
    op: BoxedStrategy<Op>,
    then: BoxedStrategy<Option<Box<StripSpec>>>,
) -> BoxedStrategy<StripSpec> {
    // Labels that shrank to one value would hide a difference in order.
    let step = (
        (0..1000_u64).no_shrink(),
        vec(op, 0..2),
        prop::bool::weighted(0.3),
    )
        .prop_map(|(label, ops, yields)| Step { label, ops, yields });
    prop_oneof![
        1 => (step.clone(), then.clone()).prop_map(|(step, then)| StripSpec::Thunk(step, then)),
        2 => (vec(step, 1..4), then).prop_map(|(steps, then)| StripSpec::Future(steps, then)),
    ]
    .boxed()
}
