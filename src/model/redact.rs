//! Controllers quote templates, values and manifests in their errors, and those hold secrets. This
//! drops each such payload and keeps the words around it, which give the cause.

mod formats;
mod url;

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};

use self::formats::{FORMATS, Payload};

const DROPPED: &str = "[…]";

pub fn redact(text: &str) -> String {
    static OPENINGS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        // The default, a DFA, would take ten times the memory.
        builder.kind(Some(AhoCorasickKind::ContiguousNFA)).match_kind(MatchKind::LeftmostLongest);
        builder.ascii_case_insensitive(true).build(FORMATS.iter().map(|(opening, _)| opening)).ok()
    });
    let Some(openings) = &*OPENINGS else { return DROPPED.to_owned() };
    let (mut kept, mut position) = (String::new(), 0);
    while let Some(opening) = openings.find(Input::new(text).range(position..)) {
        kept += &text[position..opening.end()];
        let rest = &text[opening.end()..];
        let (length, replacement) = FORMATS[opening.pattern()].1.cut(rest);
        kept += &replacement;
        position = opening.end() + length;
    }
    kept + &text[position..]
}

impl Payload {
    /// How many bytes of the text it takes up, and what stands in their place. Upstream may have cut
    /// the message short, so a payload whose end is missing takes all the rest.
    fn cut(self, text: &str) -> (usize, String) {
        let end = match self {
            Self::Url => return url::cut(text),
            Self::Value => value_end(text),
            Self::Word => text.find(|c: char| c.is_whitespace() || c == '&'),
            Self::UpToLast(ends) => ends.iter().filter_map(|end| text.rfind(end)).max(),
            Self::SveltosExcerpt => excerpt_end(text),
            Self::TemplateAction => text.find(">: ").map(|end| if text[..end].contains(['"', '`']) { end } else { 0 }),
            Self::HttpBody => {
                let status: String = text.chars().take_while(char::is_ascii_digit).collect();
                return (text.len(), format!("{status}: {DROPPED}"));
            }
            Self::Rest => None,
        };
        let length = end.unwrap_or(text.len());
        (length, if length == 0 { String::new() } else { DROPPED.to_owned() })
    }
}

/// The end of a quoted string, or of a value in braces or brackets with perhaps a Go type in front.
/// Zero for anything else, such as a number or a word.
fn value_end(text: &str) -> Option<usize> {
    if text.starts_with("\\\"") {
        // The message is itself inside a quoted string, where its own quotes cannot be told apart.
        return None;
    }
    let opening = text.find(['"', '\'', '{', '[', ' ', ':', ',']).filter(|at| match text.as_bytes()[*at] {
        b'"' | b'\'' => *at == 0,
        byte => matches!(byte, b'{' | b'['),
    });
    let Some(opening) = opening else { return Some(0) };
    let (mut depth, mut quote) = (0_usize, None);
    let mut bytes = text.bytes().enumerate().skip(opening);
    while let Some((at, byte)) = bytes.next() {
        match (byte, quote) {
            (b'\\', Some(_)) => drop(bytes.next()),
            (_, Some(open)) => quote = quote.filter(|_| byte != open),
            (b'"', None) => quote = Some(byte),
            (b'\'', None) if at == 0 => quote = Some(byte),
            (b'{' | b'[', None) => depth += 1,
            (b'}' | b']', None) => depth = depth.saturating_sub(1),
            _ => {}
        }
        // Brackets also occur in a type, as in `map[string]interface {}{...}`, so a value ends at a separator.
        let is_at_separator = matches!(text.as_bytes().get(at + 1), None | Some(b':' | b',' | b'\n' | b']'));
        if depth == 0 && quote.is_none() && (is_at_separator || matches!(byte, b'"' | b'\'')) {
            return Some(at + 1);
        }
    }
    None
}

/// Sveltos quotes up to 100 characters with nothing to close them, so only a known cause shows their end.
fn excerpt_end(text: &str) -> Option<usize> {
    let starts = || text.char_indices().take(101).map(|(at, _)| at);
    let begins = |at: &usize, causes: &[&str]| causes.iter().any(|cause| text[*at..].starts_with(cause));
    // These two go on to quote more, so nothing after them is the end.
    let quoting =
        starts().find(|at| begins(at, &[": error executing template \"", ": failed to decode k8s resource "]));
    quoting.or_else(|| starts().filter(|at| begins(at, &[": template: ", ": yaml: ", ": error ", ": <string>"])).last())
}

#[cfg(test)]
mod tests;
