//! Rollouts and targets as text, in the manner of kubectl.

use std::{collections::HashSet, io::Write, time::Duration};

use anyhow::Result;
use tabwriter::TabWriter;

use super::output::{coloured_phase, coloured_state};
use crate::{
    model::{Time, shorten},
    view::{Cluster, Found, Identity, Rollout, RolloutDetail, Target, TargetSearch},
};

const NOTHING: &str = "-";
const MESSAGE_WIDTH: usize = 160;

pub fn rollouts(rollouts: &[Rollout], at: Time) -> Result<String> {
    let row = |rollout: &Rollout| {
        let progress = rollout.last_progress_at.filter(|_| !rollout.clock_assumed);
        let cells = [
            rollout.identity.kind.to_string(),
            rollout.identity.path(),
            coloured_phase(rollout.phase),
            fraction(rollout),
            age_or_nothing(progress, at),
            remaining(rollout),
            rollout.cause.clone().unwrap_or_default(),
        ];
        (rollout.context.clone(), cells)
    };
    by_context(["KIND", "NAME", "PHASE", "UP-TO-DATE", "LAST-PROGRESS", "DETAILS", "CAUSE"], rollouts.iter().map(row))
}

pub fn clusters(clusters: &[Cluster]) -> Result<String> {
    let row = |cluster: &Cluster| {
        let blocks = match (cluster.blocks, cluster.stalls) {
            (0, _) => String::new(),
            (1, 0) => "1 rollout".to_owned(),
            (1, _) => "1 rollout, stalled".to_owned(),
            (all, 0) => format!("{all} rollouts"),
            (all, stalled) => format!("{all} rollouts, {stalled} stalled"),
        };
        let states = cluster.states.unfinished().map(|(state, count)| format!("{count} {}", coloured_state(state)));
        let cells = [
            path(cluster.namespace.as_deref(), &cluster.name),
            format!("{}/{}", cluster.up_to_date, cluster.total),
            Vec::from_iter(states).join(", "),
            blocks,
        ];
        (cluster.context.clone(), cells)
    };
    by_context(["CLUSTER", "UP-TO-DATE", "DETAILS", "BLOCKS"], clusters.iter().map(row))
}

/// A row for each target, or one for a rollout that only counts them.
pub fn found(search: &TargetSearch) -> Result<String> {
    let rows = search.rollouts.iter().flat_map(|Found { rollout, targets }| {
        let counted = [NOTHING, &remaining(rollout), NOTHING, NOTHING, rollout.cause.as_deref().unwrap_or_default()];
        let counted = targets.is_empty().then(|| counted.map(str::to_owned));
        targets.iter().map(|target| target_row(target, search.at)).chain(counted).map(
            |[name, state, reason, since, message]| {
                let cells =
                    [rollout.identity.to_string(), coloured_phase(rollout.phase), name, state, reason, since, message];
                (rollout.context.clone(), cells)
            },
        )
    });
    let table = by_context(["ROLLOUT", "PHASE", "TARGET", "STATE", "REASON", "SINCE", "MESSAGE"], rows)?;
    Ok(table + &whole_messages(search.rollouts.iter().flat_map(|found| &found.targets)))
}

/// With a first column for the context, where the rows have one.
fn by_context<const N: usize>(
    heading: [&str; N],
    rows: impl Iterator<Item = (Option<String>, [String; N])>,
) -> Result<String> {
    let mut rows = rows.peekable();
    let first = rows.peek().and_then(|(context, _)| context.as_ref()).map(|_| "CONTEXT".to_owned());
    let rows = [(first, heading.map(str::to_owned))].into_iter().chain(rows);
    columns(rows.map(|(context, cells)| context.into_iter().chain(cells)))
}

pub fn path(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}"))
}

/// What goes before a line that is about one of several clusters.
pub fn prefix(context: Option<&str>) -> String {
    context.map(|context| format!("{context}: ")).unwrap_or_default()
}

