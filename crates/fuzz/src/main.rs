//! `scripts/fuzz` builds and runs this. An input's first byte picks its target.
#![no_main]

use toolyard_fuzz::TARGETS;

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    if let Some((first, rest)) = input.split_first() {
        (TARGETS[usize::from(*first) % TARGETS.len()].holds)(rest);
    }
});

fn write_seeds() {
    let Some(folder) = std::env::var_os("TOOLYARD_FUZZ_CORPUS").map(std::path::PathBuf::from) else { return };
    for (first, target) in (0_u8..).zip(TARGETS) {
        for (number, seed) in target.seeds.iter().enumerate() {
            std::fs::write(folder.join(format!("{}-{number}", target.name)), [&[first], *seed].concat()).unwrap();
        }
    }
}
