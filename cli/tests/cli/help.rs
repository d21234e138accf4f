//! Help text, and which commands show and accept the shared settings.

use patchsleuth_testkit::{DESCRIPTION, Project};

use crate::harness::User;

/// Runs without the harness's variables, whose values the help would show.
fn help(user: &User, command: &str, flag: &str) -> String {
    let arguments = Vec::from_iter(command.split_whitespace().chain([flag]));
    let output = user.command(&arguments).env_clear().output().unwrap();
    assert!(output.status.success(), "{command}");
    String::from_utf8(output.stdout).unwrap()
}

/// Returns `command` and every command under it, as its help lists them.
fn commands_under(user: &User, command: &str) -> Vec<String> {
    let text = help(user, command, "-h");
    let listed = text.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let inner = names.flat_map(|name| commands_under(user, format!("{command} {name}").trim()));
    [command.to_owned()].into_iter().chain(inner).collect()
}

#[test]
fn each_command_has_its_help() {
    let project = Project::default();
    let user = User::of(&project);
    for command in commands_under(&user, "") {
        let (short, long) = (help(&user, &command, "-h"), help(&user, &command, "--help"));
        assert!(short.lines().count() <= long.lines().count(), "{command}");
        let name = format!("patchsleuth {command}").trim().replace(' ', "-");
        insta::with_settings!({snapshot_path => "snapshots/help", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, long);
        });
    }
}

#[test]
fn help_man_pages_and_completions_show_a_setting_only_where_it_applies() {
    let project = Project::default();
    let user = User::of(&project);
    user.text(&["manual", "man"]);
    let fish = user.text(&["completions", "fish"]);
    let settings = ["model-context", "embedder-url", "sandbox-time", "allow-commands", "client-cert"];
    for (command, expected) in [
        ("find", "model-context embedder-url client-cert"),
        ("index", "embedder-url client-cert"),
        ("locate", "client-cert"),
        ("repair", "model-context embedder-url sandbox-time client-cert"),
        ("mcp", "embedder-url sandbox-time allow-commands client-cert"),
        ("serve", "model-context embedder-url sandbox-time allow-commands client-cert"),
        ("completions", ""),
    ] {
        let page = std::fs::read_to_string(project.scratch().join(format!("man/patchsleuth-{command}.1"))).unwrap();
        let completions =
            String::from_iter(fish.lines().filter(|line| line.contains(&format!("subcommand {command}\""))));
        for text in [help(&user, command, "--help"), page.replace(r"\-", "-"), completions] {
            let shown = Vec::from_iter(settings.into_iter().filter(|setting| text.contains(setting)));
            assert_eq!(shown.join(" "), expected, "{command}: {text}");
        }
        assert!(!help(&user, command, "-h").contains("client-cert"), "{command}");
    }
}

#[test]
fn a_setting_is_accepted_in_every_position_even_where_it_is_not_shown() {
    let project = Project::default();
    let user = User::of(&project);
    user.write("config.toml", "sandbox-time = 0");
    for position in 0..=2 {
        let with = |setting: &'static [&'static str]| {
            let mut arguments = vec!["cache", "list"];
            arguments.splice(position..position, setting.iter().copied());
            arguments
        };
        user.text(&with(&["--sandbox-time", "5", "--no-sandbox", "--model-context=2048", "--confirmed", "none"]));
        assert!(user.refusal(&with(&["--model-url", "http://localhost:1"])).contains("needs the model's name"));
        assert!(user.refusal(&with(&["--config", "config.toml"])).contains("--sandbox-time"));
    }
}

#[test]
fn a_shared_setting_comes_from_the_flag_then_the_variable_then_the_file() {
    let (project, _) = Project::with_fix();
    let user = User::of(&project);
    user.write("config.toml", "confirmed = 'from-file'");
    let find = ["find", "--config", "config.toml", "--repo", "repo", "--description", DESCRIPTION];
    let flag = ["--confirmed", "from-flag"];
    for (before, after, variable, winner) in [
        (&[][..], &[][..], None, "from-file"),
        (&[], &[], Some("from-variable"), "from-variable"),
        (&flag, &[], Some("from-variable"), "from-flag"),
        (&[], &flag, Some("from-variable"), "from-flag"),
    ] {
        let mut command = user.command(&[before, &find, after].concat());
        let error = command.envs(variable.map(|value| ("PATCHSLEUTH_CONFIRMED", value))).output().unwrap().stderr;
        assert!(String::from_utf8_lossy(&error).contains(&format!("the confirmed fixes in {winner}")), "{winner}");
    }
}
