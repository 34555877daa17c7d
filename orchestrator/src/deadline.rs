//! `--until`: the moment at which a run ends.

use anyhow::{Context, Result, bail, ensure};
use jiff::{ZonedDateTime, civil::Time};
use smallcode_protocol::typed::parse_duration;
use std::time::Duration;

/// `7:00`, `07:00:30`, `7am` or `7:30 PM`.
fn time_of_day(typed: &str) -> Option<Time> {
    let typed = typed.replace(' ', "").to_uppercase();
    ["%H:%M", "%H:%M:%S", "%I%p", "%I:%M%p"]
        .into_iter()
        .find_map(|format| Time::strptime(format, &typed).ok())
}

/// A time of day means its next turn, in the zone of `now`.
pub(crate) fn deadline(typed: &str, now: &ZonedDateTime) -> Result<ZonedDateTime> {
    let advice = "give a time of day such as 07:00, or a length such as 6h";
    if let Some(time) = time_of_day(typed) {
        let today = now.with().time(time).build()?;
        return Ok(if today > *now {
            today
        } else {
            now.tomorrow()?.with().time(time).build()?
        });
    }
    ensure!(
        typed.trim().parse::<f64>().is_err(),
        "`--until {typed}` could be a time or a length; {advice}"
    );
    let Some(length) = parse_duration(typed).filter(|length| !length.is_zero()) else {
        bail!("`--until {typed}` cannot be read; {advice}");
    };
    now.checked_add(length)
        .with_context(|| format!("`--until {typed}` is too far away"))
}

/// It follows the clock on the wall, which a timer would not through a suspend.
pub(crate) async fn reached(deadline: &ZonedDateTime) {
    while let Ok(left) =
        Duration::try_from(jiff::Timestamp::now().duration_until(deadline.timestamp()))
    {
        tokio::time::sleep(left.min(Duration::from_secs(10))).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_of_day_is_its_next_turn_even_when_the_clocks_change() {
        let zone = jiff::tz::TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let now = jiff::civil::date(2026, 3, 28)
            .at(22, 0, 0, 0)
            .to_zoned_datetime(zone)
            .unwrap();
        let minutes = |typed| {
            deadline(typed, &now)
                .map(|end| now.duration_until(&end).as_mins())
                .ok()
        };
        let cases = [
            ("07:00", 480),
            ("7:00", 480),
            ("7 am", 480),
            ("11:30pm", 90),
            ("22:00", 23 * 60),
            ("6h", 360),
        ];
        cases
            .into_iter()
            .for_each(|(typed, expected)| assert_eq!(minutes(typed), Some(expected), "{typed}"));
        assert!(
            ["7", "25:00", "0s", "soon"]
                .into_iter()
                .all(|typed| minutes(typed).is_none())
        );
    }
}
