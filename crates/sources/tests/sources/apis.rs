use std::{
    sync::OnceLock,
    time::{Duration, Instant},
};

use patchsleuth_sources::{Catalog, Error, Found, Service, SourceSettings};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{
    record, release,
    server::{Answer, Server, ok, status},
};

const CVE: &str = "CVE-2031-1000";
const GHSA: &str = "GHSA-aaaa-bbbb-cccc";

async fn look_up(settings: SourceSettings, id: &str) -> Result<Found, Error> {
    Catalog::open(settings).await?.advisory(id).await
}

fn cve_record() -> Value {
    json!({"cveMetadata": {"cveId": CVE, "dateReserved": "2031-01-02T00:00:00Z"}, "containers": {"cna": {"title": "T"}}})
}

#[tokio::test]
async fn an_id_is_found_through_the_aliases_in_a_404_and_then_cached() {
    let server = Server::start(|asked| match asked.target.as_str() {
        "/v1/vulns/CVE-2031-1000" => {
            let body = json!({"code": 5, "message": format!("Bug not found, but the following aliases were: {GHSA}")});
            Answer::Reply(404, String::new(), body.to_string().into())
        }
        "/v1/vulns/GHSA-aaaa-bbbb-cccc" => ok(record(GHSA, &[CVE], "1.10")),
        "/cve/CVE-2031-1000" => ok(cve_record()),
        _ => status(500, ""),
    });
    let home = tempdir().unwrap();
    let settings = server.settings(home.path(), &[Service::Osv, Service::Cve, Service::Nvd, Service::GitHub]);
    let found = look_up(settings.clone(), "cve-2031-1000").await.unwrap();
    assert_eq!(found.advisory.ids().collect::<Vec<_>>(), [CVE, GHSA]);
    assert_eq!((found.advisory.reserved.is_some(), found.advisory.affected.len()), (true, 1));
    assert_eq!(found.sources, ["OSV.dev", "CVE Services"]);

    let offline = SourceSettings { offline: true, ..settings.clone() };
    assert_eq!(look_up(settings, CVE).await.unwrap().advisory, found.advisory);
    assert_eq!(look_up(offline.clone(), CVE).await.unwrap().advisory, found.advisory);
    assert!(matches!(look_up(offline, "CVE-2031-2000").await, Err(Error::Input(_))));
    assert_eq!(server.asked().len(), 3);
}

#[tokio::test]
async fn a_stall_a_broken_reply_and_an_error_are_tried_again() {
    let server = Server::start(|asked| match asked.repeat {
        0 => Answer::Stall,
        1 => Answer::BreakOff,
        2 => status(503, ""),
        _ => ok(record(GHSA, &[], "1.10")),
    });
    let home = tempdir().unwrap();
    let mut settings = server.settings(home.path(), &[Service::Osv]);
    settings.patience.silence = Duration::from_secs(2);
    assert_eq!(look_up(settings, GHSA).await.unwrap().advisory.id.as_deref(), Some(GHSA));
}

#[tokio::test]
async fn an_outage_is_not_an_unknown_id_and_an_old_record_serves() {
    let server = Server::start(|asked| {
        if asked.target.ends_with(GHSA) && asked.repeat == 0 { ok(record(GHSA, &[], "1")) } else { status(500, "") }
    });
    let home = tempdir().unwrap();
    let settings = SourceSettings { max_age: Duration::ZERO, ..server.settings(home.path(), &[Service::Osv]) };
    let catalog = Catalog::open(settings).await.unwrap();
    let first = catalog.advisory(GHSA).await.unwrap().advisory;
    assert_eq!(catalog.advisory(GHSA).await.unwrap().advisory, first);
    assert!(matches!(catalog.advisory(CVE).await, Err(Error::Service { service: Service::Osv, .. })));
    let matches = catalog.matches(vec![release("PyPI", "lantern-kit", "0.1")]).await.unwrap();
    assert!(matches[0].searched.is_empty() && matches[0].failure.as_ref().unwrap().contains("500"));
    assert_eq!(server.asked().len(), 5, "a service that is down is left alone");
}

