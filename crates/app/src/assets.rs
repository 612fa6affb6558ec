//! The styles and scripts. Their folder is named for their content, so a browser can keep them for good.

use std::sync::LazyLock;

use toolyard_types::ContentHash;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLES: &str = concat!(
    include_str!("../assets/tokens.css"),
    include_str!("../assets/layout.css"),
    include_str!("../assets/controls.css"),
    include_str!("../assets/content.css"),
);

/// Each with its name and its media type.
pub const FILES: [(&str, &str, &str); 7] = [
    ("app.css", "text/css; charset=utf-8", STYLES),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
    ("app.js", SCRIPT, include_str!("../assets/app.js")),
    ("page.js", SCRIPT, include_str!("../assets/page.js")),
    ("forms.js", SCRIPT, include_str!("../assets/forms.js")),
    ("run.js", SCRIPT, include_str!("../assets/run.js")),
    ("chat.js", SCRIPT, include_str!("../assets/chat.js")),
];

pub fn folder() -> &'static str {
    static FOLDER: LazyLock<String> =
        LazyLock::new(|| format!("/assets/{}", &ContentHash::of_parts(FILES.map(|(_, _, text)| text)).as_str()[..12]));
    &FOLDER
}
