//! The published thresholds that a speed or a test's time is read against.

use crate::assessment::{Measure, TestKind, Timing, rounded};

/// The speed thresholds come from studies of people about this old or older.
const OLDER_YEARS: u8 = 65;
/// The longest times for 4, 3 and 2 points in the Short Physical Performance Battery.
const SPPB_CHAIR_S: [f64; 3] = [11.19, 13.69, 16.69];
const SPPB_WALK_S: [f64; 3] = [4.81, 6.20, 8.70];
const SPPB_CHAIR_LIMIT_S: f64 = 60.0;
const TUG_RISK_S: f64 = 12.0;

/// What a steady speed means in an older adult; nothing if it passes every threshold.
pub fn speed_reading(speed_m_s: f64, age_years: Option<u8>) -> Option<&'static str> {
    age_years.filter(|&age| age >= OLDER_YEARS)?;
    match rounded(speed_m_s, 2) {
        ..=0.6 => Some("0.6 m/s or slower: severely limited mobility (Cummings 2014)."),
        ..=0.8 => Some("0.8 m/s or slower: a common criterion for impaired mobility."),
        ..1.0 => Some("Slower than 1.0 m/s: raised risk in older adults (Cesari 2005)."),
        _ => None,
    }
}

pub fn test_readings(test: TestKind, timing: &Timing, age_years: Option<u8>) -> Vec<String> {
    let duration_s = rounded(timing.duration_s, 2);
    let sppb = |points: usize| format!("Short Physical Performance Battery: {points} of 4 points.");
    let readings = match test {
        TestKind::Tug => {
            let side = if duration_s >= TUG_RISK_S { "At or over" } else { "Under" };
            vec![Some(format!(
                "{side} 12 s, from which an older adult is at risk of falling (CDC STEADI)."
            ))]
        }
        TestKind::Sts5 => vec![
            age_years.and_then(|age| chair_reading(duration_s, age)),
            (duration_s > 15.0).then(|| {
                "Over 15 s: linked to repeated falls in older adults (Buatois 2008).".into()
            }),
            timing.to_fifth_stand_s.map(|time_s| {
                sppb(if time_s > SPPB_CHAIR_LIMIT_S {
                    0
                } else {
                    sppb_points(time_s, SPPB_CHAIR_S)
                })
            }),
        ],
        TestKind::Walk4 => vec![Some(sppb(sppb_points(duration_s, SPPB_WALK_S)))],
        // Its flying start makes this a steady speed, which that of the 4 m walk is not.
        TestKind::Walk10 => {
            vec![
                timing
                    .speed_m_s
                    .and_then(|speed| speed_reading(speed, age_years))
                    .map(String::from),
            ]
        }
    };
    readings.into_iter().flatten().collect()
}

/// The longest time that is usual at this age, where one has been published.
pub fn usual_limit_s(test: TestKind, age_years: u8) -> Option<f64> {
    match (test, age_years) {
        (TestKind::Tug, OLDER_YEARS..) => Some(TUG_RISK_S),
        (TestKind::Sts5, 60..70) => Some(11.4),
        (TestKind::Sts5, 70..80) => Some(12.6),
        (TestKind::Sts5, 80..90) => Some(14.8),
        (TestKind::Walk4, OLDER_YEARS..) => Some(SPPB_WALK_S[0]),
        (TestKind::Walk10, _) => {
            Some(6.0 / super::norm(Measure::SteadySpeed, age_years)?.usual()[0])
        }
        _ => None,
    }
}

fn chair_reading(duration_s: f64, age_years: u8) -> Option<String> {
    let slow_above_s = usual_limit_s(TestKind::Sts5, age_years)?;
    let side = if duration_s > slow_above_s { "Over" } else { "Within" };
    Some(format!(
        "{side} {slow_above_s} s, above which the test is slow for this age (Bohannon 2006)."
    ))
}

fn sppb_points(time_s: f64, longest_s: [f64; 3]) -> usize {
    1 + longest_s.iter().filter(|&&limit_s| rounded(time_s, 2) <= limit_s).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sppb_points_change_at_the_published_times() {
        let chair = [11.19, 11.2, 13.69, 13.7, 16.69, 16.7].map(|s| sppb_points(s, SPPB_CHAIR_S));
        let walk = [4.81, 4.82, 6.2, 6.21, 8.7, 8.71].map(|s| sppb_points(s, SPPB_WALK_S));
        assert_eq!([chair, walk], [[4, 3, 3, 2, 2, 1]; 2]);
    }

    #[test]
    fn speed_thresholds_are_for_older_adults_only() {
        let reading = |speed, age| speed_reading(speed, age).map(|text| &text[..10]);
        let older = [0.6, 0.8, 0.99, 1.0].map(|speed| reading(speed, Some(80)));
        assert_eq!(older, [Some("0.6 m/s or"), Some("0.8 m/s or"), Some("Slower tha"), None]);
        assert_eq!([reading(0.5, Some(3)), reading(0.5, None)], [None, None]);
    }
}