pub fn detail(detail: &RolloutDetail) -> Result<String> {
    let RolloutDetail { at, rollout, targets, .. } = detail;
    let dated = |time: Option<Time>| {
        time.filter(|_| !rollout.clock_assumed).map(|time| format!("{} ago ({time})", age(at.since(time))))
    };
    let deadline = rollout.progress_deadline_seconds.map(|seconds| age(Duration::from_secs(seconds)));
    let facts = [
        ("Rollout", Some(format!("{} ({})", rollout.identity, rollout.system))),
        ("Phase", Some(coloured_phase(rollout.phase))),
        ("Up to date", Some(fraction(rollout))),
        ("Details", Some(remaining(rollout)).filter(|text| !text.is_empty())),
        ("Cause", rollout.cause.clone()),
        ("Error", rollout.error.as_ref().and_then(|error| error.message.clone())),
        ("Version", rollout.versions.as_ref().map(|versions| versions.desired.clone())),
        ("Last completed", rollout.versions.as_ref().and_then(|versions| versions.last_completed.clone())),
        ("Outdated", rollout.outdated.as_ref().map(|by| format!("{} by spec, {} by provider", by.spec, by.provider))),
        ("Skipped", rollout.skipped.filter(|count| *count > 0).map(|count| count.to_string())),
        ("Generation", rollout.generation.map(|generation| generation.to_string())),
        ("Max concurrent", rollout.max_concurrent.map(|count| count.to_string())),
        ("Started", dated(rollout.started_at)),
        ("Last progress", dated(rollout.last_progress_at)),
        ("Completed", rollout.completed_at.map(|time| format!("{} ago ({time})", age(at.since(time))))),
        ("Took", rollout.duration_seconds.map(|seconds| age(Duration::from_secs(seconds)))),
        ("Deadline", Some(deadline.unwrap_or_else(|| "off".to_owned()))),
    ];
    let notes = rollout.notes.iter().map(|note| ("Note", Some(note.clone())));
    let obstacles = rollout.obstacles.iter().map(|obstacle| ("In the way", obstacle.message.clone()));
    let known = facts
        .into_iter()
        .chain(obstacles)
        .chain(notes)
        .filter_map(|(label, value)| Some([format!("{label}:"), value?]));
    let summary = columns(known)?;
    if targets.is_empty() {
        return Ok(summary);
    }
    Ok(format!("{summary}\n{}{}", self::targets(targets.iter(), *at)?, whole_messages(targets.iter())))
}

/// Each message that the table shortens, once.
pub fn whole_messages<'a>(targets: impl Iterator<Item = &'a Target>) -> String {
    let mut seen = HashSet::new();
    let paragraph = |target: &Target| {
        let text = explanation(target);
        (text.len() > MESSAGE_WIDTH && seen.insert(text.clone()))
            .then(|| format!("\nWhole message of {}: {text}\n", target.identity))
    };
    targets.filter_map(paragraph).collect()
}

fn explanation(target: &Target) -> String {
    let pods = Vec::from_iter(target.blocking_pods.iter().map(Identity::path)).join(", ");
    let blocked_by =
        target.blocked_by.as_ref().map(|it| if pods.is_empty() { it.clone() } else { format!("{it} (pods: {pods})") });
    Vec::from_iter([&blocked_by, &target.message].into_iter().flatten().map(String::as_str)).join(": ")
}

pub fn targets<'a>(targets: impl Iterator<Item = &'a Target>, now: Time) -> Result<String> {
    let targets = Vec::from_iter(targets);
    let has_revisions = targets.iter().any(|target| target.revision.is_some());
    let heading = (["TARGET", "STATE", "REASON", "SINCE", "MESSAGE"].map(str::to_owned), "REVISION".to_owned());
    let rows =
        targets.iter().map(|it| (target_row(it, now), it.revision.as_deref().map_or("-".to_owned(), abbreviated)));
    columns([heading].into_iter().chain(rows).map(|([name, state, reason, since, message], revision)| {
        [name, state, reason].into_iter().chain(has_revisions.then_some(revision)).chain([since, message])
    }))
}

