use std::process::Command;

#[test]
fn the_scripts_act_on_exact_frames() {
    let output = Command::new(env!("CARGO_BIN_EXE_game")).output().unwrap();
    assert!(output.status.success());
    let story = String::from_utf8(output.stdout).unwrap();
    assert_eq!(
        Vec::from_iter(story.lines()),
        [
            "frame   0: the knight sets out",
            "frame   5: the knight knocks",
            "frame  25: the guard wakes up",
            "frame  55: the knight knocks",
            "frame  65: the guard opens the gate",
            "frame  65: the knight enters",
        ]
    );
}
