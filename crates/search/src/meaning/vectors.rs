//! One model's vectors, by the hash of their text, in a file that processes share and only add to.
//!
//! A record is a length, a key, a scale, that many bytes, and a CRC-32 of all that. Reading stops at
//! the first that is not whole, and the next writer cuts the file there.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

const HEAD_BYTES: usize = 16;
const MAX_DIMENSIONS: usize = 16 * 1024;

/// A vector of length 1, in bytes.
pub(super) struct Quantised {
    pub values: Vec<i8>,
    pub scale: f32,
}

impl Quantised {
    pub fn of(vector: &[f32]) -> Self {
        let (largest, length) =
            (vector.iter().fold(f32::MIN_POSITIVE, |largest, value| value.abs().max(largest)), norm(vector));
        Self {
            values: vector.iter().map(|value| (value / largest * 127.0).round() as i8).collect(),
            scale: largest / 127.0 / length,
        }
    }

    /// A bit for each value.
    pub fn signs(values: &[i8]) -> impl Iterator<Item = u64> {
        values.chunks(64).map(|values| values.iter().fold(0, |bits, value| bits << 1 | u64::from(*value < 0)))
    }
}

pub(super) fn norm(vector: &[f32]) -> f32 {
    vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE)
}

#[derive(Default)]
pub(super) struct Vectors {
    path: PathBuf,
    /// Which file was read, and how far.
    pub mark: (u64, u64),
    pub dimensions: usize,
    pub rows: HashMap<u64, u32>,
    values: Vec<i8>,
    scales: Vec<f32>,
    pub signs: Vec<u64>,
}

impl Vectors {
    pub fn at(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    pub fn is_behind(&self) -> bool {
        fs::metadata(&self.path).map_or((0, 0), |file| (file.ino(), file.len())) != self.mark
    }

    pub fn catch_up(&mut self) {
        let file = File::open(&self.path).and_then(|file| Ok((file.metadata()?, file))).ok();
        if file.as_ref().is_none_or(|(about, _)| about.ino() != self.mark.0 || about.len() < self.mark.1) {
            *self = Self::at(std::mem::take(&mut self.path));
        }
        let Some((about, file)) = file else { return };
        self.mark.0 = about.ino();
        self.values.reserve((about.len() - self.mark.1) as usize);
        let (mut reader, mut record) = (BufReader::with_capacity(1 << 18, file), Vec::new());
        if reader.seek(SeekFrom::Start(self.mark.1)).is_ok() {
            while self.read_one(&mut reader, &mut record).is_some() {}
        }
    }

    fn read_one(&mut self, reader: &mut impl Read, record: &mut Vec<u8>) -> Option<()> {
        record.resize(HEAD_BYTES.max(record.len()), 0);
        reader.read_exact(&mut record[..HEAD_BYTES]).ok()?;
        let dimensions = u32::from_le_bytes(*record.first_chunk()?) as usize;
        if !(1..=MAX_DIMENSIONS).contains(&dimensions) || (self.dimensions != dimensions && !self.scales.is_empty()) {
            return None;
        }
        record.resize(HEAD_BYTES + dimensions + 4, 0);
        reader.read_exact(&mut record[HEAD_BYTES..]).ok()?;
        let (body, _) =
            record.split_last_chunk().filter(|(body, check)| crc32fast::hash(body).to_le_bytes() == **check)?;
        self.rows.insert(u64::from_le_bytes(*body[4..].first_chunk()?), self.scales.len() as u32);
        self.scales.push(f32::from_le_bytes(*body[12..].first_chunk()?));
        self.values.extend(body[HEAD_BYTES..].iter().map(|byte| byte.cast_signed()));
        self.signs.extend(Quantised::signs(&self.values[self.values.len() - dimensions..]));
        (self.dimensions, self.mark.1) = (dimensions, self.mark.1 + record.len() as u64);
        Some(())
    }

    pub fn add(&mut self, vectors: &[(u64, Quantised)]) -> io::Result<()> {
        fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
        let file = File::options().write(true).create(true).truncate(false).open(&self.path)?;
        file.lock()?;
        self.catch_up();
        let mut records = Vec::new();
        for (key, Quantised { values, scale }) in vectors {
            if values.len() > MAX_DIMENSIONS || (values.len() != self.dimensions && !self.scales.is_empty()) {
                return Err(io::Error::other(format!(
                    "the model now gives vectors of another length; delete {}",
                    self.path.display()
                )));
            }
            let start = records.len();
            records.extend(
                (values.len() as u32)
                    .to_le_bytes()
                    .into_iter()
                    .chain(key.to_le_bytes())
                    .chain(scale.to_le_bytes())
                    .chain(values.iter().map(|value| value.cast_unsigned())),
            );
            records.extend(crc32fast::hash(&records[start..]).to_le_bytes());
        }
        file.set_len(self.mark.1).and_then(|()| file.write_all_at(&records, self.mark.1))?;
        self.catch_up();
        Ok(())
    }

    pub fn unit(&self, row: u32) -> Vec<f32> {
        let values = &self.values[row as usize * self.dimensions..][..self.dimensions];
        values.iter().map(|value| f32::from(*value) * self.scales[row as usize]).collect()
    }

    pub fn cosine(&self, row: u32, query: &Quantised) -> f32 {
        let values = &self.values[row as usize * self.dimensions..][..self.dimensions];
        let product: i32 =
            values.iter().zip(&query.values).map(|(left, right)| i32::from(i16::from(*left) * i16::from(*right))).sum();
        product as f32 * self.scales[row as usize] * query.scale
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_costs_only_what_comes_after_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("vectors");
        let vector = |key: u64| (key, Quantised::of(&[3.0, key as f32]));
        Vectors::at(path.clone()).add(&[vector(4), vector(5), vector(6)]).unwrap();
        File::options().write(true).open(&path).unwrap().write_all_at(b"?", 30).unwrap();
        let mut vectors = Vectors::at(path);
        vectors.add(&[vector(7)]).unwrap();
        assert_eq!(vectors.rows, [(4, 0), (7, 1)].into());
        assert!((vectors.cosine(0, &Quantised::of(&[1.0, 0.0])) - 0.6).abs() < 0.01 && !vectors.is_behind());
    }
}
