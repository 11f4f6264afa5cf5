//! Blanks what a terminal shows around a dump: titles, prompts and kubectl's remarks.
//!
//! kubectl indents every value, so none of these can be part of an object unless a line was wrapped.
//! To catch that, whatever follows them has to start a new document.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    io::{self, BufRead, Read},
    rc::Rc,
};

use memchr::memmem;

/// A line is judged by this much of it, as a whole dump can be one line.
const PIECE_BYTES: u64 = 4096;
const MOST_FAILURES: usize = 100;
const REMARKS: [&str; 2] = ["Warning: ", "No resources found"];
const FAILURES: [&str; 4] =
    ["Error from server", "error: ", "Unable to connect to the server", "The connection to the server"];
const DOCUMENT_STARTS: [&str; 6] = ["---", "{", "[", "apiVersion:", "kind:", "items:"];

#[derive(Default)]
pub struct Findings {
    /// The first reason not to trust the text. It explains more than the parser's error can.
    pub refusal: Option<String>,
    /// Where kubectl first reported a failure, by the plural of the resource if it named one.
    pub failures: BTreeMap<Option<String>, u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    Document,
    /// Between documents, since this line.
    Between(u64),
}

/// Keeps every line, so that line numbers and size limits still hold.
pub struct Filter<R> {
    text: R,
    findings: Rc<RefCell<Findings>>,
    piece: Vec<u8>,
    position: usize,
    line: u64,
    place: Place,
    is_blanking: bool,
    command_continues: bool,
}

impl<R: BufRead> Filter<R> {
    pub fn new(text: R, findings: Rc<RefCell<Findings>>) -> Self {
        let (piece, place) = (b"\n".to_vec(), Place::Top);
        Self { text, findings, piece, position: 1, line: 0, place, is_blanking: false, command_continues: false }
    }

    fn next_piece(&mut self) -> io::Result<()> {
        let starts_line = self.piece.ends_with(b"\n");
        self.piece.clear();
        self.position = 0;
        self.text.by_ref().take(PIECE_BYTES).read_until(b'\n', &mut self.piece)?;
        let was_in_data = self.place == Place::Document;
        if starts_line {
            self.line += 1;
            // `cat` leaves each file's byte-order mark.
            if self.piece.starts_with("\u{feff}".as_bytes()) {
                self.piece.drain(..3);
            }
            // Nearly every line of a dump is indented.
            self.is_blanking = !(was_in_data && self.piece.starts_with(b" ")) && self.judge_line();
        }
        if self.is_blanking {
            self.piece.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
            if was_in_data {
                // Blanks alone would be added to a block scalar that ends the object.
                self.piece.splice(..0, *b"---");
            }
        }
        Ok(())
    }

    /// Returns whether to blank it.
    fn judge_line(&mut self) -> bool {
        let text = String::from_utf8_lossy(&self.piece);
        let line = text.trim_end();
        let mut findings = self.findings.borrow_mut();
        let is_command = std::mem::take(&mut self.command_continues) || is_prompt(line);
        let is_failure = FAILURES.iter().any(|start| line.starts_with(start));
        if is_failure {
            let resource = failed_resource(line).filter(|_| findings.failures.len() < MOST_FAILURES);
            findings.failures.entry(resource.map(str::to_owned)).or_insert(self.line);
        }
        let is_remark = is_failure || is_klog(line) || REMARKS.iter().any(|start| line.starts_with(start));
        let is_title = self.place != Place::Document && !may_be_data(line);
        if (is_command || is_remark || is_title) && !must_be_kept(line) {
            self.command_continues = is_command && line.ends_with(['\\', '`']);
            if self.place == Place::Document {
                self.place = Place::Between(self.line);
            }
            return true;
        }
        let refusal = match std::mem::replace(&mut self.place, Place::Document) {
            _ if line.starts_with("```") => format!("line {}: remove the Markdown code fence", self.line),
            _ if line.starts_with('\u{a0}') || line.starts_with("apiVersion:\u{a0}") => {
                format!("line {}: replace the no-break spaces, which mail and chat put in, with spaces", self.line)
            }
            Place::Between(since) if !DOCUMENT_STARTS.iter().any(|start| line.starts_with(start)) => format!(
                "line {since}: a prompt or a message is followed on line {} by text that does not start an object",
                self.line
            ),
            _ => return false,
        };
        findings.refusal.get_or_insert(refusal);
        false
    }
}

impl<R: BufRead> Read for Filter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position == self.piece.len() {
            self.next_piece()?;
        }
        let length = (&self.piece[self.position..]).read(buffer)?;
        self.position += length;
        Ok(length)
    }
}

/// An object behind some prefix, or binary data, is for the parser to refuse.
fn must_be_kept(line: &str) -> bool {
    ["apiVersion:", "apiVersion\":", "\0"].iter().any(|mark| memmem::find(line.as_bytes(), mark.as_bytes()).is_some())
}

/// Also the middle of an object, so that a paste that lacks its top is not taken for a title.
fn may_be_data(line: &str) -> bool {
    let is_key = |key: &str| key.starts_with(char::is_lowercase) && !key.contains(' ');
    line.starts_with([' ', '\t', '-', '{', '}', '[', ']', '"', '\'', '%', '&', '!', '?', '`'])
        || line
            .split_once(':')
            .is_some_and(|(key, rest)| is_key(key) && (rest.is_empty() || rest.starts_with([' ', '\t'])))
}

/// Such as `$`, `user@host:~$`, `[root@host ~]#`, `host ~ %`, `PS C:\>` and `C:\>`.
fn is_prompt(line: &str) -> bool {
    if line.starts_with(['❯', '➜']) || line.get(1..3) == Some(":\\") {
        return true;
    }
    let ends_prompt = |(index, _): &(usize, &str)| matches!(line.as_bytes().get(index + 1), None | Some(b' '));
    let Some((index, sign)) = line.match_indices(['$', '#', '%', '>']).find(ends_prompt) else { return false };
    let lead = &line[..index];
    let is_comment = line.starts_with('#') || sign == "#" && lead.ends_with([' ', '\t']);
    !is_comment && !lead.starts_with([' ', '\t', '-']) && !lead.contains(['"', '\'', '{']) && !lead.contains(": ")
}

/// Such as `I0601 12:00:00.000000 1 request.go:697] Waited for 1s due to client-side throttling`.
fn is_klog(line: &str) -> bool {
    let shape = line.bytes().skip(1).take(13).map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    line.starts_with(['I', 'W', 'E', 'F']) && shape.eq(*b"0000 00:00:00")
}

/// `nodeclaims` in `Error from server (Forbidden): nodeclaims.karpenter.sh is forbidden: ...`.
fn failed_resource(line: &str) -> Option<&str> {
    let (_, message) = line.strip_prefix("Error from server (")?.split_once("): ")?;
    let (resource, rest) = message.split_once(' ')?;
    resource.split('.').next().filter(|_| rest.starts_with("is forbidden") || rest.starts_with('"'))
}
