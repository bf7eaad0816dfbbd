//! A unit's frame rate, temperature and backlog over time. A gap is a time when it was not heard.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{Html, html};

use crate::hub::store::history::{SAMPLE_PERIOD, Sample};
use crate::report::svg::{Scale, drawing, points};

const SIZE: [f64; 2] = [300.0, 140.0];
const ACROSS: [f64; 2] = [36.0, 294.0];
const UP: [f64; 2] = [116.0, 8.0];

/// A title, a top of the scale that a sound unit stays under, and how to read the value.
type Series = (&'static str, f64, fn(&Sample) -> Option<f64>);

const SERIES: [Series; 3] = [
    ("Frames a second, lowest", 32.0, |it| Some(it.frames_per_s)),
    ("Temperature in °C, highest", 80.0, |it| it.temperature_c),
    ("Waiting to be sent, most", 10.0, |it| Some(it.outbox_depth as f64)),
];

pub fn charts(samples: &[Sample], span: [Timestamp; 2], zone: &TimeZone) -> Html {
    html! {
        div.charts { @for series in SERIES { figure {
            figcaption { (series.0) }
            (chart(series, samples, span, zone).unwrap_or(html! { p.hint { "The board does not tell." } }))
        } } }
    }
}

fn chart(
    (title, usual_top, read): Series,
    samples: &[Sample],
    span: [Timestamp; 2],
    zone: &TimeZone,
) -> Option<Html> {
    let known: Vec<_> = samples.iter().filter_map(|it| Some((it.at, read(it)?))).collect();
    let last @ (_, latest) = known.last()?;
    let values = || known.iter().map(|&(_, value)| value);
    let [low, high] = Scale::covering(values(), UP).values;
    let y = Scale::covering(values().chain([0.0, usual_top]), UP);
    let x = Scale { values: span.map(|at| at.as_second() as f64), places: ACROSS };
    let place = |&(at, value): &(Timestamp, f64)| [x.at(at.as_second() as f64), y.at(value)];
    let content = html! {
        @for tick in y.ticks(5.0) {
            line.rule x1=(ACROSS[0]) x2=(ACROSS[1]) y1=(y.at(tick)) y2=(y.at(tick)) {}
            text x=(ACROSS[0] - 5.0) y=(y.at(tick) + 4.0) text-anchor="end" { (tick) }
        }
        text x=(ACROSS[0]) y=(SIZE[1] - 6.0) { (zone.to_datetime(span[0]).strftime("%-d %b, %H:%M")) }
        text x=(ACROSS[1]) y=(SIZE[1] - 6.0) text-anchor="end" { "now" }
        @for run in known.chunk_by(|before, after| after.0.duration_since(before.0) <= SAMPLE_PERIOD) {
            // The first point twice, so that a lone one is drawn as a dot.
            polyline points=(points(run[..1].iter().chain(run).map(place))) {}
        }
        circle cx=(place(last)[0]) cy=(place(last)[1]) r="3" {}
    };
    Some(drawing(
        SIZE,
        &format!("{title}: from {low:.0} to {high:.0}, lately {latest:.0}"),
        content,
    ))
}
