//! `patchsleuth check`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};
use patchsleuth_domain::{Gate, Status};

use crate::{
    failure::Failure,
    files::folder::LocalFolder,
    inquiry::{InquiryArgs, Subject},
    settings::Settings,
};

#[derive(Args)]
#[command(group = ArgGroup::new("target").required(true).args(["at", "dir"]))]
pub struct Check {
    /// The version, tag, branch, commit or Go pseudo-version to check
    #[arg(long, value_name = "REF_OR_VERSION")]
    at: Option<String>,
    /// A folder to check, such as a vendored copy or an unpacked release
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// Exit with 1 if it is affected, or the advisory lists it and it is not cleared. "unknown" also fails on that
    /// status
    #[arg(long, value_enum, value_name = "STATUS", value_delimiter = ',')]
    fail_on: Vec<FailOn>,
    #[command(flatten)]
    inquiry: InquiryArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    Affected,
    Unknown,
}

impl From<FailOn> for Gate {
    fn from(flag: FailOn) -> Self {
        match flag {
            FailOn::Affected => Self::Affected,
            FailOn::Unknown => Self::Unknown,
        }
    }
}

impl Check {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let folder = self.dir.map(LocalFolder::list).transpose()?.map(Subject::Folder);
        match self.inquiry.run(settings, folder.or(self.at.map(Subject::Revision))).await? {
            Some(check) if self.fail_on.iter().any(|flag| Gate::from(*flag).catches(&check)) => {
                let listed =
                    if check.status == Status::Unknown && check.listed { ", and the advisory lists it" } else { "" };
                Err(Failure::Gate(format!("the status of {} is {}{listed}", check.at, check.status)))
            }
            Some(_) => Ok(()),
            None => Err(Failure::Fault("the gateway gave no answer".into())),
        }
    }
}
