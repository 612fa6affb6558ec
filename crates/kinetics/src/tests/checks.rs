use super::{assert_clean, assert_near, at, clip};
use crate::{Bone, Fault, faults, library};

#[test]
fn the_library_is_whole_and_has_no_finding() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/library")).unwrap().count();
    assert!(library::all().len() == files && files >= 50);
    let rest = clip("duration: 100");
    for entry in library::all() {
        let motion = entry.motion().unwrap();
        let clip = motion.clip();
        assert_eq!(entry.about(), &motion.about);
        assert_clean(&clip);
        for time in [0.0, clip.duration].into_iter().filter(|_| motion.about.tags[0] == "gesture") {
            Bone::ALL.into_iter().for_each(|bone| assert_near(at(&clip, time, bone), at(&rest, 0.0, bone), 1e-3));
        }
    }
}

#[test]
fn planted_faults_are_caught() {
    let planted = faults::trial(1, 100).unwrap();
    let missed: Vec<_> = planted.iter().filter(|it| !it.is_caught).collect();
    assert!(missed.len() * 50 <= planted.len(), "{missed:#?}");
}

#[test]
fn a_figure_cannot_glide_just_above_the_floor() {
    let source = "phases: [{body: {legs: 0, hips: {at: [0, 0.012, 0]}}}, {body: {hips: {at: [0.5, 0.012, 0]}}}]";
    assert!(clip(source).check().violations.iter().any(|it| it.fault == Fault::FootSliding));
}

#[test]
fn each_kind_of_fault_can_be_written_and_is_measured() {
    for (source, fault, bone, value) in [
        ("{angles: degrees, body: {head: {turn: 70}}}", Fault::JointLimitExceeded, Bone::Head, 20.0),
        ("{duration: 60s, body: {leftArm: {z: 6.2832}}}", Fault::JointLimitExceeded, Bone::LeftUpperArm, 180.0),
        ("body: {leftHand: {at: [0, 1.595, 0.09]}}", Fault::SelfCollision, Bone::LeftLowerArm, 0.058),
        ("body: {leftFoot: {at: [0.11, -0.05, 0]}}", Fault::BelowFloor, Bone::LeftFoot, 0.05),
        ("body: {legs: 0, hips: {at: [0.1, 0, 0]}}", Fault::FootSliding, Bone::LeftFoot, 0.08),
        ("body: {hips: {at: [0, 0, -0.2]}}", Fault::OffBalance, Bone::Hips, 0.09),
        (
            "phases: [{hold: 500}, {duration: 16.667, body: {head: 0.3}}, {hold: 500}]",
            Fault::SuddenJump,
            Bone::Head,
            17.2,
        ),
        ("body: {y: 0.3}", Fault::Floating, Bone::Hips, 0.3),
    ] {
        let report = clip(source).check();
        let found = report.violations.iter().find(|it| (it.fault, it.bone) == (fault, bone));
        assert!(found.is_some_and(|it| (it.value / value - 1.0).abs() < 0.15), "{source}: {:#?}", report.violations);
        assert_eq!(report.valid, fault == Fault::Floating);
    }
}

#[test]
fn a_loop_that_does_not_end_as_it_starts_jumps() {
    let mut turning = clip("{duration: 1s, body: {head: 0.5}}");
    assert_clean(&turning);
    turning.loops = true;
    let report = turning.check();
    assert_eq!((report.violations[0].fault, report.violations[0].time), (Fault::SuddenJump, 1.0));
}

#[test]
fn a_sheet_shows_a_faulty_bone_in_red() {
    let red = |source: &str| {
        let clip = clip(source);
        clip.sheet(&clip.check(), 4, 200).pixels.chunks(3).filter(|it| it[0] > 120 && it[1] < 60).count()
    };
    assert!(red("body: {leftElbow: 1}") == 0 && red("body: {leftElbow: -1}") > 100);
}
