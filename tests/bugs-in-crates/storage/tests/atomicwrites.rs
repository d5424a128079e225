use std::fs;
use std::io::Write;

use atomicwrites::{AllowOverwrite, AtomicFile};
use runq_exec::sim::power_cuts;

#[test]
fn a_file_is_whole_or_absent() {
    let path = power_cuts().dir().join("settings");
    if path.exists() {
        assert_eq!(fs::read_to_string(&path).unwrap(), "volume = 11");
    }
    let file = AtomicFile::new(&path, AllowOverwrite);
    file.write(|it| it.write_all(b"volume = 11")).unwrap();
}
