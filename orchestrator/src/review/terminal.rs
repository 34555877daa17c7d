//! `review --terminal`: the page's groups and keys, for a session over ssh.

use super::diff::{Row, files_between};
use super::notes::{Notes, Verdict};
use super::pieces::{Group, Piece, Place, grouped, held_commits, landed_commits, read_pieces};
use crate::operations::changes::{Branch, net_change};
use crate::operations::status::Standing;
use crate::project::Project;
use anyhow::{Result, ensure};
use console::{Key, Term, style};
use smallcode_protocol::text::printable;
use std::collections::BTreeMap;

/// Our own colours must stay, so whoever prints with this makes the text printable.
macro_rules! shown {
    ($($words:tt)*) => { crate::output::raw((format!($($words)*) + "\n").as_bytes()) };
}

const SAMPLES: usize = 3;
const KEYS: &str =
    "j next  k back  y keep  r reject  e revise  o open or close  u undo  a apply  q leave";

struct Walk<'a> {
    project: &'a Project,
    standing: &'a Standing,
    branch: &'a Branch,
    groups: Vec<Group<'a>>,
    notes: Notes,
    /// As they were last read or written here.
    stored: Notes,
    at: usize,
    /// The piece that is shown, in a group that is open.
    inner: Option<usize>,
    earlier: Vec<(usize, Option<usize>, BTreeMap<String, Verdict>)>,
}

fn place_name(group: &Group) -> String {
    format!("{} {}", group.place.name(), group.kind)
}

fn print_rows(rows: &[Row]) {
    let is_near = |at: usize| {
        rows[at.saturating_sub(3)..rows.len().min(at + 4)]
            .iter()
            .any(|row| "+-".contains(row.0))
    };
    for (_, Row(mark, old, new, parts)) in rows.iter().enumerate().filter(|(at, _)| is_near(*at)) {
        let paint = |(class, text): &(&str, String)| {
            let text = if class.ends_with("word") && *class != "keyword" {
                style(text).bold().underlined()
            } else {
                style(text)
            };
            match mark {
                '+' => text.green(),
                '-' => text.red(),
                _ => text,
            }
            .to_string()
        };
        let number = new
            .or(*old)
            .map(|line| line.to_string())
            .unwrap_or_default();
        shown!(
            "{} {mark} {}",
            style(format!("{number:>5}")).dim(),
            parts.iter().map(paint).collect::<String>()
        );
    }
}

