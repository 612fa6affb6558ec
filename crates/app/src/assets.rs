//! The styles and scripts. Their folder is named for their content, so a browser can keep them for good.

use std::sync::LazyLock;

use toolyard_types::ContentHash;

pub const STYLE: &str = "text/css; charset=utf-8";
pub const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLES: &str = concat!(
    include_str!("../assets/tokens.css"),
    include_str!("../assets/layout.css"),
    include_str!("../assets/controls.css"),
    include_str!("../assets/content.css"),
);

/// A name, a media type and the text.
pub type Asset = (&'static str, &'static str, &'static str);

pub const FILES: [Asset; 8] = [
    ("app.css", STYLE, STYLES),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
    ("app.js", SCRIPT, include_str!("../assets/app.js")),
    ("page.js", SCRIPT, include_str!("../assets/page.js")),
    ("forms.js", SCRIPT, include_str!("../assets/forms.js")),
    ("run.js", SCRIPT, include_str!("../assets/run.js")),
    ("chat.js", SCRIPT, include_str!("../assets/chat.js")),
    ("stage.js", SCRIPT, include_str!("../assets/stage.js")),
];

pub fn folder() -> &'static str {
    static FOLDER: LazyLock<String> =
        LazyLock::new(|| format!("/assets/{}", &ContentHash::of_parts(FILES.map(|(_, _, text)| text)).as_str()[..12]));
    &FOLDER
}

/// The folder of an app's own files, inside that of the shared ones.
pub fn folder_of(app: &dyn crate::App) -> String {
    let hash = ContentHash::of_parts(app.assets().iter().map(|(_, _, text)| *text));
    format!("{}/{}-{}", folder(), app.name(), &hash.as_str()[..12])
}
