use glam::{EulerRot, Quat, Vec3};

use super::{assert_clean, assert_near, at, clip};
use crate::Bone::*;
use crate::clip::angle_between;
use crate::{Bone, Motion, joints, library, solve};

#[test]
fn posers_still_pose_is_euler_angles_from_the_t_pose() {
    let pose = clip(
        r#"{"name":"a","body":{"leftArm":{"x":0.2,"y":-0.4,"z":0.9},"spine":{"x":0.1}},"duration":1000,"easing":"easeInOut"}"#,
    );
    let last = pose.at(1.0);
    assert_eq!(pose.duration, 1.0);
    assert!(angle_between(last.turns[LeftUpperArm], Quat::from_euler(EulerRot::XYZ, 0.2, -0.4, 0.9)) < 1e-4);
    assert!(angle_between(last.turns[Spine], Quat::from_rotation_x(0.1)) < 1e-4);
}

#[test]
fn posers_phases_bend_the_knees_and_lift_the_body() {
    let bob = clip("phases: [{duration: 300, body: {knees: 0.6}}, {duration: 300, body: {knees: 0, y: 0.2}}]");
    assert!((joints::angles(LeftLowerLeg, bob.at(0.3).turns[LeftLowerLeg])[0] - 0.6).abs() < 0.01);
    assert_near(at(&bob, 0.3, LeftFoot), at(&bob, 0.0, LeftFoot), 1e-4);
    assert_near(at(&bob, 0.6, LeftFoot), at(&bob, 0.0, LeftFoot) + Vec3::Y * 0.2, 1e-4);
}

#[test]
fn a_list_plays_in_order_from_pose_to_pose() {
    let list = clip("[{body: {head: 0.5}, duration: 400}, {body: {spine: 0.2}, duration: 600}]");
    assert_eq!(list.duration, 1.0);
    assert!(angle_between(list.at(0.4).turns[Head], Quat::from_rotation_x(0.5)) < 1e-3);
    assert!(angle_between(list.at(1.0).turns[Head], Quat::IDENTITY) < 1e-3);
    assert_clean(&list);
}

#[test]
fn spellings_and_units_mean_the_same() {
    let plain = clip("{duration: 400, body: {leftArm: {forward: 0.5235988}, hips: {at: [0, -0.1, 0]}}}");
    let typed = clip("\u{feff}Duration: 0.4 s\r\nBody:\r\n  left_arm: 30°\r\n  Hips: {at: {y: -10cm}}\r\n");
    assert_near(at(&typed, 0.4, LeftHand), at(&plain, 0.4, LeftHand), 1e-5);
}

#[test]
fn any_turn_comes_back_from_its_angles() {
    let mut random = fastrand::Rng::with_seed(1);
    for bone in Bone::ALL.into_iter().cycle().take(2000) {
        let turn = Quat::from_array([(); 4].map(|()| random.f32() - 0.5)).normalize();
        assert!(angle_between(joints::turn(bone, joints::angles(bone, turn)), turn) < 2e-3, "{bone:?} {turn}");
    }
}

#[test]
fn hands_feet_and_gaze_reach_their_goals() {
    let body = "{rightHand: {at: [0.3, 1.2, 0.35], on: world, palm: up}, leftFoot: {at: [0.2, 0.1, 0.3], turn: 0}, look: [1, 1, 2]}";
    let reach = clip(&format!("{{start: {body}, body: {{torso: {{turn: 0.3}}, knees: 0.7}}}}"));
    for time in [0.0, 0.25, 0.5] {
        assert_near(at(&reach, time, RightHand), [-0.3, 1.2, 0.35], 1e-3);
        assert_near(at(&reach, time, LeftFoot), [0.2, 0.18, 0.3], 1e-3);
        let (pose, eyes) = (reach.at(time), at(&reach, time, LeftEye).midpoint(at(&reach, time, RightEye)));
        let sight = pose.place(&reach.skeleton).facing[Head] * pose.gaze * Vec3::Z;
        assert_near(sight, (Vec3::new(1.0, 1.0, 2.0) - eyes).normalize(), 0.01);
    }
    assert!((reach.frames[0].place(&reach.skeleton).facing[RightHand] * Vec3::NEG_Y).y > 0.85, "the palm is up");
}

#[test]
fn each_landmark_is_reached_without_a_finding() {
    for landmark in ["chin", "mouth", "eye", "forehead", "ear", "heart", "belly", "hip"] {
        assert_clean(&clip(&format!("{{name: {landmark}, duration: 900, body: {{leftHand: {{at: {landmark}}}}}}}")));
    }
    assert_clean(&clip("phases: [{body: {hands: {at: [0.3, 0.95, -0.2]}}}, {body: {hands: {at: back}}}]"));
}

#[test]
fn a_flight_is_as_high_as_asked_and_falls_as_things_do() {
    let jump = clip("phases: [{flight: 0.5, phases: [{body: {knees: 1.5}}, {body: {knees: 0}}]}]");
    assert!((jump.duration - 0.6386).abs() < 1e-3);
    let heights: Vec<f32> = jump.frames.iter().map(|pose| solve::centre_of_mass(pose).y).collect();
    assert!((heights[heights.len() / 2] - heights[0] - 0.5).abs() < 0.002);
    for [before, now, after] in heights.array_windows() {
        assert!(((before - 2.0 * now + after) / jump.step().powi(2) + 9.81).abs() < 0.05);
    }
}