/// With each hash cut as Git does.
fn abbreviated(revision: &str) -> String {
    let is_hash = |word: &str| word.len() >= 40 && word.bytes().take(40).all(|byte| byte.is_ascii_hexdigit());
    let cut = |word: &str| {
        if is_hash(word) {
            word[..7].to_owned() + word.trim_start_matches(char::is_alphanumeric)
        } else {
            word.to_owned()
        }
    };
    revision.split_inclusive([':', ',']).map(cut).collect()
}

fn target_row(target: &Target, now: Time) -> [String; 5] {
    [
        target.identity.to_string(),
        coloured_state(target.state),
        target.reason.to_string(),
        age_or_nothing(target.since, now),
        shorten(&explanation(target), MESSAGE_WIDTH).into_owned(),
    ]
}

/// Up to date of total, with `?` for what is not known.
pub fn fraction(rollout: &Rollout) -> String {
    let shown = |count: Option<u64>| count.map_or_else(|| "?".to_owned(), |count| count.to_string());
    format!("{}/{}", shown(rollout.up_to_date), shown(rollout.total))
}

/// What is in the way, in a few words.
pub fn remaining(rollout: &Rollout) -> String {
    let counts = rollout.states.iter().flat_map(|states| states.unfinished());
    let flags = [
        (rollout.unreadable, "cannot be decoded"),
        (rollout.partial, "targets may be missing"),
        (rollout.deleting, "being deleted"),
        (rollout.paused, "rollout paused"),
        (rollout.generation_lag > Some(0), "latest spec not observed"),
        (rollout.counters_only, "counters only"),
    ];
    let parts = (counts.map(|(state, count)| format!("{count} {}", coloured_state(state))))
        .chain(rollout.error.iter().map(|error| format!("error {}", error.reason)))
        .chain(rollout.blind_spots.iter().map(|spot| format!("cannot see {}", spot.resource)))
        .chain(flags.into_iter().filter(|(applies, _)| *applies).map(|(_, words)| words.to_owned()));
    parts.collect::<Vec<_>>().join(", ")
}

/// The two largest units, as kubectl writes ages. humantime writes every unit.
pub fn age(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let (large, large_unit, small, small_unit) = match seconds {
        0..60 => (seconds, 's', 0, 's'),
        60..3600 => (seconds / 60, 'm', seconds % 60, 's'),
        3600..86_400 => (seconds / 3600, 'h', seconds / 60 % 60, 'm'),
        _ => (seconds / 86_400, 'd', seconds / 3600 % 24, 'h'),
    };
    if small == 0 || large >= 10 {
        format!("{large}{large_unit}")
    } else {
        format!("{large}{large_unit}{small}{small_unit}")
    }
}

fn age_or_nothing(time: Option<Time>, now: Time) -> String {
    time.map_or_else(|| NOTHING.to_owned(), |time| age(now.since(time)))
}

fn columns(rows: impl Iterator<Item = impl IntoIterator<Item = String>>) -> Result<String> {
    let mut aligned = Vec::new();
    let mut writer = TabWriter::new(&mut aligned).padding(3).ansi(true);
    for row in rows {
        writeln!(writer, "{}", Vec::from_iter(row).join("\t"))?;
    }
    writer.flush()?;
    Ok(String::from_utf8(aligned)?.lines().flat_map(|line| [line.trim_end(), "\n"]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_has_at_most_two_units() {
        let ages = [0, 59, 60, 61, 599, 601, 3600, 4920, 86_399, 90_000, 864_000 + 3600];
        let expected = ["0s", "59s", "1m", "1m1s", "9m59s", "10m", "1h", "1h22m", "23h", "1d1h", "10d"];
        assert_eq!(ages.map(|seconds| age(Duration::from_secs(seconds))), expected);
    }
}