impl Walk<'_> {
    fn chosen(&self) -> &[&Piece] {
        let pieces = &self.groups[self.at].pieces;
        self.inner.map_or(pieces, |at| &pieces[at..=at])
    }

    fn print_piece(&self, piece: &Piece) -> Result<()> {
        let verdict = match self.notes.verdicts.get(&piece.id) {
            None => "",
            Some(Verdict::Keep) => "  [keep]",
            Some(Verdict::Reject { .. }) => "  [reject]",
            Some(Verdict::Revise { .. }) => "  [revise]",
        };
        let record = self.standing.record(&piece.task);
        if let Some(fix) = &piece.fix {
            shown!(
                "\n{}{verdict}",
                style(printable(&format!("{}:{}", fix.path, fix.line))).bold()
            );
            print_rows(&fix.rows);
        } else {
            let summary = record
                .held
                .as_ref()
                .or(record.landed.as_ref())
                .map_or("", |work| &work.summary);
            shown!(
                "\n{}{verdict}\n{}",
                style(printable(&piece.task)).bold(),
                printable(summary)
            );
            let git = self.project.repository.open()?;
            let commits = match piece.place {
                Place::Held => held_commits(&git, record),
                _ => landed_commits(&git, record, self.branch.commits_of(&piece.task)).1,
            };
            let (from, to) = net_change(&git, &commits)?;
            for file in files_between(&git, from, to, &mut (1 << 20))? {
                shown!(
                    "{}  +{} -{}  {}",
                    style(&file.path).bold(),
                    file.added,
                    file.removed,
                    file.note.unwrap_or_default()
                );
                print_rows(&file.rows);
            }
        }
        piece
            .doubts
            .iter()
            .map(|(_, doubt)| doubt)
            .chain(&piece.unrun)
            .for_each(|doubt| shown!("{}", style(format!("! {}", printable(doubt))).yellow()));
        Ok(())
    }

    fn print(&mut self) -> Result<()> {
        let group = &self.groups[self.at];
        let within = self.inner.map_or(group.extent(), |at| {
            format!("{} of {}", at + 1, group.pieces.len())
        });
        let title = format!(
            "== {} of {}, {}: {}  {within}",
            self.at + 1,
            self.groups.len(),
            group.place.name(),
            printable(group.kind)
        );
        shown!("\n{}", style(title).bold().reverse());
        self.chosen()
            .iter()
            .take(SAMPLES)
            .try_for_each(|piece| self.print_piece(piece))?;
        shown!(
            "\n{}",
            style(format!("{KEYS}  ({} to apply)", self.notes.verdicts.len())).dim()
        );
        self.notes.place = place_name(group);
        let read: Vec<_> = self.chosen().iter().map(|piece| piece.id.clone()).collect();
        self.notes.read.extend(read);
        let before = std::mem::replace(&mut self.stored, self.notes.clone());
        self.notes.write_changes(&before, &self.project.layout)
    }

    fn step(&mut self, by: isize) {
        let count = self.groups[self.at].pieces.len();
        match self
            .inner
            .and_then(|at| at.checked_add_signed(by))
            .filter(|at| *at < count)
        {
            Some(at) => self.inner = Some(at),
            None => {
                (self.at, self.inner) = (
                    self.at.saturating_add_signed(by).min(self.groups.len() - 1),
                    None,
                )
            }
        }
    }

    fn judge(&mut self, verdict: Verdict) {
        self.earlier
            .push((self.at, self.inner, self.notes.verdicts.clone()));
        let ids: Vec<_> = self.chosen().iter().map(|piece| piece.id.clone()).collect();
        self.notes
            .verdicts
            .extend(ids.into_iter().map(|id| (id, verdict.clone())));
        self.step(1);
    }

    /// Says whether the verdicts are to be applied.
    fn run(&mut self, term: &Term) -> Result<bool> {
        loop {
            self.print()?;
            match term.read_key()? {
                Key::Char('j' | ' ') | Key::ArrowDown => self.step(1),
                Key::Char('k') | Key::ArrowUp => self.step(-1),
                Key::Char('o') => self.inner = self.inner.xor(Some(0)),
                Key::Char('y') => self.judge(Verdict::Keep),
                Key::Char('r') => self.judge(Verdict::Reject {
                    words: String::new(),
                    cascades: false,
                }),
                Key::Char('e') => {
                    term.write_str("What should change? ")?;
                    let words = term.read_line()?;
                    if !words.trim().is_empty() {
                        self.judge(Verdict::Revise { words });
                    }
                }
                Key::Char('u') if let Some(earlier) = self.earlier.pop() => {
                    (self.at, self.inner, self.notes.verdicts) = earlier
                }
                Key::Char('a') => {
                    shown!(
                        "Apply {} to {}? Enter says yes.",
                        smallcode_protocol::wording::counted(self.notes.verdicts.len(), "verdict"),
                        self.branch.name
                    );
                    if term.read_key()? == Key::Enter {
                        return Ok(true);
                    }
                }
                Key::Char('q') => return Ok(false),
                _ => {}
            }
        }
    }
}

pub(crate) async fn walk(project: &Project) -> Result<()> {
    let term = Term::stdout();
    ensure!(
        term.is_term(),
        "`review --terminal` needs a terminal; for a text, run `smallcode-orch report --markdown`"
    );
    loop {
        let standing = Standing::read(project)?;
        let branch = Branch::latest(project, &standing.board)?;
        let pieces = read_pieces(project, &standing, &branch)?;
        let groups = grouped(pieces.iter().filter(|piece| piece.place != Place::Merged));
        if groups.is_empty() {
            say!("No work waits for a review.");
            return Ok(());
        }
        let stored = Notes::read(&project.layout)?;
        let mut notes = stored.clone();
        notes
            .verdicts
            .retain(|id, _| pieces.iter().any(|piece| piece.id == *id));
        let at = groups
            .iter()
            .position(|group| place_name(group) == notes.place)
            .unwrap_or(0);
        let mut walk = Walk {
            project,
            standing: &standing,
            branch: &branch,
            groups,
            notes,
            stored,
            at,
            inner: None,
            earlier: Vec::new(),
        };
        if !tokio::task::block_in_place(|| walk.run(&term))? {
            match walk.notes.verdicts.len() {
                0 => say!("Your place is kept. `smallcode-orch accept` merges the branch."),
                _ => say!(
                    "Your verdicts are kept, and have no effect until you apply them with `a`."
                ),
            }
            return Ok(());
        }
        let applied = super::apply(project, &walk.notes.verdicts).await?;
        applied
            .results
            .iter()
            .for_each(|(_, said)| shown!("{}", printable(said)));

        shown!("Any key goes on.");
        term.read_key()?;
    }
}
