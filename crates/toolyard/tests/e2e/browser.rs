//! The web pages, in Chromium. The steps are in `fixtures/browser`.

use std::process::Command;

use serde_json::json;

use crate::model_mock::ModelMock;
use crate::yard::{TestYard, fixture, node};

const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(1)</script>";

/// `weather` has two versions, a key and a README. All that `trap` says of itself is markup.
fn with_packages(yard: TestYard) -> TestYard {
    let schema = |more: &str| {
        format!(
            "inputSchema: {{ type: 'object', required: ['city'], properties: {{ city: {{ type: 'string', description: 'Such as Lisbon' }}, {more} }} }}"
        )
    };
    let rest = "description: 'Gives the forecast for a city, for up to a week.', execute: async (input) => {
        console.log('Looking up', input.city);
        await fetch('https://elsewhere.test/').catch(() => {});
        return { ...input, sky: 'clear', sawTheKey: process.env.WEATHER_KEY === 'the-real-value' };
    }";
    let newer =
        "days: { type: 'integer', default: 3 }, unit: { enum: ['celsius', 'kelvin'] }, hourly: { type: 'boolean' }";
    yard.write(
        "weather/README.md",
        "# Weather\n\nForecasts for **any** city.\n\n```js\nforecast({ city: 'Lisbon' })\n```\n",
    );
    for (version, more) in [("1.0.0", "country: { type: 'string' }"), ("2.0.0", newer)] {
        let field =
            json!({"category": "research", "env": [{"name": "WEATHER_KEY", "description": "The service's key"}]});
        let manifest = json!({"name": "weather", "version": version, "license": "MIT", "tpmjs": field, "toolyard": {"hosts": ["api.weather.test"]}});
        yard.run(&["add", &yard.package(manifest, &[("forecast", &format!("{}, {rest}", schema(more)))])]).ok();
    }
    yard.write(
        "trap/README.md",
        format!("{MARKUP}\n\n[link](javascript:alert(1)) ![image](https://elsewhere.test/x.png)"),
    );
    let manifest = json!({"name": "trap", "version": "1.0.0", "description": MARKUP, "license": MARKUP, "keywords": [MARKUP], "repository": "javascript:alert(1)"});
    let schema = json!({"type": "object", "properties": {"dataset": {"type": "string", "description": MARKUP}, MARKUP: {"enum": [MARKUP]}}});
    let tool =
        format!("description: '{MARKUP}', inputSchema: {schema}, execute: () => (console.log('{MARKUP}'), '{MARKUP}')");
    yard.run(&["add", &yard.package(manifest, &[("spring", &tool)])]).ok();
    yard
}

/// Two runs of `check`. In the second, one block is mended, and a fix is proposed for another.
#[cfg(feature = "check")]
fn with_checks(yard: TestYard, mock: &ModelMock) -> TestYard {
    use crate::check_review::{RULES, edits, finds};
    let yard = yard.with_blocks(RULES);
    mock.script([finds(&["loaves * 2.5"])]);
    yard.check("a");
    yard.write("blocks/a/index.ts", "export const price = (loaves: number) => loaves * 250;");
    yard.write("blocks/b/index.ts", format!("// Buns\nexport const price = 0.5; // {MARKUP}\n"));
    mock.script([finds(&[]), finds(&[&format!("0.5; // {MARKUP}")]), edits("0.5", "50"), finds(&[])]);
    yard.check("--all --fix -c 1");
    yard
}

#[test]
fn a_newcomer_uses_every_page() {
    let mock = ModelMock::start();
    let yard = with_packages(TestYard::new().with_models(&mock));
    #[cfg(feature = "check")]
    let yard = with_checks(yard, &mock);
    let server = yard.serve();
    let mut script = Command::new(node());
    script.args([&fixture("browser/journeys.mjs"), &server.sign_in_link, &mock.url, MARKUP]);
    assert!(script.status().unwrap().success());
}
