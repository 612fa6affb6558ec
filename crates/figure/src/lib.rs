//! The default figures: VRM 1.0 models on the standard rig, made from code. They have no textures.

mod body;
mod face;
mod hair;
mod head;
mod mesh;
mod paint;
mod vrm;

use self::hair::Cut;

/// One figure. Its colours are sRGB.
pub struct Look {
    pub id: &'static str,
    pub name: &'static str,
    pub about: &'static str,
    cut: Cut,
    has_lashes: bool,
    has_glasses: bool,
    skin: u32,
    hair: u32,
    eyes: u32,
    top: u32,
    trim: u32,
    trousers: u32,
    shoes: u32,
}

/// The first is the default.
pub static LOOKS: &[Look] = &[
    Look {
        id: "juniper",
        name: "Juniper",
        about: "A chestnut bob and a green jumper",
        cut: Cut::Bob,
        has_lashes: true,
        has_glasses: false,
        skin: 0xfbd9c0,
        hair: 0x85502f,
        eyes: 0x2f7d62,
        top: 0x3a9d85,
        trim: 0xfaf1de,
        trousers: 0x3d4a66,
        shoes: 0xd9825b,
    },
    Look {
        id: "rowan",
        name: "Rowan",
        about: "Short dark hair and a yellow jumper",
        cut: Cut::Crop,
        has_lashes: false,
        has_glasses: false,
        skin: 0xb57a55,
        hair: 0x372b2c,
        eyes: 0x6b4020,
        top: 0xeeb543,
        trim: 0xfaf1de,
        trousers: 0x46688c,
        shoes: 0xb5483d,
    },
    Look {
        id: "wren",
        name: "Wren",
        about: "A bun, round glasses and a coral jumper",
        cut: Cut::Bun,
        has_lashes: true,
        has_glasses: true,
        skin: 0xf0c6a0,
        hair: 0x3a3650,
        eyes: 0x7a4c32,
        top: 0xe87a6c,
        trim: 0xfdf3ea,
        trousers: 0x57536b,
        shoes: 0xf0c75e,
    },
    Look {
        id: "alder",
        name: "Alder",
        about: "Short silver hair and a blue jumper",
        cut: Cut::Crop,
        has_lashes: false,
        has_glasses: false,
        skin: 0xf5cdb4,
        hair: 0xc5c9d6,
        eyes: 0x3f74b5,
        top: 0x4d6fb3,
        trim: 0xe8edf7,
        trousers: 0xa8906f,
        shoes: 0x6b4a38,
    },
];

impl Look {
    pub fn named(id: &str) -> Option<&'static Self> {
        LOOKS.iter().find(|look| look.id == id)
    }

    /// The bytes of its `.vrm` file.
    pub fn vrm(&self) -> Vec<u8> {
        vrm::write(self)
    }
}

#[cfg(test)]
mod tests {
    use toolyard_kinetics::{Bone, EXPRESSIONS, Skeleton, Vrm};

    use super::*;

    #[test]
    fn each_look_has_the_standard_rig_and_a_face_that_moves() {
        for look in LOOKS {
            let Vrm { skeleton, expressions, terms, glb, .. } = Vrm::read(&look.vrm()).unwrap();
            assert_eq!((skeleton.has, &*terms.name), (Skeleton::standard().has, look.name));
            assert!(Bone::ALL.iter().all(|bone| skeleton.rest[*bone].distance(bone.rest()) < 1e-5));
            assert!(EXPRESSIONS.iter().all(|name| expressions.iter().any(|it| it == name)));
            let parts = glb.json["meshes"][1]["primitives"].as_array().unwrap();
            for (target, (name, _)) in face::EXPRESSIONS.iter().enumerate() {
                let shifts = parts.iter().map(|part| part["targets"][target]["POSITION"].as_u64().unwrap() as usize);
                let shifts = shifts.filter_map(|accessor| glb.floats(accessor, "VEC3").ok()).flatten();
                let furthest = shifts.fold(0.0, |furthest, shift| shift.abs().max(furthest));
                assert!((0.002..0.04).contains(&furthest), "{name} moves {furthest} m");
            }
        }
    }
}
