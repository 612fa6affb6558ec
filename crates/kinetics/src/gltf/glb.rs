//! The container: a JSON document, and one buffer.

use serde_json::{Value, json};
use toolyard_types::{Error, ErrorKind, Result};

pub const MAX_BYTES: usize = 256 << 20;
const MAX_JSON_BYTES: usize = 32 << 20;
const FLOAT: u32 = 5126;

#[derive(Clone, Debug)]
pub struct Glb {
    /// An object. [`Self::to_bytes`] fills in `buffers`.
    pub json: Value,
    pub binary: Vec<u8>,
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    ErrorKind::InvalidInput.error(format!("the file is damaged: {cause}")).hint("export or download it again")
}

pub(super) fn index(value: &Value) -> Option<usize> {
    value.as_u64().and_then(|number| u32::try_from(number).ok()).map(|number| number as usize)
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn width_of(kind: &str) -> usize {
    match kind {
        "VEC2" => 2,
        "VEC3" => 3,
        "VEC4" => 4,
        "MAT4" => 16,
        _ => 1,
    }
}

impl Default for Glb {
    fn default() -> Self {
        Self { json: json!({"asset": {"version": "2.0", "generator": "Toolyard"}}), binary: Vec::new() }
    }
}

impl Glb {
    /// Whether `bytes` start as binary glTF does.
    pub fn is_one(bytes: &[u8]) -> bool {
        bytes.starts_with(b"glTF")
    }

    pub fn read(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(ErrorKind::TooLarge.error(format!("the file passes the limit of {} MiB", MAX_BYTES >> 20)));
        }
        if !Self::is_one(bytes) {
            let hint = match bytes {
                [b'P', b'K', ..] => "it is a zip archive: unpack it first",
                _ if bytes.starts_with(b"version https://git-lfs") => "it is a Git LFS pointer: run `git lfs pull`",
                _ => "export it as .vrm or .vrma",
            };
            return Err(ErrorKind::InvalidInput.error("the file is not binary glTF, as VRM and VRMA are").hint(hint));
        }
        let cut = || damaged("it is cut short");
        let word = |at: usize| bytes.get(at..)?.first_chunk().map(|word| u32::from_le_bytes(*word) as usize);
        let version = word(4).ok_or_else(cut)?;
        if version != 2 {
            return Err(ErrorKind::InvalidInput.error(format!("the file is glTF {version}")).hint("export glTF 2"));
        }
        let end = word(8).filter(|end| *end <= bytes.len()).ok_or_else(cut)?;
        let (mut at, mut json, mut binary) = (12, None, None);
        while at + 8 <= end {
            let chunk = word(at).and_then(|length| bytes.get(at + 8..at + 8 + length)).ok_or_else(cut)?;
            match &bytes[at + 4..at + 8] {
                b"JSON" => json = json.or(Some(chunk)),
                b"BIN\0" => binary = binary.or(Some(chunk)),
                _ => {}
            }
            at += 8 + chunk.len();
        }
        let json = json.ok_or_else(|| damaged("it has no JSON"))?;
        if json.len() > MAX_JSON_BYTES {
            let limit = MAX_JSON_BYTES >> 20;
            return Err(ErrorKind::TooLarge.error(format!("the file's JSON passes the limit of {limit} MiB")));
        }
        let json: Value = serde_json::from_slice(json).map_err(damaged)?;
        if !json.is_object() {
            return Err(damaged("its JSON is not an object"));
        }
        Ok(Self { json, binary: binary.unwrap_or_default().to_vec() })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut json = self.json.clone();
        if !self.binary.is_empty() {
            json["buffers"] = json!([{"byteLength": self.binary.len()}]);
        }
        let mut bytes = b"glTF\x02\0\0\0\0\0\0\0".to_vec();
        for (kind, content, padding) in [(b"JSON", json.to_string().as_bytes(), b' '), (b"BIN\0", &self.binary, 0)] {
            if !content.is_empty() {
                bytes.extend((content.len().next_multiple_of(4) as u32).to_le_bytes());
                bytes.extend(kind);
                bytes.extend(content);
                bytes.resize(bytes.len().next_multiple_of(4), padding);
            }
        }
        let length = bytes.len() as u32;
        bytes[8..12].copy_from_slice(&length.to_le_bytes());
        bytes
    }

    /// Adds `item` to one of the document's lists, such as `nodes`, and returns its index.
    pub fn push(&mut self, list: &str, item: Value) -> usize {
        if let Some(items) = self.json[list].as_array_mut() {
            items.push(item);
            return items.len() - 1;
        }
        self.json[list] = json!([item]);
        0
    }

    /// Adds a buffer view. `target` is 34962 for vertices, and 34963 for indices.
    pub fn push_view(&mut self, bytes: &[u8], target: Option<u32>) -> usize {
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        let mut view = json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len()});
        if let Some(target) = target {
            view["target"] = target.into();
        }
        self.binary.extend(bytes);
        self.push("bufferViews", view)
    }

    /// Adds an accessor, with its bounds. `kind` is `SCALAR`, `VEC2`, `VEC3`, `VEC4` or `MAT4`.
    pub fn push_floats(&mut self, values: &[f32], kind: &str, target: Option<u32>) -> usize {
        let width = width_of(kind);
        let bound = |pick: fn(f32, f32) -> f32| -> Vec<Option<f32>> {
            (0..width).map(|column| values.iter().copied().skip(column).step_by(width).reduce(pick)).collect()
        };
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let accessor = json!({
            "bufferView": self.push_view(&bytes, target),
            "componentType": FLOAT,
            "count": values.len() / width,
            "type": kind,
            "min": bound(f32::min),
            "max": bound(f32::max),
        });
        self.push("accessors", accessor)
    }

    /// The bytes of a buffer view, such as an image's.
    pub fn view(&self, view: usize) -> Result<&[u8]> {
        let view = &self.json["bufferViews"][view];
        if index(&view["buffer"]).is_some_and(|buffer| self.json["buffers"][buffer]["uri"].is_string()) {
            return Err(ErrorKind::InvalidInput.error("the file keeps data in another file").hint("export it whole"));
        }
        let start = index(&view["byteOffset"]).unwrap_or(0);
        let bytes = index(&view["byteLength"]).and_then(|length| self.binary.get(start..start + length));
        bytes.ok_or_else(|| damaged("a buffer view is outside its buffer"))
    }

    /// An accessor of floats or normalised integers, which must be of that `kind`.
    pub fn floats(&self, accessor: usize, kind: &str) -> Result<Vec<f32>> {
        let fault = |cause: &str| damaged(format_args!("accessor {accessor} {cause}"));
        let about = &self.json["accessors"][accessor];
        if about["type"] != kind {
            return Err(fault(&format!("is not a {kind}")));
        }
        let (Some(view), true) = (index(&about["bufferView"]), about["sparse"].is_null()) else {
            let error = ErrorKind::InvalidInput.error(format!("accessor {accessor} is sparse, which is not read"));
            return Err(error.hint("export it without sparse accessors"));
        };
        let (size, number): (usize, fn(&[u8]) -> f32) = match about["componentType"].as_u64() {
            Some(5120) => (1, |bytes| (f32::from(bytes[0] as i8) / 127.0).max(-1.0)),
            Some(5121) => (1, |bytes| f32::from(bytes[0]) / 255.0),
            Some(5122) => (2, |bytes| (f32::from(i16::from_le_bytes([bytes[0], bytes[1]])) / 32767.0).max(-1.0)),
            Some(5123) => (2, |bytes| f32::from(u16::from_le_bytes([bytes[0], bytes[1]])) / 65535.0),
            Some(5126) => (4, |bytes| f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]])),
            _ => return Err(fault("holds no fractions")),
        };
        let length = size * width_of(kind);
        let stride = index(&self.json["bufferViews"][view]["byteStride"]).unwrap_or(length).max(length);
        let count = index(&about["count"]).filter(|count| *count > 0).ok_or_else(|| fault("is empty"))?;
        let start = index(&about["byteOffset"]).unwrap_or(0);
        let bytes = self.view(view)?.get(start..start + stride * (count - 1) + length);
        let rows = bytes.ok_or_else(|| fault("is outside its buffer view"))?.chunks(stride);
        Ok(rows.flat_map(|row| row[..length].chunks(size).map(number)).collect())
    }
}
