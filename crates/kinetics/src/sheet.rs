//! A contact sheet: moments of a clip from the front and from the side, drawn with no GPU.

use glam::{Quat, Vec2, Vec3, Vec3Swizzles};

use crate::check::Report;
use crate::clip::{Clip, Pose};
use crate::flesh::{Capsule, Flesh, SEAT_REACH};
use crate::rig::{Bone, SKULL, Side};

const MOST_COLUMNS: usize = 8;
/// Room for a line of text, in pixels.
const LINE: usize = 24;
/// The camera's turn about the figure, for each of a moment's two views.
const VIEWS: [f32; 2] = [0.3, -std::f32::consts::FRAC_PI_2];

const PAPER: Vec3 = Vec3::new(250.0, 249.0, 246.0);
const GROUND: Vec3 = Vec3::new(226.0, 223.0, 215.0);
const INK: Vec3 = Vec3::new(40.0, 40.0, 48.0);
const TRUNK: Vec3 = Vec3::new(196.0, 194.0, 200.0);
const LEFT: Vec3 = Vec3::new(96.0, 156.0, 232.0);
const RIGHT: Vec3 = Vec3::new(240.0, 180.0, 84.0);
const FAULTY: Vec3 = Vec3::new(236.0, 44.0, 52.0);

pub struct Sheet {
    pub width: usize,
    pub height: usize,
    /// Red, green and blue, row by row.
    pub pixels: Vec<u8>,
    /// Text that is still to be written on it, each with where it starts and its baseline.
    pub captions: Vec<(usize, usize, String)>,
}

/// One view of one moment. Its units are pixels, with Y down and Z towards the eye.
struct Cell {
    size: [usize; 2],
    colours: Vec<Vec3>,
    depths: Vec<f32>,
}

impl Cell {
    fn new(size: [usize; 2], floor: f32) -> Self {
        let colour = |at: usize| if (at / size[0]) as f32 >= floor { GROUND } else { PAPER };
        let area = size[0] * size[1];
        Self { size, colours: (0..area).map(colour).collect(), depths: vec![f32::MIN; area] }
    }

    fn draw(&mut self, Capsule { ends: [from, to], radius }: Capsule, colour: Vec3) {
        let (least, most) = (from.min(to) - radius - 1.0, from.max(to) + radius + 2.0);
        let (along, light) = (to - from, Vec3::new(-0.35, -0.55, 0.75).normalize());
        let (flat, radius) = (along.xy().length().max(1e-3), radius.max(0.8));
        for y in least.y as usize..(most.y as usize).min(self.size[1]) {
            for x in least.x as usize..(most.x as usize).min(self.size[0]) {
                let point = Vec2::new(x as f32, y as f32) + 0.5 - from.xy();
                let nearest = point.dot(along.xy()) / (flat * flat);
                let cover = (radius + 0.5 - point.distance(along.xy() * nearest.clamp(0.0, 1.0))).min(1.0);
                if cover <= 0.0 {
                    continue;
                }
                // The ball that shows here lies further along, the more that the capsule points at the eye.
                let chord = (radius * radius - point.distance_squared(along.xy() * nearest)).max(0.0).sqrt();
                let ball = along * (nearest + chord * along.z / (flat * along.length().max(1e-3))).clamp(0.0, 1.0);
                let offset = point - ball.xy();
                let normal = offset.extend((radius * radius - offset.length_squared()).max(0.0).sqrt()) / radius;
                let (at, depth) = (y * self.size[0] + x, from.z + ball.z + normal.z * radius);
                if depth > self.depths[at] {
                    let shade = 0.5 + 0.4 * normal.dot(light).max(0.0) + 0.15 * normal.z;
                    (self.colours[at], self.depths[at]) = (self.colours[at].lerp(colour * shade, cover), depth);
                }
            }
        }
    }
}

/// What there is to draw of a pose, each with its bone, and its colour if that is not the bone's.
fn shapes(flesh: &Flesh, pose: &Pose) -> Vec<(Bone, Capsule, Option<Vec3>)> {
    use Bone::*;
    let (skeleton, placed) = (&flesh.skeleton, pose.place(&flesh.skeleton));
    let rest = &skeleton.rest;
    let skull = flesh.parts.iter().find(|part| part.bone == Head).map_or(flesh.parts[0].shape, |part| part.shape);
    let girth = skull.radius / Head.radius();
    let mut shapes = Vec::new();
    let mut add = |bone, ends: [Vec3; 2], radius: f32, colour| {
        shapes.push((bone, Capsule { ends: ends.map(|end| placed.carry(skeleton, bone, end)), radius }, colour));
    };
    for part in flesh.parts.iter().filter(|part| !part.bone.is_finger()) {
        add(part.bone, part.shape.ends, part.shape.radius, None);
    }
    let on_face = |point: Vec3| skull.ends[0] + (point - SKULL) * girth;
    add(Head, [on_face(Vec3::new(0.0, 1.585, 0.108)), on_face(Vec3::new(0.0, 1.565, 0.118))], 0.013 * girth, None);
    for side in Side::BOTH {
        add(Head, [on_face(side.point(Vec3::new(0.04, 1.61, 0.098))); 2], 0.015 * girth, Some(INK));
        for (bone, next) in [(LeftShoulder, LeftUpperArm), (LeftUpperArm, LeftLowerArm)] {
            add(side.bone(bone), [rest[side.bone(bone)], rest[side.bone(next)]], bone.radius() * girth, None);
        }
        let ([_, (toes, ball), (_, tip)], thick) = (Flesh::sole_at_rest(skeleton, side), LeftToes.radius() * girth);
        add(toes, [ball + Vec3::Y * thick, tip + Vec3::new(0.0, thick, -thick)], thick, None);
    }
    for finger in Bone::ALL.into_iter().filter(|bone| bone.is_finger()) {
        let Some(parent) = finger.parent() else { continue };
        add(parent, [rest[parent], rest[finger]], 0.011 * girth, None);
        if finger.name().ends_with("Distal") {
            add(finger, [rest[finger], rest[finger] + (rest[finger] - rest[parent]) * 0.7], 0.01 * girth, None);
        }
    }
    shapes
}

