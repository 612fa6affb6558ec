use glam::{Quat, Vec3};
use serde_json::json;

use super::{assert_clean, assert_near, at, clip};
use crate::{Bone, Clip, Fault, Glb, Skeleton, Vrm, library};

#[test]
fn the_library_comes_back_from_vrma_and_then_from_text() {
    for entry in library::all() {
        let first = entry.motion().unwrap().clip();
        let second = Clip::from_vrma(&first.to_vrma()).unwrap();
        let third = clip(&second.to_source());
        assert_eq!((third.loops, third.frames.len()), (first.loops, first.frames.len()), "{}", entry.id);
        for time in (0..=20).map(|step| first.duration * step as f32 / 20.0) {
            for bone in [Bone::Head, Bone::LeftIndexDistal, Bone::RightHand, Bone::LeftToes] {
                assert_near(at(&second, time, bone), at(&first, time, bone), 1e-4);
                assert_near(at(&third, time, bone), at(&first, time, bone), 0.01);
            }
            assert!(first.at(time).face.iter().zip(third.at(time).face).all(|(one, other)| (one - other).abs() < 0.03));
        }
        assert_clean(&second);
        assert_clean(&third);
    }
}

#[test]
fn feet_stay_planted_on_a_figure_of_other_proportions() {
    let mut stocky = Skeleton::standard();
    for bone in Bone::ALL {
        let Vec3 { x, y, z } = bone.rest();
        stocky.rest[bone] = Vec3::new(x * 0.9, if y > 0.5 { y - 0.3 } else { y * 0.7 }, z * 0.8);
    }
    stocky.has[Bone::Chest] = false;
    for id in ["basic-walk", "squat", "jump-forward", "bow"] {
        let (own, other) = (clip(id), clip(id).retarget(&stocky));
        let report = other.check();
        assert!(
            !report.violations.iter().any(|it| matches!(it.fault, Fault::FootSliding | Fault::BelowFloor)),
            "{id}: {report:#?}"
        );
        let head = |clip: &Clip| clip.at(1.0).place(&clip.skeleton).facing[Bone::Head] * Vec3::Z;
        assert_near(head(&other), head(&own), 1e-4);
        assert_eq!(other.at(1.0).turns[Bone::Chest], Quat::IDENTITY);
    }
}

/// A VRMA whose hips turn by these keyframes, a second apart.
fn turning(interpolation: &str, values: &[[f32; 4]]) -> Clip {
    let mut glb = Glb::read(&clip("duration: 1s").to_vrma()).unwrap();
    let (input, output) =
        (glb.push_floats(&[0.0, 1.0], "SCALAR", None), glb.push_floats(values.as_flattened(), "VEC4", None));
    glb.json["animations"][0]["samplers"][1] =
        json!({"input": input, "output": output, "interpolation": interpolation});
    Clip::from_vrma(&glb.to_bytes()).unwrap()
}

#[test]
fn each_interpolation_is_read_and_bad_keyframes_are_findings() {
    let (still, turned, flat) = (Quat::IDENTITY.to_array(), Quat::from_rotation_y(0.4).to_array(), [0.0; 4]);
    let angle = |clip: Clip| clip.at(0.25).turns[Bone::Hips].to_scaled_axis().y;
    assert!((angle(turning("LINEAR", &[still, turned])) - 0.1).abs() < 1e-4);
    assert!(angle(turning("STEP", &[still, turned])).abs() < 1e-4);
    assert!((angle(turning("CUBICSPLINE", &[flat, still, flat, flat, turned, flat])) - 0.0625).abs() < 1e-3);
    let bad =
        [(f32::NAN, Fault::NanRotation), (f32::INFINITY, Fault::InfiniteValue), (2.0, Fault::UnnormalizedQuaternion)];
    for (w, fault) in bad {
        let found = &turning("LINEAR", &[still, [0.0, 0.0, 0.0, w]]).check().violations[0];
        assert_eq!((found.fault, found.bone, found.time), (fault, Bone::Hips, 1.0));
    }
}

#[test]
fn a_wrong_or_damaged_file_is_refused() {
    let whole = clip("nod").to_vrma();
    let changed = |pointer: &str, value| {
        let mut glb = Glb::read(&whole).unwrap();
        *glb.json.pointer_mut(pointer).unwrap() = value;
        glb.to_bytes()
    };
    for (bytes, said) in [
        (b"PK\x03\x04".to_vec(), "zip archive"),
        (whole[..whole.len() - 1].to_vec(), "cut short"),
        (Glb::default().to_bytes(), "plain glTF"),
        (changed("/nodes/1/children", json!([0])), "its own ancestor"),
        (changed("/accessors/0/count", json!(200_000)), "outside its buffer view"),
        (changed("/accessors/0/count", json!(4_000_000_000_u32)), "more than 220000 values"),
        (changed("/extensions/VRMC_vrm_animation/humanoid/humanBones/head", json!(null)), "has no head"),
    ] {
        let error = Clip::from_vrma(&bytes).unwrap_err().in_full();
        assert!(error.contains(said), "{error}");
    }
    assert!(Vrm::read(&whole).unwrap_err().message.contains("not a model"));
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..300 {
        let (mut bytes, at) = (whole.clone(), random.usize(..whole.len()));
        bytes[at] = if bytes[at].is_ascii_digit() { random.u8(b'0'..=b'9') } else { random.u8(..) };
        _ = Clip::from_vrma(&bytes).map(|clip| (clip.check(), clip.to_source()));
    }
}
