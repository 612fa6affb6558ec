//! Each parser of ours that reads what a stranger sends, with a property that panics where it fails.
//! The tests try seeded mutations of the examples, and `scripts/fuzz` gives the same to libFuzzer.

use toolyard_types::ToolId;

pub struct Target {
    pub name: &'static str,
    pub holds: fn(&[u8]),
    pub seeds: &'static [&'static [u8]],
}

pub const TARGETS: [Target; 4] = [
    Target {
        name: "tool-id",
        holds: tool_id,
        seeds: &[b"@scope/left@>=1 <3::run", b"./a@b::c::run", b"left-1.0.0.TGZ::run", b"https://a.test/b.tgz::c"],
    },
    Target {
        name: "worker",
        holds: toolyard_npm::fuzzing::worker_replies,
        seeds: &[
            b"{\"yield\":\"half\"}\n{\"ok\":{\"a\":[1e999,\"\\ud800\",null]}}\n",
            b"{\"error\":{\"kind\":\"tool\",\"message\":\"no\",\"stack\":null,\"fatal\":true}}\n",
        ],
    },
    Target {
        name: "dns",
        holds: toolyard_egress::fuzzing::dns_query,
        seeds: &[
            b"\x12\x34\x01\0\0\x01\0\0\0\0\0\0\x03api\x04test\0\0\x01\0\x01",
            b"\x12\x34\x01\0\0\x02\0\0\0\0\0\x01\x01a\0\0\x1c\0\x01\xc0\x0c\0\x01\0\x01\0\0\x29\x10\0\0\0\0\0\0\0",
        ],
    },
    Target {
        name: "swap",
        holds: toolyard_egress::fuzzing::swapped_request,
        seeds: &[
            b"key=$&q=$\nBearer $\napplication/json\n{\"key\":\"$\",\"text\":\"$\",\"a\":{\"key\":[\"$\"]}}",
            b"k%65y=$;key=$\nBasic YTpi\napplication/x-www-form-urlencoded\nkey=$&text=a+$&$=1",
        ],
    },
];

/// An id that is written out reads back the same.
fn tool_id(bytes: &[u8]) {
    if let Ok(id) = String::from_utf8_lossy(bytes).parse::<ToolId>() {
        assert_eq!(id.to_string().parse(), Ok(id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mutate(random: &mut fastrand::Rng, input: &mut Vec<u8>, donor: &[u8]) {
        let (at, from) = (random.usize(..=input.len()), random.usize(..donor.len()));
        let end = input.len().min(at + random.usize(..4));
        match random.u8(..3) {
            0 => drop(input.splice(at..end, [random.u8(..)])),
            1 => drop(input.splice(at..end, donor[from..].iter().copied().take(random.usize(..12)))),
            _ => drop(input.drain(at..end)),
        }
    }

    #[test]
    fn each_property_holds_for_seeded_mutations() {
        let mut random = fastrand::Rng::with_seed(7411);
        for Target { name, holds, seeds } in TARGETS {
            for round in 0..5000 {
                let mut input = seeds[round % seeds.len()].to_vec();
                for _ in 0..round % 5 {
                    let donor = seeds[random.usize(..seeds.len())];
                    mutate(&mut random, &mut input, donor);
                }
                assert!(std::panic::catch_unwind(|| holds(&input)).is_ok(), "{name}: {}", input.escape_ascii());
            }
        }
    }
}
