#[test]
fn the_scripts_act_on_exact_frames() {
    let story = crate::run(env!("CARGO_BIN_EXE_game"), &[]).stdout;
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
