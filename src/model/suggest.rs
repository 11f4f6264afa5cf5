//! Help for a name that was mistyped.

/// "did you mean …?" when some choices are near what was typed, and otherwise the first few.
pub fn suggest(typed: &str, choices: &[&str]) -> String {
    const MOST_LISTED: usize = 20;
    let typed = typed.to_lowercase();
    let scored = choices.iter().map(|choice| (strsim::jaro_winkler(&typed, &choice.to_lowercase()), *choice));
    let mut near: Vec<_> = scored.filter(|(likeness, _)| *likeness > 0.85).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let near: Vec<_> = near.into_iter().take(3).map(|(_, choice)| choice).collect();
    if !near.is_empty() {
        format!("did you mean {}?", near.join(" or "))
    } else if choices.len() > MOST_LISTED {
        format!("choose from {}, …", choices[..MOST_LISTED].join(", "))
    } else {
        format!("choose from {}", choices.join(", "))
    }
}
