//! Others' scripts, which pages import by name. They come from the user's npm registry when first asked for.

use std::path::{Component, Path};
use std::sync::LazyLock;

use serde_json::{Map, json};
use tokio::sync::Mutex;
use toolyard_npm::Pinned;
use toolyard_types::{ErrorKind, Result, compiled_once};

use crate::{Html, Platform};

const FOLDER: &str = "/assets/libraries";

const THREE: Pinned = Pinned {
    name: "three",
    version: "0.188.0",
    sha512: "GaivmqgAanchd5Jcw3qV2BY6HwWjkJsYDIuG7MHFNAiVFqrJJjgUtZR+wfCNNIfoWb7pFGcI5nywzfeyvCamYg==",
};
const VRM: Pinned = Pinned {
    name: "@pixiv/three-vrm",
    version: "3.7.0",
    sha512: "6kqa1kBMoQ7667ZYs3d1qPRR2z82xCIAIwDAW6D+vR2VhF1Ol82FFjugM5/54CKDtMdORIL9ySJoIAU2c3HODg==",
};
const VRM_ANIMATION: Pinned = Pinned {
    name: "@pixiv/three-vrm-animation",
    version: "3.7.0",
    sha512: "J/LZI3oAvr67Pf06o3MP/4gRBHsqyZH6Oi08w+iL+LIhMICZgfHoYxVcm44mmwFFqV/BpEaZ2dvzQUwHJrDxHg==",
};

/// What a script imports, and the package and path that it stands for.
const IMPORTS: [(&str, Pinned, &str); 4] = [
    (THREE.name, THREE, "build/three.module.js"),
    ("three/addons/", THREE, "examples/jsm/"),
    (VRM.name, VRM, "lib/three-vrm.module.min.js"),
    (VRM_ANIMATION.name, VRM_ANIMATION, "lib/three-vrm-animation.module.min.js"),
];

fn folder_of(package: Pinned<'_>) -> String {
    format!("{}@{}/", package.name, package.version)
}

pub(crate) fn import_map() -> &'static Html {
    static MAP: LazyLock<Html> = LazyLock::new(|| {
        let place = |(name, package, path): (&str, Pinned, &str)| {
            (name.to_owned(), format!("{FOLDER}/{}{path}", folder_of(package)).into())
        };
        Html(json!({ "imports": Map::from_iter(IMPORTS.map(place)) }).to_string())
    });
    &MAP
}

impl Platform {
    /// The script at that path under [`FOLDER`].
    #[compiled_once]
    pub async fn library_script(&self, path: &str) -> Result<Vec<u8>> {
        // A page asks for several files at once, and one download serves them all.
        static DOWNLOAD: Mutex<()> = Mutex::const_new(());
        let missing = || ErrorKind::NotFound.error("there is no such script");
        let within =
            |(_, package, _): (_, Pinned<'static>, _)| Some((package, path.strip_prefix(&folder_of(package))?));
        let (package, file) = IMPORTS.into_iter().find_map(within).ok_or_else(missing)?;
        let stays_inside = Path::new(file).components().all(|part| matches!(part, Component::Normal(_)));
        if !stays_inside || !file.ends_with(".js") {
            return Err(missing());
        }
        let turn = DOWNLOAD.lock().await;
        let folder = self.npm().unpacked(package).await?;
        drop(turn);
        tokio::fs::read(folder.join(file)).await.map_err(|_| missing())
    }
}