impl Clip {
    /// `moments` evenly spaced, each view `height` pixels high. The moment nearest to each of the report's findings
    /// moves onto it, and has its bone in red.
    pub fn sheet(&self, report: &Report, moments: usize, height: usize) -> Sheet {
        let (flesh, moments) = (Flesh::on(&self.skeleton), moments.max(1));
        let gaps = if self.loops { moments } else { (moments - 1).max(1) };
        let mut times: Vec<f32> = (0..moments).map(|at| self.duration * at as f32 / gaps as f32).collect();
        if moments == 1 {
            times[0] = self.duration;
        }
        for time in report.violations.iter().rev().map(|violation| violation.time as f32) {
            times[((time / self.duration * gaps as f32).round() as usize).min(moments - 1)] = time;
        }
        let poses: Vec<Pose> = times.iter().map(|time| self.at(*time)).collect();
        let drawn: Vec<_> = poses.iter().map(|pose| shapes(&flesh, pose)).collect();
        let scale = self.skeleton.scale();
        let (mut top, mut reach) = (1.8 * scale, 0.5 * scale);
        for (pose, shapes) in poses.iter().zip(&drawn) {
            for (end, radius) in shapes.iter().flat_map(|(_, it, _)| it.ends.map(|end| (end, it.radius + 0.03))) {
                (top, reach) = (top.max(end.y + radius), reach.max((end - pose.hips).xz().abs().max_element() + radius));
            }
        }
        let floor = height as f32 * 0.95;
        let zoom = floor / top;
        let size = [((2.0 * reach * zoom) as usize).clamp(height / 2, 2 * height), height];
        let (columns, band) = (moments.min(MOST_COLUMNS), VIEWS.len() * height + LINE);
        let (width, height) = (columns * size[0], LINE + moments.div_ceil(columns) * band);
        let pixels = PAPER.to_array().map(|it| it as u8).repeat(width * height);
        let title = format!("{}  {:.2} s{}", self.name, self.duration, if self.loops { ", looping" } else { "" });
        let mut sheet = Sheet { width, height, pixels, captions: vec![(8, LINE - 6, title.trim().into())] };
        for (moment, (time, shapes)) in times.into_iter().zip(drawn).enumerate() {
            let (left, top) = (moment % columns * size[0], LINE + moment / columns * band);
            let wrong = report.violations.iter().filter(|it| (it.from - 0.002..it.to + 0.002).contains(&f64::from(time)));
            let wrong: Vec<Bone> = wrong.map(|violation| violation.bone).collect();
            for (row, view) in VIEWS.into_iter().enumerate() {
                let (mut cell, turn) = (Cell::new(size, floor), Quat::from_rotation_y(-view));
                let seen = |Capsule { ends, radius }: Capsule| {
                    let ends = ends.map(|end| turn * (end - poses[moment].hips.with_y(0.0)) * zoom);
                    let ends = ends.map(|end| Vec3::new(end.x + size[0] as f32 / 2.0, floor - end.y, end.z));
                    Capsule { ends, radius: radius * zoom }
                };
                for bar in self.seat.map(|seat| stool(seat, scale)).unwrap_or_default() {
                    cell.draw(seen(bar), GROUND);
                }
                for (bone, capsule, colour) in &shapes {
                    let own = bone.side().map_or(TRUNK, |side| if side == Side::Left { LEFT } else { RIGHT });
                    cell.draw(seen(*capsule), colour.unwrap_or(if wrong.contains(bone) { FAULTY } else { own }));
                }
                for (at, colour) in cell.colours.into_iter().enumerate() {
                    let at = 3 * ((top + row * size[1] + at / size[0]) * width + left + at % size[0]);
                    sheet.pixels[at..at + 3].copy_from_slice(&colour.to_array().map(|it| it as u8));
                }
            }
            sheet.captions.push((left + size[0] / 2 - 18, top + band - 7, format!("{time:.2} s")));
        }
        sheet
    }
}

fn stool(seat: Vec3, scale: f32) -> Vec<Capsule> {
    let radius = 0.015 * scale;
    let corner = |[x, z]: [f32; 2]| seat + Vec3::new(x, 0.0, z) * (SEAT_REACH * scale) - Vec3::Y * radius;
    let corners = [[1.0, 1.0], [1.0, -1.0], [-1.0, -1.0], [-1.0, 1.0]].map(corner);
    let bars = (0..4).flat_map(|at| [[corners[at], corners[(at + 1) % 4]], [corners[at], corners[at].with_y(radius)]]);
    bars.map(|ends| Capsule { ends, radius }).collect()
}
