//! The features, as flat shapes in layers on the head. An expression is the same shapes, drawn from other numbers.
//!
//! Players add expressions together, so each shape is linear in those numbers. An eye never changes shape: its lids
//! slide over it.

use toolyard_kinetics::Bone;
use toolyard_kinetics::glam::{Vec2, vec2};

use crate::Look;
use crate::head::{light_as_a_ball, on_face};
use crate::mesh::{Parts, Sheet, rigid, steps};
use crate::paint::Paint;

/// The middle of the left eye, in metres. Every other length here is in millimetres.
pub(crate) const EYE: Vec2 = vec2(0.044, 1.589);
const MOUTH: Vec2 = vec2(0.0, 1.532);
const EYE_HALF_WIDTH: f32 = 22.0;
/// The lids reach this far past the eye, to hide an iris that has turned.
const LID_REACH: Vec2 = vec2(29.0, 31.0);

#[derive(Clone, Copy)]
pub(crate) struct Features {
    /// The heights of the upper and the lower lid's edge, for the left eye and then the right.
    lids: [[f32; 2]; 2],
    /// How far the upper lid drops towards the nose.
    glare: f32,
    gaze: Vec2,
    /// The heights of a brow's inner end, its middle and its outer end.
    brow: [f32; 3],
    mouth_half_width: f32,
    smile: f32,
    /// How far the upper lip rises, and the lower one drops.
    open: [f32; 2],
    teeth: f32,
    blush: f32,
}

const OPEN: [f32; 2] = [15.5, -15.5];
const SHUT: [f32; 2] = [-8.0, -8.0];

pub(crate) const AT_REST: Features = Features {
    lids: [OPEN; 2],
    glare: 0.0,
    gaze: Vec2::ZERO,
    brow: [30.5, 33.5, 29.5],
    mouth_half_width: 16.0,
    smile: 4.5,
    open: [0.0; 2],
    teeth: 0.0,
    blush: 1.0,
};

const fn mouth(mouth_half_width: f32, smile: f32, open: [f32; 2], teeth: f32) -> Features {
    Features { mouth_half_width, smile, open, teeth, ..AT_REST }
}

const fn mood(lids: [f32; 2], glare: f32, brow: [f32; 3], rest: Features) -> Features {
    Features { lids: [lids; 2], glare, brow, ..rest }
}

/// By their names in VRM 1.0.
pub(crate) const EXPRESSIONS: [(&str, Features); 17] = [
    (
        "happy",
        mood([15.0, -9.0], 0.0, [35.0, 39.0, 33.5], Features { blush: 1.25, ..mouth(21.0, 7.0, [0.0, 10.0], 3.2) }),
    ),
    ("angry", mood([10.5, -13.0], 7.5, [20.0, 28.0, 34.0], mouth(13.0, -4.5, [0.3, 0.3], 0.0))),
    ("sad", mood([12.5, -14.0], -5.0, [37.0, 31.0, 25.0], mouth(12.5, -5.0, [0.0, 0.0], 0.0))),
    (
        "relaxed",
        mood([12.5, -12.5], -2.0, [32.5, 34.0, 29.0], Features { blush: 1.1, ..mouth(19.0, 7.0, [0.0; 2], 0.0) }),
    ),
    ("surprised", mood([22.5, -20.0], 0.0, [39.0, 44.0, 38.0], mouth(9.5, 0.0, [5.5, 9.0], 0.0))),
    ("aa", mouth(16.0, 2.5, [3.0, 14.0], 3.5)),
    ("ih", mouth(18.0, 3.5, [1.5, 5.0], 3.5)),
    ("ou", mouth(9.0, 1.0, [3.5, 5.0], 0.0)),
    ("ee", mouth(19.5, 4.0, [2.0, 8.0], 4.0)),
    ("oh", mouth(11.5, 1.0, [5.0, 11.0], 1.5)),
    ("blink", Features { lids: [SHUT; 2], ..AT_REST }),
    ("blinkLeft", Features { lids: [SHUT, OPEN], ..AT_REST }),
    ("blinkRight", Features { lids: [OPEN, SHUT], ..AT_REST }),
    ("lookUp", Features { gaze: vec2(0.0, 5.0), ..AT_REST }),
    ("lookDown", Features { gaze: vec2(0.0, -5.0), ..AT_REST }),
    ("lookLeft", Features { gaze: vec2(7.0, 0.0), ..AT_REST }),
    ("lookRight", Features { gaze: vec2(-7.0, 0.0), ..AT_REST }),
];

