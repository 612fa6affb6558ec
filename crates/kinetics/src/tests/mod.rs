mod checks;
mod files;
mod language;

use glam::Vec3;

use crate::{Bone, Clip, Motion};

#[track_caller]
fn clip(source: &str) -> Clip {
    Motion::parse(source).unwrap().clip()
}

fn at(clip: &Clip, time: f32, bone: Bone) -> Vec3 {
    clip.at(time).place(&clip.skeleton).at[bone]
}

#[track_caller]
fn assert_near(found: Vec3, wanted: impl Into<Vec3>, metres: f32) {
    let wanted = wanted.into();
    assert!(found.distance(wanted) <= metres, "{found} is not {wanted}");
}

#[track_caller]
fn assert_clean(clip: &Clip) {
    let messages: Vec<String> = clip.check().violations.into_iter().map(|it| it.message).collect();
    assert!(messages.is_empty(), "{}: {messages:#?}", clip.name);
}
