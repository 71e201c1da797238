//! A time as people type it, in local time.

use std::str::FromStr;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, Local, NaiveDate, NaiveTime, TimeDelta, TimeZone};

use crate::clock;
use crate::project::units;

const EXPECTED: &str = "expected a time such as 1h, 14:30, yesterday or '2026-03-01 14:30'";

/// A moment, or a whole day.
#[derive(Clone, Copy)]
pub struct When {
    pub start: SystemTime,
    /// Never later than now.
    pub end: SystemTime,
}

impl When {
    /// How long ago it began.
    pub fn age(self) -> Duration {
        SystemTime::from(clock::now()).duration_since(self.start).unwrap_or_default()
    }
}

impl FromStr for When {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let now = clock::now().with_timezone(&Local);
        match span(&text.trim().to_lowercase(), &now).ok_or(EXPECTED)? {
            [start, _] if start > now => Err("that is in the future"),
            [start, end] => Ok(Self { start: start.into(), end: end.min(now).into() }),
        }
    }
}

fn span<Z: TimeZone>(text: &str, now: &DateTime<Z>) -> Option<[DateTime<Z>; 2]> {
    let moment = |time: DateTime<Z>| Some([time.clone(), time]);
    let age = text.strip_suffix(" ago").unwrap_or(text);
    // A bare number is more likely a turn's than one of seconds.
    if age.ends_with(char::is_alphabetic)
        && let Ok(age) = units::time_limit(age)
    {
        return moment(now.clone().checked_sub_signed(TimeDelta::from_std(age).ok()?)?);
    }
    if let Ok(exact) = DateTime::parse_from_rfc3339(text) {
        return moment(exact.with_timezone(&now.timezone()));
    }
    let today = now.date_naive();
    // Where the clocks skip an hour, the time after it stands in.
    let at = |day: NaiveDate, time| {
        let local = |time| now.timezone().from_local_datetime(&time).earliest();
        local(day.and_time(time)).or_else(|| local(day.and_time(time) + TimeDelta::hours(1)))
    };
    if let Some(time) = time_of_day(text) {
        return moment(at(today, time).filter(|it| it <= now).or(at(today.pred_opt()?, time))?);
    }
    let (day, rest) = match (text.strip_prefix("today"), text.strip_prefix("yesterday")) {
        (Some(rest), _) => (today, rest),
        (_, Some(rest)) => (today.pred_opt()?, rest),
        _ => NaiveDate::parse_and_remainder(text, "%F").ok()?,
    };
    match rest.trim_start_matches([' ', 't']) {
        "" => {
            let next = at(day.succ_opt()?, NaiveTime::MIN)?;
            Some([at(day, NaiveTime::MIN)?, next - TimeDelta::seconds(1)])
        }
        time => moment(at(day, time_of_day(time)?)?),
    }
}

fn time_of_day(text: &str) -> Option<NaiveTime> {
    ["%R", "%T", "%I:%M %p"].iter().find_map(|format| NaiveTime::parse_from_str(text, format).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_means_its_time() -> Result<(), chrono::ParseError> {
        let now = DateTime::parse_from_rfc3339("2026-03-10T12:00:00+07:00")?;
        let table = [
            ("1h", "10 11:00:00"),
            ("1h30m", "10 10:30:00"),
            ("2 days ago", "08 12:00:00"),
            ("9:05", "10 09:05:00"),
            ("14:30", "09 14:30:00"),
            ("2:30pm", "09 14:30:00"),
            ("yesterday", "09 00:00:00, 09 23:59:59"),
            ("yesterday 14:30:10", "09 14:30:10"),
            ("today", "10 00:00:00, 10 23:59:59"),
            ("2026-03-01", "01 00:00:00, 01 23:59:59"),
            ("2026-03-01 14:30", "01 14:30:00"),
            ("2026-03-01t14:30", "01 14:30:00"),
            ("2026-03-01t14:30:00z", "01 21:30:00"),
            ("7", ""),
            ("7.2", ""),
            ("25:00", ""),
            ("03/01/2026", ""),
            ("99999999999w", ""),
            ("", ""),
        ];
        for (text, expected) in table {
            let ends = span(text, &now).into_iter().flatten();
            let mut shown: Vec<_> = ends.map(|time| time.format("%d %T").to_string()).collect();
            shown.dedup();
            assert_eq!(shown.join(", "), expected, "{text}");
        }
        Ok(())
    }
}
