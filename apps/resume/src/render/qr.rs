//! A QR code of a resume's address, as a PNG.

use qrcodegen::{QrCode, QrCodeEcc};
use serde_json::Value;
use toolyard_types::{Context, Result};

use crate::document::{Loose, invalid};

const PIXELS_A_MODULE: i32 = 8;
const QUIET_MODULES: i32 = 4;

pub(super) fn of(resume: &Value, url: Option<&str>) -> Result<Vec<u8>> {
    let urls = [url.unwrap_or_default(), resume["meta"].text("canonical"), resume["basics"].text("url")];
    let url = urls.into_iter().find(|url| !url.is_empty());
    let url = url.ok_or_else(|| invalid("a QR code needs an address").hint("set meta.canonical or basics.url"))?;
    let code =
        QrCode::encode_text(url, QrCodeEcc::Medium).map_err(|_| invalid("the address is too long for a QR code"))?;
    let side = (code.size() + 2 * QUIET_MODULES) * PIXELS_A_MODULE;
    let module = |pixel: i32| pixel / PIXELS_A_MODULE - QUIET_MODULES;
    let shade = |at: i32| if code.get_module(module(at % side), module(at / side)) { 0 } else { 255 };
    let (pixels, mut image): (Vec<u8>, _) = ((0..side * side).map(shade).collect(), Vec::new());
    let writer = png::Encoder::new(&mut image, side.unsigned_abs(), side.unsigned_abs()).write_header();
    writer.and_then(|mut writer| writer.write_image_data(&pixels)).cannot("draw the QR code")?;
    Ok(image)
}
