//! How a phase gets from one pose to the next.

/// For a cubic curve at `share`: the weights of the whole change, the first slope and the last slope.
pub(crate) fn hermite(share: f32) -> [f32; 3] {
    let left = 1.0 - share;
    [share * share * (3.0 - 2.0 * share), share * left * left, -share * share * left]
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Easing {
    Linear,
    In,
    Out,
    InOut,
    /// Goes a little too far, and comes back.
    Overshoot,
    /// Keeps its speed through the poses at its ends.
    Smooth,
    /// As CSS's `cubic-bezier`.
    Bezier([f32; 4]),
}

impl Easing {
    pub const NAMED: [(&str, Self); 6] = [
        ("easeInOut", Self::InOut),
        ("easeIn", Self::In),
        ("easeOut", Self::Out),
        ("linear", Self::Linear),
        ("smooth", Self::Smooth),
        ("overshoot", Self::Overshoot),
    ];

    pub fn at(self, share: f32) -> f32 {
        match self {
            Self::Linear => share,
            Self::In => share * share,
            Self::Out => share * (2.0 - share),
            Self::InOut | Self::Smooth => hermite(share)[0],
            Self::Overshoot => hermite(share)[0] + 5.0 * share.powi(3) * (1.0 - share).powi(2) * (1.0 + share),
            Self::Bezier([x1, y1, x2, y2]) => {
                let curve = |first: f32, second: f32, at: f32| {
                    3.0 * at * (1.0 - at) * ((1.0 - at) * first + at * second) + at.powi(3)
                };
                let (mut low, mut high) = (0.0, 1.0);
                for _ in 0..22 {
                    let middle = f32::midpoint(low, high);
                    *(if curve(x1, x2, middle) < share { &mut low } else { &mut high }) = middle;
                }
                curve(y1, y2, f32::midpoint(low, high))
            }
        }
    }
}
