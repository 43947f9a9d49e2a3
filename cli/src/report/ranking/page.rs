//! A scan's report as one web page.

use std::io::{self, Write};

use askama::Template;

use super::row::TITLES;
use super::{Ranking, State};
use crate::report::html::Table;
use crate::report::{View, findings, repair};

#[derive(Template)]
#[template(path = "scan.html")]
struct Page<'a> {
    ranking: &'a Ranking<'a>,
    table: Table,
}

#[derive(Template)]
#[template(path = "scanned_topic.html")]
pub struct Part<'a> {
    pub view: &'a View<'a>,
    pub topic: &'a str,
}

impl Ranking<'_> {
    pub fn html(&self, file: &mut dyn Write) -> io::Result<()> {
        let table = Table::new(
            "ranking",
            TITLES,
            self.rows.values().map(|it| it.cells.clone()),
        );
        Page {
            ranking: self,
            table,
        }
        .write_into(file)
    }
}

impl Page<'_> {
    /// The class that colours the headline.
    fn state(&self) -> &'static str {
        match self.ranking.worst() {
            Some(State::Broken) => "fault",
            Some(State::Unexplained) => "hint",
            Some(State::Healthy) => "sound",
            _ => "",
        }
    }
}