#[tokio::test]
async fn only_the_queries_with_a_token_are_sent_again() {
    let server = Server::start(|asked| match asked.target.strip_prefix("/v1/vulns/") {
        Some(id) => ok(record(id, &[], "9")),
        None if asked.body["queries"].as_array().unwrap().len() > 1000 => status(400, ""),
        None => {
            let answer = |query: &Value| match (query["version"].as_str(), query["page_token"].as_str()) {
                (Some("7"), None) => json!({"vulns": [{"id": "PYSEC-2031-1"}], "next_page_token": "a"}),
                (_, Some("a")) => json!({"next_page_token": "b"}),
                (Some("1200"), _) | (_, Some("b")) => json!({"vulns": [{"id": "PYSEC-2031-2"}]}),
                _ => json!({}),
            };
            ok(json!({"results": asked.body["queries"].as_array().unwrap().iter().map(answer).collect::<Value>()}))
        }
    });
    let home = tempdir().unwrap();
    let catalog = Catalog::open(server.settings(home.path(), &[Service::Osv])).await.unwrap();
    let releases = (0..1500).map(|at| release("PyPI", "lantern-kit", &at.to_string())).collect();
    let matches = catalog.matches(releases).await.unwrap();
    let affected = matches.iter().map(|found| found.advisories.len()).enumerate().filter(|(_, count)| *count > 0);
    assert_eq!(affected.collect::<Vec<_>>(), [(7, 2), (1200, 1)]);
    let batches = server.asked().into_iter().filter_map(|asked| asked.body["queries"].as_array().map(Vec::len));
    assert_eq!(batches.collect::<Vec<_>>(), [1000, 1, 1, 1000, 1000]);
}

#[tokio::test]
async fn cve_services_throttles_and_knows_reserved_ids() {
    let server = Server::start(|asked| match (asked.target.as_str(), asked.repeat) {
        ("/cve/CVE-2031-1000", 0) => status(429, "ratelimit-reset: 0"),
        ("/cve-id/CVE-2031-1000", _) => ok(json!({"state": "RESERVED"})),
        _ => status(404, ""),
    });
    let home = tempdir().unwrap();
    let settings = server.settings(home.path(), &[Service::Cve]);
    assert!(look_up(settings.clone(), CVE).await.unwrap_err().to_string().contains("reserved"));
    assert_eq!(look_up(settings, "CVE-2031-2").await.unwrap_err().to_string(), "no source knows CVE-2031-2");
}

#[tokio::test]
async fn nvd_throttles_with_403_pages_and_refuses_a_key_with_404() {
    let server = Server::start(|asked| match (asked.headers.contains("apikey: right"), asked.repeat) {
        (false, _) => status(404, "message: Invalid apiKey."),
        (_, 0) => status(403, ""),
        _ => {
            let references = json!([{"url": format!("https://lantern.invalid/{}", asked.target)}]);
            ok(json!({"totalResults": 2, "vulnerabilities": [{"cve": {"id": CVE, "references": references}}]}))
        }
    });
    let home = tempdir().unwrap();
    let with_key =
        |key: &str| SourceSettings { nvd_key: Some(key.into()), ..server.settings(home.path(), &[Service::Nvd]) };
    let refusal = look_up(with_key("wrong"), CVE).await.unwrap_err();
    assert!(matches!(&refusal, Error::Service { cause, .. } if cause.contains("Invalid apiKey")), "{refusal}");
    let found = look_up(with_key("right"), CVE).await.unwrap();
    assert_eq!((found.advisory.references.len(), found.warnings[0].code.as_str()), (2, "nvd_notice"));
}

#[tokio::test]
async fn a_key_does_not_follow_a_redirect_to_another_server() {
    let other = Server::start(|_| status(500, ""));
    let location = format!("location: {}", other.url);
    let server = Server::start(move |_| status(302, &location));
    let home = tempdir().unwrap();
    let settings = SourceSettings { nvd_key: Some("key".into()), ..server.settings(home.path(), &[Service::Nvd]) };
    assert!(look_up(settings, CVE).await.is_err());
    assert!(other.asked().is_empty());
}

