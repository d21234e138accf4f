//! Decides which settings each command shows in its help, man page and completions.
//!
//! The parser accepts every setting with every command, before or after its name, and hides those that do not apply.

use clap::{Arg, Args, Command};

use super::Settings;

/// The settings that `-h` lists where they apply. `--help` lists the others too.
const IN_SHORT_HELP: [&str; 9] =
    ["config", "server", "home", "offline", "model", "model_url", "embedder", "allow_commands", "no_sandbox"];

/// Whether the setting with this id has an effect on the command. `command` is a path such as `["eval", "run"]`.
fn applies(setting: &str, command: &[&str]) -> bool {
    let uses_gateway = !matches!(command, ["completions" | "manual"] | ["eval"] | ["eval", "cases" | "compare"]);
    let searches = matches!(command, ["find" | "check" | "versions" | "scan" | "repair"]);
    let scores = matches!(command, ["eval", "run" | "repairs"]);
    let (serve, mcp) = (command == ["serve"], command == ["mcp"]);
    match setting {
        "server" => uses_gateway && !serve,
        "server_ca" | "client_cert" | "client_key" => uses_gateway && !command.is_empty(),
        "confirmed" => searches || mcp || command == ["confirm"],
        "allow_commands" => serve || mcp,
        id if id.contains("sandbox") => serve || mcp || matches!(command, ["repair"] | ["eval", "repairs"]),
        id if id.starts_with("model") => searches || scores || serve,
        id if id.starts_with("embedder") || id.starts_with("qdrant") => {
            searches || scores || serve || mcp || matches!(command, ["explain" | "index"])
        }
        _ => uses_gateway,
    }
}

/// Adds every setting to every command, hidden where it does not apply.
pub fn for_parsing(root: Command) -> Command {
    add_settings(root, &[], &settings(), |setting, applies| Some(setting.clone().global(true).hide(!applies)))
}

/// Adds each setting only where it applies. Completion scripts need this, because they list hidden options too.
pub fn for_documentation(root: Command) -> Command {
    add_settings(root, &[], &settings(), |setting, applies| applies.then(|| setting.clone()))
}

fn settings() -> Vec<Arg> {
    let shorten = |setting: &Arg| setting.clone().hide_short_help(!IN_SHORT_HELP.contains(&setting.get_id().as_str()));
    Settings::augment_args(Command::new("settings")).get_arguments().map(shorten).collect()
}

fn add_settings(command: Command, path: &[&str], settings: &[Arg], place: fn(&Arg, bool) -> Option<Arg>) -> Command {
    let own = settings.iter().filter_map(|setting| place(setting, applies(setting.get_id().as_str(), path)));
    command.args(own).mut_subcommands(|inner| {
        let name = inner.get_name().to_owned();
        add_settings(inner, &[path, &[name.as_str()]].concat(), settings, place)
    })
}
