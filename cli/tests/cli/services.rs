use patchsleuth_testkit::{DESCRIPTION, Project};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use crate::harness::User;

#[test]
fn separate_processes_answer_as_one_does() {
    let (project, fix) = Project::with_fix();
    let (user, shard) = (User::of(&project), User::in_folder(project.scratch(), "shard"));
    let repo = project.path().display().to_string();
    let [indexer, retriever] = ["indexer", "retriever"].map(|role| shard.serve(&[role, "--allow", &repo]));
    let gateway = shard.serve(&["gateway", "--indexer", &indexer.url, "--retriever", &retriever.url, "--allow", &repo]);
    let together = shard.serve(&["--allow", &repo]);
    for format in ["json", "text"] {
        let find = ["find", "--repo", &repo, "--description", DESCRIPTION, "--format", format];
        let expected = user.text(&find);
        assert!(expected.contains(&fix.short()));
        for server in [&gateway, &together] {
            assert_eq!(user.text(&[&find[..], &["--server", &server.url]].concat()), expected);
        }
    }
}

#[test]
fn a_server_reads_only_what_it_was_allowed() {
    let [(allowed, _), (other, _)] = [Project::with_fix(), Project::with_fix()];
    let user = User::of(&allowed);
    let server = user.serve(&["--allow", "repo"]);
    let repo = other.path().display().to_string();
    let error = user.refusal(&["find", "--repo", &repo, "--description", DESCRIPTION, "--server", &server.url]);
    assert!(error.contains("allow"), "{error}");
}

#[tokio::test]
async fn each_service_reports_its_health() {
    let project = Project::default();
    let server = User::of(&project).serve(&[]);
    let channel = tonic::transport::Endpoint::from_shared(server.url.clone()).unwrap().connect().await.unwrap();
    for name in ["Gateway", "Indexer", "Retriever"] {
        let request = HealthCheckRequest { service: format!("patchsleuth.v1.{name}Service") };
        let reply = HealthClient::new(channel.clone()).check(request).await.unwrap();
        assert_eq!(reply.into_inner().status(), ServingStatus::Serving);
    }
}

#[test]
fn listening_beyond_loopback_needs_authentication_or_a_flag() {
    let project = Project::default();
    let user = User::of(&project);
    user.write("tokens.toml", "# none yet");
    // With --check nothing is bound.
    let public = ["serve", "--check", "--listen", "0.0.0.0:0"];
    assert!(user.refusal(&public).contains("--allow-unauthenticated"));
    for leave in [&["--allow-unauthenticated"][..], &["--tokens", "tokens.toml"]] {
        assert_eq!(user.text(&[&public, leave].concat()), "the settings are valid\n");
    }
    assert!(user.refusal(&[&public[..], &["shard", "--tokens", "tokens.toml"]].concat()).contains("--client-ca"));
}

#[test]
fn flags_beat_variables_and_variables_beat_the_file() {
    let project = Project::default();
    let user = User::of(&project);
    user.write("config.toml", "\u{feff}allow = ['git.invalid', './from-file']\r\nmax-calls = 8\r\n");
    for (variable, flags, winner) in [
        (None, &[][..], "from-file"),
        (Some("./from-variable"), &[], "from-variable"),
        (Some("./from-variable"), &["--allow", "./from-flag"], "from-flag"),
    ] {
        let mut command = user.command(&[&["serve", "--check", "--config=config.toml"], flags].concat());
        let error = command.envs(variable.map(|value| ("PATCHSLEUTH_ALLOW", value))).output().unwrap().stderr;
        assert!(String::from_utf8_lossy(&error).contains(&format!("cannot allow the folder ./{winner}")), "{winner}");
    }
    assert!(user.command(&["serve", "--check"]).env("PATCHSLEUTH_CONFIG", "").output().unwrap().status.success());
}

#[test]
fn a_mistake_in_the_settings_stops_the_start() {
    let project = Project::default();
    let user = User::of(&project);
    for (config, cause) in [
        ("max-cals = 8", "\"max-cals\" is not a setting"),
        ("max-calls = 0", "--max-calls"),
        ("allow-unauthenticated = 'flase'", "--allow-unauthenticated"),
        ("\nlisten = ", "line 2"),
        ("[listen]", "needs a string"),
        ("tokens = 'absent.toml'", "absent.toml"),
        ("tls-cert = 'config.toml'\ntls-key = 'config.toml'", "no certificate"),
        ("tls-cert = 'config.toml'", "go together"),
        ("client-ca = 'config.toml'", "needs --tls-cert"),
        ("shards = ['shard.invalid:port']", "not a server's address"),
        ("redis-url = 'redis.invalid'", "Redis URL"),
    ] {
        user.write("config.toml", config);
        let error = user.refusal(&["serve", "--check", "--config", "config.toml"]);
        assert!(error.contains(cause), "{config}: {error}");
    }
}

#[test]
fn options_that_depend_on_each_other_may_come_from_different_places() {
    let project = Project::default();
    let user = User::of(&project);
    user.write("config.toml", "tls-cert = 'config.toml'\nserver = '127.0.0.1:1'");
    let serve = ["serve", "--check", "--config", "config.toml", "--tls-key", "config.toml"];
    assert!(user.refusal(&serve).contains("no certificate"));
    assert!(user.refusal(&["mcp", "--config", "config.toml", "--allow", "repo"]).contains("--server"));
}

#[test]
fn a_role_ignores_the_settings_of_other_roles() {
    let project = Project::default();
    let user = User::of(&project);
    let no_model_server = ["serve", "--check", "--shards", "127.0.0.1:1", "--model", "m"];
    assert!(user.refusal(&[&no_model_server[..], &["agent"]].concat()).contains("--model-url"));
    for role in ["gateway", "shard"] {
        user.text(&[&no_model_server[..], &[role]].concat());
    }
}