#[test]
fn a_sequence_goes_on_from_where_the_last_motion_stood() {
    let there_and_back = clip("[jump-forward, turn-around, jump-forward, {use: backflip}, bow]");
    assert_clean(&there_and_back);
    let (end, last) = (there_and_back.duration, there_and_back.at(there_and_back.duration));
    assert!(at(&there_and_back, 2.2, Hips).z > 1.2 && at(&there_and_back, end, Hips).z < 0.5);
    assert_near(last.turns[Hips] * Vec3::Z, Vec3::NEG_Z, 1e-3);
    assert_clean(&clip("[basic-walk, run, basic-walk, sit-down, sit]"));
    assert_clean(&clip("{sequence: [sit-down, sit, stand-up, waving], loop: true}"));
}

#[test]
fn layers_blends_and_mirrors_move_what_they_should() {
    let (walk, wave) = (clip("{use: basic-walk, repeat: 3}"), clip("waving"));
    let both = clip("{use: basic-walk, repeat: 3, layers: [{use: waving}]}");
    assert_near(at(&both, 1.0, LeftFoot), at(&walk, 1.0, LeftFoot), 1e-5);
    assert!(angle_between(both.at(1.0).turns[RightLowerArm], wave.at(1.0).turns[RightLowerArm]) < 0.01);
    assert_near(
        at(&clip("{use: waving, mirror: true}"), 1.0, LeftHand),
        at(&wave, 1.0, RightHand) * Vec3::new(-1.0, 1.0, 1.0),
        1e-4,
    );

    let mixed = clip("blend: [{body: {head: 0.4}, duration: 1s, weight: 3}, {body: {head: 0}, duration: 3s}]");
    assert_eq!(mixed.duration, 1.5);
    assert!(angle_between(mixed.at(1.5).turns[Head], Quat::from_rotation_x(0.3)) < 1e-4);
    let added =
        clip("{start: {head: 0.2}, duration: 1s, layers: [{start: {head: 0.1}, duration: 1s, additive: true}]}");
    assert!(angle_between(added.at(0.5).turns[Head], Quat::from_rotation_x(0.3)) < 1e-4);
}

#[test]
fn the_manuals_examples_pass() {
    let examples = include_str!("../../../../docs/motion-language.md").split("```yaml\n").skip(1);
    assert_eq!(examples.map(|rest| assert_clean(&clip(rest.split("```").next().unwrap()))).count(), 3);
}

#[test]
fn a_mistake_is_named_with_its_place() {
    let deep = format!("{}nod{}", "[".repeat(5000), "]".repeat(5000));
    for (source, said) in [
        ("", "the motion must be a map"),
        ("name: idle", "the motion does nothing"),
        ("{\"body\": ", "neither JSON nor YAML"),
        (&deep, "neither JSON nor YAML"),
        (
            "phases: [{duration: 2}]",
            "phases[0].duration is 2 ms, which is less than a frame\nhint: for seconds, write 2s",
        ),
        ("body: {leftHand: {at: chine}}", "body.leftHand.at cannot be \"chine\"\nhint: write `chin`"),
        ("body: {head: '1,5'}", "body.head must be an angle"),
        ("body: {knees: null}", "body.knees has no value"),
        ("{duration: null, body: {head: 1}}", "duration has no value"),
        ("body: {head: 1, head: 2}", "duplicate"),
        ("{use: wavng}", "hint: write `waving`"),
        ("{use: nod, duration: 900}", "duration stands beside `use`"),
        ("{pose: up}", "pose is not in `poses`"),
        ("{use: nod, layers: [waving]}", "layers[0] runs from 0.00 s to 2.74 s"),
        ("{duration: 700s}", "the limit is 600 s"),
        ("phases: [{repeat: 1000, phases: [{repeat: 1000, duration: 20}]}]", "limit of 40000 phases"),
    ] {
        let error = Motion::parse(source).unwrap_err().in_full();
        assert!(error.contains(said), "{source}: {error}");
    }
}

#[test]
fn no_change_to_a_motions_text_panics() {
    let mut random = fastrand::Rng::with_seed(2);
    let words = ["0", "-1", "1e30", "99999", "[]", "{}", "null", "true", "rest", "-0.0001", "0.001s", "[0, 0, 0]"];
    for entry in library::all().iter().cycle().take(1000) {
        let colons: Vec<usize> = entry.source.match_indices(": ").map(|(at, _)| at + 2).collect();
        let (before, rest) = entry.source.split_at(colons[random.usize(..colons.len())]);
        let after = &rest[rest.find([',', '}', '\n']).unwrap()..];
        if let Ok(motion) = Motion::parse(&[before, words[random.usize(..words.len())], after].concat())
            && motion.duration() < 20.0
        {
            let clip = motion.clip();
            assert!(
                clip.frames.iter().all(|pose| pose.hips.is_finite() && pose.turns.0.iter().all(|it| it.is_finite()))
            );
            clip.check();
        }
    }
}
