//! `patchsleuth versions`.

use clap::Args;

use crate::{
    failure::Failure,
    inquiry::{InquiryArgs, Subject},
    settings::Settings,
};

#[derive(Args)]
pub struct Versions {
    #[command(flatten)]
    inquiry: InquiryArgs,
}

impl Versions {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        self.inquiry.run(settings, Some(Subject::Releases)).await.map(drop)
    }
}
