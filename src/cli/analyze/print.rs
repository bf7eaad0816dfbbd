//! Findings on standard output, as text or as lines of JSON.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::Result;
use indicatif::MultiProgress;
use serde::Serialize;

use super::Args;
use crate::assessment::Finding;
use crate::assessment::evgs::Form;
use crate::cli::table;
use crate::report::JoinedForm;

pub struct Printer<'a> {
    args: &'a Args,
    pub progress: MultiProgress,
    video: String,
    walks: usize,
    walks_before_video: usize,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    video: &'a str,
}

#[derive(Serialize)]
struct FormLine<'a> {
    joins: &'a str,
    #[serde(flatten)]
    form: &'a Form,
}

impl<'a> Printer<'a> {
    pub fn new(args: &'a Args) -> Self {
        let progress = MultiProgress::new();
        Self { args, progress, video: String::new(), walks: 0, walks_before_video: 0 }
    }

    /// Gives the number of the last walk before this video's.
    pub fn start(&mut self, video: &Path) -> usize {
        self.video = video.to_string_lossy().into();
        // Walks that are to be joined need numbers of their own.
        if !self.args.evgs {
            self.walks = 0;
        }
        self.walks_before_video = self.walks;
        self.walks
    }

    pub fn print(&mut self, finding: &Finding) -> Result<()> {
        self.walks += usize::from(matches!(finding, Finding::Walk(_)));
        self.write(&match self.args.json {
            true => serde_json::to_string(&Line { finding, video: &self.video })?,
            false => format!("{}: {}", self.video, table::describe(finding, self.walks)),
        })
    }

    pub fn finish(&self) -> Result<()> {
        if self.walks > self.walks_before_video || self.args.json || self.args.test.is_some() {
            return Ok(());
        }
        self.write(&format!(
            "{}: no walk found. A walk needs three foot contacts in one direction, with the whole body in view.\n",
            self.video
        ))
    }

    pub fn print_form(&self, JoinedForm { form, walks_named }: &JoinedForm) -> Result<()> {
        match self.args.json {
            true => self.write(&serde_json::to_string(&FormLine { joins: walks_named, form })?),
            false => self.write(&table::evgs(form, walks_named)),
        }
    }

    fn write(&self, text: &str) -> Result<()> {
        Ok(self.progress.suspend(|| writeln!(stdout(), "{text}"))?)
    }
}
