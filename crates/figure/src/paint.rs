//! The materials.

use serde_json::{Value, json};
use toolyard_kinetics::glam::Vec3;

use crate::Look;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Paint {
    Skin,
    /// The head's skin, which is kept in the light.
    Face,
    /// The same, with no outline.
    Lid,
    Nose,
    Blush,
    Hair,
    Brow,
    Ink,
    White,
    Iris,
    IrisLight,
    Mouth,
    Tongue,
    Frames,
    Top,
    Trim,
    Trousers,
    Shoe,
}

fn linear(colour: u32) -> Vec3 {
    let [_, red, green, blue] = colour.to_be_bytes().map(|byte| (f32::from(byte) / 255.0).powf(2.2));
    Vec3::new(red, green, blue)
}

impl Paint {
    fn colour(self, look: &Look) -> Vec3 {
        match self {
            Self::Skin | Self::Face | Self::Lid => linear(look.skin),
            Self::Nose => linear(look.skin) * Vec3::new(0.92, 0.74, 0.68),
            Self::Blush => linear(look.skin) * Vec3::new(1.0, 0.35, 0.45),
            Self::Hair => linear(look.hair),
            Self::Brow => linear(look.hair) * 0.4,
            Self::Ink => linear(0x2a1c1e),
            Self::White => Vec3::ONE,
            Self::Iris => linear(look.eyes) * 0.6,
            Self::IrisLight => linear(look.eyes) * 1.9,
            Self::Mouth => linear(0x6e2630),
            Self::Tongue => linear(0xe8808a),
            Self::Frames => linear(0xa5683a),
            Self::Top => linear(look.top),
            Self::Trim => linear(look.trim),
            Self::Trousers => linear(look.trousers),
            Self::Shoe => linear(look.shoes),
        }
    }

    /// A toon material, which a viewer that knows no VRM shows as a matt one.
    pub fn material(self, look: &Look) -> Value {
        let colour = self.colour(look).min(Vec3::ONE);
        let is_drawn_on = matches!(self, Self::Nose | Self::Blush) || (Self::Brow..=Self::Frames).contains(&self);
        let (shade, shift) = match self {
            _ if is_drawn_on => (Vec3::splat(0.9), 0.5),
            Self::Face | Self::Lid => (Vec3::new(0.86, 0.68, 0.64), 0.0),
            Self::Skin => (Vec3::new(0.8, 0.58, 0.54), -0.25),
            _ => (Vec3::new(0.48, 0.48, 0.6), -0.4),
        };
        let has_outline = !is_drawn_on && self != Self::Lid;
        let is_sheer = self == Self::Blush;
        json!({
            "name": format!("{self:?}"),
            "alphaMode": if is_sheer { "BLEND" } else { "OPAQUE" },
            "pbrMetallicRoughness": {
                "baseColorFactor": colour.extend(if is_sheer { 0.055 } else { 1.0 }).to_array(),
                "metallicFactor": 0,
            },
            "extensions": {
                "VRMC_materials_mtoon": {
                    "specVersion": "1.0",
                    "shadeColorFactor": (colour * shade).to_array(),
                    "shadingShiftFactor": shift,
                    "shadingToonyFactor": 0.62,
                    "outlineWidthMode": if has_outline { "worldCoordinates" } else { "none" },
                    "outlineWidthFactor": if self <= Self::Hair { 0.0012 } else { 0.002 },
                    "outlineColorFactor": (colour * shade * 0.4).to_array(),
                    "outlineLightingMixFactor": 0,
                },
            },
        })
    }
}