#[tokio::test]
async fn github_is_obeyed_paged_and_asked_for_unreviewed_advisories() {
    let first_asked = OnceLock::new();
    let server = Server::start(move |asked| match asked.target.as_str() {
        _ if first_asked.get_or_init(Instant::now).elapsed() < Duration::from_secs(1) => status(429, "retry-after: 1"),
        target if target.contains("type=reviewed") => ok(json!([])),
        target if target.ends_with("after=a%3D") => ok(json!([{"ghsa_id": GHSA, "cve_id": CVE}])),
        _ => Answer::Reply(
            200,
            "link: </x>; rel=\"prev\", <http://127.0.0.1/?after=a%3D>; rel=\"next\"".into(),
            b"[]".into(),
        ),
    });
    let home = tempdir().unwrap();
    let settings =
        SourceSettings { github_token: Some("token".into()), ..server.settings(home.path(), &[Service::GitHub]) };
    assert_eq!(look_up(settings, CVE).await.unwrap().advisory.aliases, [GHSA]);
    let asked = server.asked();
    assert_eq!(asked.len(), 4);
    assert!(asked.iter().all(|asked| asked.headers.contains("bearer token") && asked.headers.contains("2022-11-28")));
}

#[tokio::test]
async fn a_spent_hourly_limit_stops_all_requests() {
    let reset = jiff::Timestamp::now().as_second() + 3000;
    let server = Server::start(move |_| status(403, &format!("x-ratelimit-remaining: 0\nx-ratelimit-reset: {reset}")));
    let home = tempdir().unwrap();
    let catalog = Catalog::open(server.settings(home.path(), &[Service::GitHub])).await.unwrap();
    for id in [GHSA, CVE] {
        assert!(catalog.advisory(id).await.unwrap_err().to_string().contains("GITHUB_TOKEN"));
    }
    assert_eq!(server.asked().len(), 1);
}

#[tokio::test]
async fn osv_is_asked_in_the_spellings_that_it_knows_and_covers_only_what_it_can() {
    let server = Server::start(|asked| match asked.target.strip_prefix("/v1/vulns/") {
        Some(id) => ok(record(id, &[], "1.10")),
        None => {
            let answer = |query: &Value| match (query["package"]["name"].as_str(), query["version"].as_str()) {
                (Some("Lantern.Json"), Some("1.0")) | (_, Some("1.9" | "1.10.dev0")) => {
                    json!({"vulns": [{"id": GHSA}]})
                }
                _ => json!({}),
            };
            ok(json!({"results": asked.body["queries"].as_array().unwrap().iter().map(answer).collect::<Value>()}))
        }
    });
    let home = tempdir().unwrap();
    let catalog = Catalog::open(server.settings(home.path(), &[Service::Osv])).await.unwrap();
    for (ecosystem, name, version, expected) in [
        ("NuGet", "lantern.json", "1.0", (1, 0, 1)),
        ("NuGet", "lantern.xml", "1.0", (0, 0, 0)),
        ("NuGet", "Lantern.Xml", "1.0", (0, 0, 1)),
        ("ConanCenter", "lantern", "1.0", (0, 0, 0)),
        ("PyPI", "lantern-kit", "1.9+acme1", (1, 0, 1)),
        ("PyPI", "lantern-kit", "1.10", (0, 1, 1)),
    ] {
        let found = catalog.matches(vec![release(ecosystem, name, version)]).await.unwrap().remove(0);
        assert_eq!(
            (found.advisories.len(), found.fixed_here.len(), found.searched.len()),
            expected,
            "{name} {version}"
        );
    }
}

#[tokio::test]
async fn an_alias_of_any_database_is_followed() {
    let server = Server::start(|asked| match asked.target.strip_prefix("/v1/vulns/") {
        Some(id) if id != CVE => ok(record(id, &[CVE], "1")),
        _ => Answer::Reply(
            404,
            String::new(),
            json!({"message": "aliases were: HSEC-2031-1, DRUPAL-CORE-2031-2"}).to_string().into(),
        ),
    });
    let home = tempdir().unwrap();
    let found = look_up(server.settings(home.path(), &[Service::Osv]), CVE).await.unwrap();
    assert_eq!(found.advisory.aliases, ["HSEC-2031-1", "DRUPAL-CORE-2031-2"]);
}

#[tokio::test]
async fn an_empty_page_from_nvd_is_asked_for_again() {
    let server = Server::start(|asked| {
        ok(
            json!({"totalResults": 1, "vulnerabilities": Vec::from_iter((asked.repeat > 0).then(|| json!({"cve": {"id": CVE}})))}),
        )
    });
    let home = tempdir().unwrap();
    assert_eq!(look_up(server.settings(home.path(), &[Service::Nvd]), CVE).await.unwrap().sources, ["NVD"]);
}
