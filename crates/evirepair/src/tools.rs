//! The tools of every agent, and what each agent may change.

use std::marker::PhantomData;

use bstr::BString;
use patchsleuth_conversation::{Step, Task, Tool, Toolbox};
use patchsleuth_domain::{MatrixRow, ProbeFile, VulnerabilityModel, shorten};
use patchsleuth_sandbox::{Error, Termination};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    guard::{self, is_test, judges_the_patch},
    output::Outputs,
    probes::is_probe,
    records::{Record, command_fault},
    tree::{Edit, TestEdit, plain},
    workspace::Workspace,
};

const OBSERVATION_CHARACTERS: usize = 10_000;

/// What an agent may change, with the record of what it has changed.
pub(crate) enum Rights {
    Read,
    Probe { folder: String, files: Vec<ProbeFile> },
    Patch(Box<Patching>),
}

pub(crate) struct Patching {
    pub model: VulnerabilityModel,
    pub matrix: Vec<MatrixRow>,
    pub given_tests: Vec<BString>,
    pub edits: Vec<Edit>,
    pub test_edits: Vec<TestEdit>,
}

pub(crate) enum Action<R> {
    List(ListFiles),
    Read(ReadFile),
    Search(SearchText),
    Run(RunCommand),
    Write(WriteProbe),
    ReadOutput(ReadOutput),
    Edit(Edit),
    EditTest(TestEdit),
    Validate,
    Submit(R),
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListFiles {
    #[serde(default)]
    folder: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadFile {
    path: String,
    #[serde(default)]
    first_line: usize,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SearchText {
    pattern: String,
    #[serde(default)]
    folder: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct RunCommand {
    command: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadOutput {
    run: usize,
    from_byte: usize,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct WriteProbe {
    path: String,
    content: String,
}

#[derive(Deserialize, JsonSchema)]
struct Validate {}

macro_rules! tools {
    ($($arguments:ty: $name:literal, $purpose:literal;)+) => {$(
        impl Tool for $arguments {
            const NAME: &str = $name;
            const PURPOSE: &str = $purpose;
        }
    )+};
}

tools! {
    ListFiles: "list_files", "Lists a folder.";
    ReadFile: "read_file", "Shows part of a file, with line numbers.";
    SearchText: "search", "Finds the lines that match a regular expression.";
    RunCommand: "run", "Runs a shell command in the root of your own copy. There is no network.";
    ReadOutput: "read_output", "Shows more of a long output.";
    TestEdit: "edit_test", "Adds a regression test to the patch, or changes a test that demands the flaw.";
    WriteProbe: "write_probe", "Writes a file in your folder of probes. Only files written this way are kept.";
    Edit: "edit_file", "Replaces text in a file. Only changes made this way are part of the patch.";
    Validate: "run_matrix", "Runs the validation matrix on a fresh copy with your edits.";
}

pub(crate) fn toolbox<R: Record>(rights: &Rights) -> Toolbox<Action<R>> {
    let mut tools = Toolbox::default();
    tools.add(Action::List);
    tools.add(Action::Read);
    tools.add(Action::Search);
    tools.add(Action::Run);
    tools.add(Action::ReadOutput);
    match rights {
        Rights::Read => {}
        Rights::Probe { .. } => tools.add(Action::Write),
        Rights::Patch(_) => {
            tools.add(Action::Edit);
            tools.add(Action::EditTest);
            tools.add(|Validate {}| Action::Validate);
        }
    }
    tools.add(Action::Submit);
    tools
}

pub(crate) struct AgentSession<'a, R> {
    pub workspace: Workspace,
    pub rights: &'a mut Rights,
    /// The project's build command. It runs before the agent's first command, and is then cleared.
    pub build: Option<String>,
    pub outputs: Outputs,
    pub record: PhantomData<R>,
}

impl<R: Record> Task for AgentSession<'_, R> {
    type Action = Action<R>;
    type Answer = R;

    async fn act(&mut self, action: Action<R>) -> Step<R> {
        let tree = &self.workspace.tree;
        let result = match action {
            Action::List(ListFiles { folder }) => Ok(Ok(tree.list(plain(&folder)))),
            Action::Read(ReadFile { path, first_line }) => Ok(tree.read(plain(&path), first_line)),
            Action::Search(SearchText { pattern, folder }) => {
                let tree = tree.clone();
                let search = tokio::task::spawn_blocking(move || tree.search(&pattern, plain(&folder)));
                search.await.map_err(|error| Error::Io(error.into()))
            }
            Action::Write(WriteProbe { path, content }) => Ok(self.write(plain(&path), content)),
            Action::Edit(edit) => Ok(self.edit(Edit { path: plain(&edit.path).into(), ..edit })),
            Action::EditTest(TestEdit { edit, reason }) => {
                Ok(self.edit_test(TestEdit { edit: Edit { path: plain(&edit.path).into(), ..edit }, reason }))
            }
            Action::ReadOutput(ReadOutput { run, from_byte }) => Ok(self.outputs.page(run, from_byte)),
            Action::Run(RunCommand { command }) => self.run(&command).await,
            Action::Validate => self.validate().await.map(Ok),
            Action::Submit(record) => match record.fault() {
                Some(fault) => Ok(Err(fault.into())),
                None => return Step::Answered(record),
            },
        };
        match result {
            Ok(Ok(text)) => Step::Observed(shorten(&text, OBSERVATION_CHARACTERS)),
            Ok(Err(correction)) => Step::Corrected(correction),
            Err(Error::UnsafePath(_)) => {
                Step::Corrected("A command damaged your copy. The next gets a new one.".into())
            }
            Err(error) => Step::Failed(error.to_string()),
        }
    }
}

impl<R> AgentSession<'_, R> {
    async fn run(&mut self, command: &str) -> Result<Result<String, String>, Error> {
        if let Some(fault) = command_fault(command) {
            return Ok(Err(fault.into()));
        }
        let mut note = "";
        if let Some(build) = self.build.take() {
            let is_unpatched = self.workspace.tree.changes.keys().all(|path| is_probe(path));
            let is_built = self.workspace.build(&build, is_unpatched).await?.ending == Termination::Exited(0);
            note = if is_built { "" } else { "[The build failed.]\n" };
        }
        let ran = self.workspace.run(command).await?;
        let ending = match ran.ending {
            Termination::Exited(status) => format!("exit {status}"),
            Termination::Stopped(limit) => format!("stopped at the {limit} limit"),
            Termination::Cancelled => "cancelled".into(),
        };
        Ok(Ok(format!("{note}{}\n[{ending}]", self.outputs.first_look(&ran.output))))
    }

    fn write(&mut self, path: &str, content: String) -> Result<String, String> {
        let Rights::Probe { folder, files } = &mut *self.rights else { return Err("You may not write probes.".into()) };
        if !path.starts_with(folder.as_str()) {
            return Err(format!("Your probes go under {folder}"));
        }
        self.workspace.tree.put(path, content.as_str().into())?;
        files.retain(|file| file.path != path);
        files.push(ProbeFile { path: path.into(), content });
        Ok("Written.".into())
    }

    fn edit(&mut self, edit: Edit) -> Result<String, String> {
        let Rights::Patch(patching) = &mut *self.rights else { return Err("You may not edit.".into()) };
        if judges_the_patch(&edit.path, &patching.model, &patching.matrix) {
            let advice = if is_test(edit.path.as_bytes()) { "Use edit_test, and say why." } else { "Fix the code." };
            return Err(format!("That file is part of what judges the patch. {advice}"));
        }
        self.workspace.tree.edit(&edit)?;
        patching.edits.push(edit);
        Ok("Changed.".into())
    }

    fn edit_test(&mut self, test: TestEdit) -> Result<String, String> {
        let Rights::Patch(patching) = &mut *self.rights else { return Err("You may not edit.".into()) };
        if !is_test(test.edit.path.as_bytes()) {
            return Err(
                "That path does not look like a test's. Put a new one among the tests, or use edit_file.".into()
            );
        }
        if patching.given_tests.iter().any(|given| *given == test.edit.path) {
            return Err("That test comes with the fix for another version, so it cannot be changed.".into());
        }
        if test.reason.trim().is_empty() {
            return Err("Give the reason, for the reviewer.".into());
        }
        self.workspace.tree.edit(&test.edit)?;
        patching.test_edits.push(test);
        Ok("Changed.".into())
    }

    async fn validate(&mut self) -> Result<String, Error> {
        let Rights::Patch(patching) = &mut *self.rights else { return Ok("There is no matrix yet.".into()) };
        let (Patching { model, matrix, .. }, Workspace { tree, workshop, .. }) = (&mut **patching, &self.workspace);
        let findings = guard::findings(tree, model, matrix, workshop).await?;
        let waived = matrix
            .iter()
            .filter_map(|row| Some(format!("\n\"{}\" is waived: {}.", row.probe.purpose, row.waiver.as_ref()?)));
        let verdict = if findings.is_empty() { "No row that can run fails.".into() } else { findings.join("\n\n") };
        Ok(verdict + &waived.collect::<String>())
    }
}
