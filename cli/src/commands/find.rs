//! `patchsleuth find`.

use clap::Args;

use crate::{failure::Failure, inquiry::InquiryArgs, settings::Settings};

#[derive(Args)]
pub struct Find {
    #[command(flatten)]
    inquiry: InquiryArgs,
}

impl Find {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        self.inquiry.run(settings, None).await.map(drop)
    }
}
