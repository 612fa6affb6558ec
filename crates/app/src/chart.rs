//! A bar chart, as SVG.

use askama::Template;

use crate::Html;

pub struct Bar {
    pub label: String,
    pub value: f64,
    /// Drawn over the foot of the bar.
    pub part: f64,
}

#[derive(Template)]
#[template(path = "chart.html")]
struct Chart<'a> {
    title: &'a str,
    legend: [&'a str; 2],
    tone: &'a str,
    bars: Vec<Bar>,
    greatest: f64,
    spell: fn(f64) -> String,
}

impl Chart<'_> {
    /// Out of 100. Anything but zero is tall enough to see.
    fn height(&self, value: &f64) -> f64 {
        if *value > 0.0 { (value / self.greatest * 100.0).round().max(2.0) } else { 0.0 }
    }

    fn spelt(&self, value: &f64) -> String {
        (self.spell)(*value)
    }
}

/// `legend` names the value and its part. `tone` colours the part: `bad`, or empty.
pub fn chart(title: &str, legend: [&str; 2], tone: &str, bars: Vec<Bar>, spell: fn(f64) -> String) -> Html {
    let greatest = bars.iter().map(|bar| bar.value).fold(0.0, f64::max);
    Html::of(&Chart { title, legend, tone, bars, greatest, spell })
}
