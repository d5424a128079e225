use protobuf::well_known_types::BytesValue;
use raft_engine::{Config, Engine, LogBatch, MessageExt, ReadableSize};
use runq_exec::sim::power_cuts;

/// An entry's first byte is its index.
struct Entries;

impl MessageExt for Entries {
    type Entry = BytesValue;

    fn index(entry: &BytesValue) -> u64 {
        entry.value[0].into()
    }
}

fn entry(index: u64) -> BytesValue {
    let mut entry = BytesValue::new();
    entry.value = vec![index as u8; 10_000];
    entry
}

#[test]
fn each_recovered_entry_can_be_read() {
    let boot = power_cuts();
    let config = Config {
        dir: boot.dir().to_str().unwrap().into(),
        // Compression would shrink these entries to less than a block.
        batch_compression_threshold: ReadableSize(0),
        ..Config::default()
    };
    let engine = Engine::open(config).unwrap();
    let last = engine.last_index(1).unwrap_or(0);
    assert!(last >= boot.promises().len() as u64, "an entry is lost");
    for index in 1..=last {
        let found = engine.get_entry::<Entries>(1, index).unwrap();
        assert!(found == Some(entry(index)), "entry {index} is wrong");
    }
    let mut batch = LogBatch::default();
    batch.add_entries::<Entries>(1, &[entry(last + 1)]).unwrap();
    engine.write(&mut batch, true).unwrap();
    boot.promise("one more entry");
}
