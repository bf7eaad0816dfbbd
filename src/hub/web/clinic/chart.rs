//! A figure over the days.

use jiff::ToSpan;
use jiff::civil::Date;
use maud::{Html, html};

use super::desk::day;
use crate::report::number;
use crate::report::svg::{Scale, drawing, points};

const SIZE: [f64; 2] = [330.0, 150.0];
const SPARK_SIZE: [f64; 2] = [140.0, 40.0];
/// With more points than this, only the line is drawn.
const MOST_DOTS: usize = 100;

pub struct Trend<'a> {
    pub title: &'a str,
    pub unit: &'a str,
    pub decimals: u8,
    /// Oldest first, and within `dates`.
    pub values: Vec<(Date, f64)>,
    pub dates: [Date; 2],
    /// The scale covers at least this much, so that noise does not look like change.
    pub least_range: f64,
    pub usual: Option<[f64; 2]>,
    pub baseline: Option<f64>,
    pub caption: String,
}

fn across([first, last]: [Date; 2], places: [f64; 2]) -> impl Fn(Date) -> f64 {
    let days = move |date: Date| f64::from((date - first).get_days());
    move |date| Scale { values: [0.0, days(last)], places }.at(days(date))
}

fn upward(values: impl Iterator<Item = f64>, least_range: f64, places: [f64; 2]) -> Scale {
    let [low, high] = Scale::covering(values, places).values;
    let margin = ((least_range - (high - low)) / 2.0).max((high - low) * 0.08);
    let floor = if low >= 0.0 { 0.0 } else { f64::MIN };
    Scale { values: [(low - margin).max(floor), high + margin], places }
}

impl Trend<'_> {
    pub fn draw(&self) -> Html {
        html! {
            figure.trend {
                @if let Some(&(date, latest)) = self.values.last() {
                    figcaption {
                        span { (self.title) }
                        span { b { (number(latest, self.decimals)) } " " (self.unit) span.soft { " · " (date.strftime("%-d %b")) } }
                    }
                    (self.plot())
                } @else {
                    figcaption { span { (self.title) } }
                    p.nothing { "Nothing measured" }
                }
                small { (self.caption) }
            }
        }
    }

    fn plot(&self) -> Html {
        let [left, right] = [34.0, SIZE[0] - 8.0];
        let x = across(self.dates, [left + 6.0, right - 6.0]);
        let shown = self.values.iter().map(|value| value.1).chain(self.baseline);
        // The band's nearer edge is enough to tell where the patient stands.
        let latest = self.values[self.values.len() - 1].1;
        let edge = self.usual.map(|[low, high]| latest.clamp(low, high));
        let y = upward(shown.chain(edge), self.least_range, [SIZE[1] - 20.0, 6.0]);
        let inside = |value: f64| value.clamp(y.values[0], y.values[1]);
        let days = (self.dates[1] - self.dates[0]).get_days();
        let format = if days > 300 { "%b %Y" } else { "%-d %b" };
        let ticks: Vec<f64> = y.ticks(5.0).collect();
        let is_exact =
            |decimals| ticks.iter().all(|&it| crate::assessment::rounded(it, decimals) == it);
        let decimals = (0..2).find(|&decimals| is_exact(decimals)).unwrap_or(2);
        let describe = |&(date, value): &(Date, f64)| {
            format!("{}: {} {}", day(date), number(value, self.decimals), self.unit)
        };
        let content = html! {
            @if let Some([low, high]) = self.usual.map(|band| band.map(inside)) {
                rect.usual x=(left) width=(right - left) y=(y.at(high)) height=(y.between(low, high)) {}
            }
            @for &tick in &ticks {
                line.grid x1=(left) x2=(right) y1=(y.at(tick)) y2=(y.at(tick)) {}
                text.end x=(left - 5.0) y=(y.at(tick)) dy="3.5" { (number(tick, decimals)) }
            }
            @for (share, anchor) in [(0, "start"), (1, "middle"), (2, "end")] {
                @let date = self.dates[0] + (days * share / 2).days();
                text class=(anchor) x=(x(date)) y=(SIZE[1] - 4.0) { (date.strftime(format)) }
            }
            @if let Some(baseline) = self.baseline {
                line.baseline x1=(left) x2=(right) y1=(y.at(baseline)) y2=(y.at(baseline)) {}
            }
            polyline.line points=(points(self.values.iter().map(|&(date, value)| [x(date), y.at(value)]))) {}
            @if self.values.len() <= MOST_DOTS {
                @for value in &self.values {
                    circle.dot cx=(x(value.0)) cy=(y.at(value.1)) r="2.6" { title { (describe(value)) } }
                }
            }
        };
        let [first, last] = [0, self.values.len() - 1].map(|at| describe(&self.values[at]));
        drawing(SIZE, &format!("{}, from {first} to {last}", self.title), content)
    }
}

/// Speeds within `dates`, with the baseline dashed.
pub fn sparkline(speeds: &[(Date, f64)], dates: [Date; 2], baseline: Option<f64>) -> Html {
    let speeds = &speeds[speeds.partition_point(|speed| speed.0 < dates[0])..];
    let Some(&(last, last_m_s)) = speeds.last() else { return html! {} };
    let x = across(dates, [4.0, SPARK_SIZE[0] - 4.0]);
    let y = upward(speeds.iter().map(|it| it.1).chain(baseline), 0.35, [SPARK_SIZE[1] - 3.0, 3.0]);
    let content = html! {
        @if let Some(baseline) = baseline {
            line.baseline x1="0" x2=(SPARK_SIZE[0]) y1=(y.at(baseline)) y2=(y.at(baseline)) {}
        }
        polyline.line points=(points(speeds.iter().map(|&(date, speed)| [x(date), y.at(speed)]))) {}
        circle.dot cx=(x(last)) cy=(y.at(last_m_s)) r="2.8" {}
    };
    drawing(
        SPARK_SIZE,
        &format!("Speed by the day, from {:.2} to {last_m_s:.2} m/s", speeds[0].1),
        content,
    )
}
