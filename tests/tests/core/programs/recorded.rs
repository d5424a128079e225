//! The 300 programs of `data/traces.jsonl`, whose traces come from Guile's `(ice-9 runq)`.

use runq_exec_tests::with_deadline;
use serde_json::Value;

use super::{Op, Program, QueueSpec, Step, StripSpec, model, real};

#[test]
fn real_queues_give_all_300_traces() {
    with_deadline(|| check_all(real::trace));
}

#[test]
fn the_model_gives_all_300_traces() {
    with_deadline(|| check_all(model::trace));
}

fn check_all(trace: fn(&Program) -> String) {
    let lines = include_str!("../../../data/traces.jsonl").lines();
    assert_eq!(lines.clone().count(), 300);
    for (number, line) in (1..).zip(lines) {
        let json: Value = serde_json::from_str(line).unwrap();
        let program = Program {
            queues: each(&json["queues"], queue),
            ops: each(&json["ops"], op),
        };
        assert_eq!(
            trace(&program),
            json["trace"].as_str().unwrap(),
            "line {number}: {line}"
        );
    }
}

fn each<T>(array: &Value, parse: fn(&Value) -> T) -> Vec<T> {
    array.as_array().unwrap().iter().map(parse).collect()
}

fn index(number: &Value) -> usize {
    number.as_u64().unwrap().try_into().unwrap()
}

fn queue(json: &Value) -> QueueSpec {
    QueueSpec {
        exclusive: json["kind"] == "exclusive",
        superior: json.get("superior").map(index),
    }
}

fn op(json: &Value) -> Op {
    let q = index(&json[1]);
    match json[0].as_str().unwrap() {
        "add" => Op::Add(q, each(&json[2], strip)),
        "push" => Op::Push(q, each(&json[2], strip)),
        "step" => Op::Step(q),
        "drain" => Op::Drain(q),
        "kill" => Op::Kill(q),
        "length" => Op::Length(q),
        "empty" => Op::Empty(q),
        other => panic!("unknown operation {other:?}"),
    }
}

fn strip(json: &Value) -> StripSpec {
    if let Some(members) = json.get("list") {
        StripSpec::List(each(members, strip))
    } else if let Some(members) = json.get("sequence") {
        StripSpec::Sequence(each(members, strip))
    } else if let Some(members) = json.get("subtask") {
        StripSpec::Subtask(each(members, strip))
    } else {
        let ops = json.get("do").map_or_else(Vec::new, |ops| each(ops, op));
        let step = Step {
            label: json["run"].as_u64().unwrap(),
            ops,
            yields: false,
        };
        StripSpec::Thunk(step, json.get("then").map(strip).map(Box::new))
    }
}
