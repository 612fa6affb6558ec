//! Rules of the repository itself.

use std::fs;

use toolyard_registry::Settings;

use crate::yard::repository;

#[test]
fn crates_depend_only_on_those_above_them_in_the_architecture_page() {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let table = page.split("## Crates").nth(1).unwrap().split("\n## ").next().unwrap();
    let order: Vec<&str> = table.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    for folder in
        ["crates", "apps"].iter().flat_map(|it| fs::read_dir(repository().join(it)).unwrap()).map(Result::unwrap)
    {
        let is_app = |name: &str| repository().join("apps").join(name).exists();
        let row = |name: &str| if is_app(name) { "apps/*" } else { name }.to_owned();
        let name = row(folder.file_name().to_str().unwrap());
        let place =
            order.iter().position(|listed| *listed == name).unwrap_or_else(|| panic!("{name} is not in the table"));
        let manifest: toml::Table = fs::read_to_string(folder.path().join("Cargo.toml")).unwrap().parse().unwrap();
        for dependency in
            manifest["dependencies"].as_table().unwrap().keys().filter_map(|key| key.strip_prefix("toolyard-"))
        {
            assert!(
                order[..place].contains(&&*row(dependency)),
                "{name} depends on {dependency}, which is not above it"
            );
        }
    }
}

#[test]
fn the_settings_page_shows_every_default() {
    let page = fs::read_to_string(repository().join("docs/settings.md")).unwrap();
    let shown: toml::Table = page.split("```toml").nth(1).unwrap().split("```").next().unwrap().parse().unwrap();
    assert_eq!(shown, toml::Table::try_from(Settings::default()).unwrap());
}
