/// Measurements by row and column, printed as a Markdown table of medians with their ranges.
#[derive(Default)]
pub struct Figures(Vec<(String, &'static str, f64)>);

pub fn percentile(mut values: Vec<f64>, fraction: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * fraction).ceil() as usize).max(1) - 1]
}

fn rounded(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$}")
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

impl Figures {
    pub fn record(&mut self, row: &str, column: &'static str, value: f64) {
        eprintln!("{row}, {column}: {}", rounded(value));
        self.0.push((row.to_owned(), column, value));
    }

    pub fn print(&self) {
        let columns = distinct(self.0.iter().map(|(_, column, _)| *column));
        println!("\n| | {} |\n|---|{}", columns.join(" | "), "---|".repeat(columns.len()));
        for row in distinct(self.0.iter().map(|(row, ..)| row)) {
            let cells: Vec<_> = columns.iter().map(|column| self.cell(row, column)).collect();
            println!("| {row} | {} |", cells.join(" | "));
        }
    }

    fn cell(&self, row: &str, column: &str) -> String {
        let values: Vec<_> =
            self.0.iter().filter(|entry| entry.0 == row && entry.1 == column).map(|entry| entry.2).collect();
        if values.is_empty() {
            return String::new();
        }
        let [least, median, most] = [0.0, 0.5, 1.0].map(|fraction| rounded(percentile(values.clone(), fraction)));
        if least == most { median } else { format!("{median} ({least}–{most})") }
    }
}