/// Half of a circle, over -1 to 1.
fn arch(across: f32) -> f32 {
    (1.0 - across * across).max(0.0).sqrt()
}

/// Draws around one place on the face, or around its twin on the right.
struct Pen<'a> {
    parts: &'a mut Parts,
    origin: Vec2,
    is_mirrored: bool,
}

impl Pen<'_> {
    /// Fills a shape. For each place from -1 to 1 across it, `span` gives an x, and its lowest and highest y.
    fn fill(&mut self, paint: Paint, lift: f32, rows: usize, span: impl Fn(f32) -> [f32; 3]) {
        // Closer together at the ends, where a round shape turns fastest.
        let columns = steps(-90.0, 90.0, 18).map(|degrees| span(degrees.to_radians().sin()));
        let row = |share: f32| {
            let point = |[x, low, high]: [f32; 3]| self.origin + vec2(x, low + (high - low) * share) / 1000.0;
            columns.clone().map(point).map(|point| on_face(point.x, point.y, lift / 1000.0)).collect()
        };
        let sheet = Sheet { rows: steps(0.0, 1.0, rows).map(row).collect(), is_round: false };
        self.parts.add(paint, &if self.is_mirrored { sheet.mirrored() } else { sheet }, rigid(Bone::Head));
    }

    fn oval(&mut self, paint: Paint, lift: f32, middle: Vec2, radii: Vec2) {
        let span = |at: f32| [middle.x + radii.x * at, middle.y - radii.y * arch(at), middle.y + radii.y * arch(at)];
        self.fill(paint, lift, (radii.y / 4.0).ceil() as usize, span);
    }
}

impl Features {
    pub fn draw(&self, look: &Look) -> Parts {
        let mut parts = Parts::default();
        for is_mirrored in [false, true] {
            let mut pen = Pen { parts: &mut parts, origin: EYE, is_mirrored };
            self.eyeball(&mut pen);
            self.lids(&mut pen, look);
            self.brow_and_cheek(&mut pen, look);
        }
        self.mouth(&mut Pen { parts: &mut parts, origin: MOUTH, is_mirrored: false });
        light_as_a_ball(&mut parts, Paint::Lid);
        parts
    }

    fn eyeball(&self, pen: &mut Pen<'_>) {
        // Both eyes look, and catch the light, the same way.
        let unmirror = vec2(if pen.is_mirrored { -1.0 } else { 1.0 }, 1.0);
        let iris = self.gaze * unmirror + vec2(-1.2, 0.5);
        pen.oval(Paint::White, 0.3, Vec2::ZERO, vec2(EYE_HALF_WIDTH + 1.5, 25.0));
        pen.oval(Paint::Iris, 0.6, iris, vec2(14.0, 17.0));
        pen.oval(Paint::IrisLight, 0.85, iris - vec2(0.0, 6.5), vec2(10.3, 8.5));
        pen.oval(Paint::Ink, 1.1, iris + vec2(0.0, 1.0), vec2(7.0, 8.8));
        pen.oval(Paint::White, 1.35, iris + vec2(5.2, 6.3) * unmirror, vec2(4.0, 4.2));
        pen.oval(Paint::White, 1.35, iris + vec2(-5.5, -6.0) * unmirror, vec2(1.8, 1.8));
    }

    fn lids(&self, pen: &mut Pen<'_>, look: &Look) {
        let [upper, lower] = self.lids[usize::from(pen.is_mirrored)];
        let edge = |height: f32, slant: f32, at: f32| (height + slant * at) * arch(at).powf(0.9) - 1.0;
        let (top, bottom) = (|at| edge(upper, self.glare, at), |at| edge(lower, 0.0, at));
        let reach = |at: f32| LID_REACH.y * arch(at * EYE_HALF_WIDTH / LID_REACH.x);
        pen.fill(Paint::Lid, 2.2, 5, |at| [at * EYE_HALF_WIDTH, -reach(at), bottom(at)]);
        pen.fill(Paint::Lid, 2.4, 7, |at| [at * EYE_HALF_WIDTH, top(at), reach(at)]);
        // A strip at each corner covers what is left of the white.
        for side in [-1.0, 1.0] {
            pen.fill(Paint::Lid, 2.2, 6, |at| {
                let x = side * (EYE_HALF_WIDTH + 1.5) + at * 1.5;
                [x, -reach(x / EYE_HALF_WIDTH), reach(x / EYE_HALF_WIDTH)]
            });
        }
        let weight = if look.has_lashes { 3.6 } else { 2.7 };
        pen.fill(Paint::Ink, 3.0, 1, |at| {
            let thickness = weight * (0.35 + 0.65 * arch(at)) * (1.0 + 0.3 * at);
            [at * (EYE_HALF_WIDTH + 0.6), top(at) - 0.6, top(at) + thickness]
        });
        if look.has_lashes {
            pen.fill(Paint::Ink, 3.0, 1, |at| {
                let (out, root) = ((at + 1.0) / 2.0, top(0.88));
                let middle = root + 1.0 + 3.2 * out * out;
                [EYE_HALF_WIDTH * 0.88 + 7.0 * out, middle - 2.2 * (1.0 - out), middle + 2.2 * (1.0 - out)]
            });
        }
    }

    fn brow_and_cheek(&self, pen: &mut Pen<'_>, look: &Look) {
        let ([inner, middle, outer], weight) = (self.brow, if look.has_lashes { 1.7 } else { 2.6 });
        pen.fill(Paint::Brow, 3.3, 1, |at| {
            let height = middle + (outer - inner) / 2.0 * at + ((outer + inner) / 2.0 - middle) * at * at;
            let thickness = weight * arch(at).sqrt() * (1.0 - 0.3 * at);
            [18.0 * at, height - thickness, height + thickness]
        });
        // Sheer layers, each smaller than the last, give a soft edge.
        for size in steps(1.0, 0.4, 5) {
            let (radii, middle) = (vec2(16.0, 10.0) * size * self.blush, vec2(11.0, -30.0));
            pen.fill(Paint::Blush, 2.9, 2, |at| {
                [middle.x + radii.x * at, middle.y - radii.y * arch(at), middle.y + radii.y * arch(at)]
            });
        }
    }

    fn mouth(&self, pen: &mut Pen<'_>) {
        let line = |at: f32| self.smile * (at * at - 0.4);
        let (top, bottom) = (|at| line(at) + self.open[0] * arch(at), |at| line(at) - self.open[1] * arch(at));
        let lip = |at: f32| 0.95 * arch(at).sqrt();
        let x = |at: f32| at * self.mouth_half_width;
        pen.fill(Paint::Mouth, 1.0, 5, |at| [x(at), bottom(at) - lip(at), top(at) + lip(at)]);
        pen.fill(Paint::Tongue, 1.6, 2, |at| {
            let low = bottom(at * 0.68);
            [x(at * 0.68), low, low + 0.42 * self.open[1] * arch(at)]
        });
        pen.fill(Paint::White, 1.9, 1, |at| [x(at * 0.8), top(at * 0.8) - self.teeth * arch(at).sqrt(), top(at * 0.8)]);
    }
}
