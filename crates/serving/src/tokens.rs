//! The bearer tokens that a gateway accepts: what each may read, and how often it may call.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use patchsleuth_domain::Invalid;
use patchsleuth_formats::parse_toml;
use patchsleuth_wire::Reason;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::{
    Caller, Right,
    allow_list::AllowList,
    caller::{Grant, Standing},
    sha256, with_retry_delay,
};

/// A token's folders travel to the shard in one header.
const MAX_FOLDER_BYTES: usize = 8000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    token: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Entry {
    name: String,
    /// Digests of the secrets. There are several while one is being rotated.
    sha256: Vec<String>,
    repositories: Vec<String>,
    /// Defaults to the token's name.
    team: Option<String>,
    #[serde(default)]
    rights: Vec<Right>,
    requests_per_second: Option<f64>,
    burst: Option<f64>,
}

#[derive(Clone, Default)]
pub struct Tokens(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    /// By the digest of the secret, so the time that a lookup takes tells nothing about any secret.
    secrets: HashMap<String, Secret>,
    holders: HashMap<String, (Arc<Grant>, Bucket)>,
}

struct Secret {
    holder: String,
    revoked: CancellationToken,
}

impl Table {
    /// Takes over from the previous table. Running work holds its grants, so those still listed are updated in place
    /// and the rest revoked.
    fn succeed(&mut self, old: Self) {
        for (digest, secret) in old.secrets {
            match self.secrets.get_mut(&digest).filter(|new| new.holder == secret.holder) {
                Some(new) => *new = secret,
                None => secret.revoked.cancel(),
            }
        }
        for (name, (grant, _)) in old.holders {
            match self.holders.get_mut(&name) {
                Some((new, _)) => {
                    *grant.repositories.write().unwrap() = new.repositories.read().unwrap().clone();
                    *grant.standing.write().unwrap() = new.standing.read().unwrap().clone();
                    *new = grant;
                }
                None => grant.revoked.cancel(),
            }
        }
    }
}

impl Tokens {
    /// Takes the text of a tokens file. If it is not valid, the tokens stay as they were.
    pub fn replace(&self, text: &str) -> Result<(), Invalid> {
        let mut table = Table::default();
        let entries = parse_toml::<File>(text)?.token;
        let is_one_of_several = entries.len() > 1;
        for entry in entries {
            let refuse = |cause: &str| Invalid(format!("the token {:?} {cause}", entry.name));
            let plain = |c: char| c.is_ascii_alphanumeric() || "-_.@".contains(c);
            let team = entry.team.unwrap_or_else(|| entry.name.clone());
            if [&entry.name, &team].iter().any(|name| !(1..=64).contains(&name.len()) || !name.chars().all(plain)) {
                return Err(refuse("needs a name and a team of 1 to 64 letters, digits and -_.@"));
            }
            for digest in &entry.sha256 {
                if digest.len() != 64 || !digest.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                    return Err(refuse("needs each sha256 as 64 hexadecimal digits"));
                }
                if *digest == sha256(&[]) {
                    return Err(refuse("has the digest of an empty secret"));
                }
                let secret = Secret { holder: entry.name.clone(), revoked: CancellationToken::new() };
                if table.secrets.insert(digest.to_ascii_lowercase(), secret).is_some() {
                    return Err(refuse("has a secret that is listed twice"));
                }
            }
            let rate = entry.requests_per_second.unwrap_or(50.0);
            let burst = entry.burst.unwrap_or((2.0 * rate).max(1.0));
            if !(0.001..1e9).contains(&rate) || !(1.0..2e9).contains(&burst) {
                return Err(refuse("needs requests-per-second of 0.001 or more, and a burst of 1 or more"));
            }
            let rights = rights(&entry.repositories).map_err(|cause| refuse(&format!("is not valid: {cause}")))?;
            let standing = Standing { team, rights: Some(entry.rights), is_one_of_several }.into();
            let grant = Arc::new(Grant {
                name: entry.name.clone(),
                repositories: rights.map(Arc::new).into(),
                standing,
                ..Grant::default()
            });
            let bucket = Bucket { rate, burst, level: burst, filled: Instant::now() };
            if table.holders.insert(entry.name.clone(), (grant, bucket)).is_some() {
                return Err(refuse("is listed twice"));
            }
        }
        let current = &mut *self.0.lock().unwrap();
        table.succeed(std::mem::take(current));
        *current = table;
        Ok(())
    }

    /// The owner of a job, with the rights that its token has now.
    pub fn caller(&self, name: &str) -> Option<Caller> {
        Some(Caller::with(self.0.lock().unwrap().holders.get(name)?.0.clone()))
    }

    /// The caller, and the signal that its secret has been revoked.
    pub(crate) fn authenticate(&self, headers: &http::HeaderMap) -> Result<(Caller, CancellationToken), Status> {
        let given = headers.get(http::header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, secret)) = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(Reason::TokenMissing.error("this server needs a bearer token"));
        };
        let digest = sha256(&[secret.trim().as_bytes()]);
        let Table { secrets, holders } = &mut *self.0.lock().unwrap();
        let known = secrets.get(&digest).and_then(|secret| Some((secret, holders.get_mut(&secret.holder)?)));
        let (secret, (grant, bucket)) =
            known.ok_or_else(|| Status::unauthenticated("the server does not know this token"))?;
        match bucket.take(Instant::now()) {
            Ok(()) => Ok((Caller::with(grant.clone()), secret.revoked.clone())),
            Err(wait) => Err(with_retry_delay(
                Reason::RateLimited.error(format!("the token {} is over its rate limit", grant.name)),
                wait,
            )),
        }
    }
}

fn rights(repositories: &[String]) -> Result<Option<AllowList>, Invalid> {
    if repositories.iter().any(|entry| entry == "*") {
        return Ok(None);
    }
    let mut list = AllowList::default();
    for entry in repositories {
        if entry.starts_with('/') { list.add_folder(Path::new(entry)) } else { list.add_remote(entry)? }
    }
    if list.folders.iter().map(|folder| folder.as_os_str().len() + 1).sum::<usize>() > MAX_FOLDER_BYTES {
        return Err(Invalid(format!("its folders are over {MAX_FOLDER_BYTES} bytes; list a folder above them")));
    }
    Ok(Some(list))
}

struct Bucket {
    rate: f64,
    burst: f64,
    level: f64,
    filled: Instant,
}

impl Bucket {
    /// Takes one call from the rate limit, or returns how long to wait.
    fn take(&mut self, now: Instant) -> Result<(), Duration> {
        self.level = (self.level + (now - self.filled).as_secs_f64() * self.rate).min(self.burst);
        self.filled = now;
        if self.level < 1.0 {
            return Err(Duration::from_secs_f64((1.0 - self.level) / self.rate));
        }
        self.level -= 1.0;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_refills_at_its_rate_up_to_its_burst() {
        let start = Instant::now();
        let mut bucket = Bucket { rate: 2.0, burst: 2.0, level: 2.0, filled: start };
        let passed =
            [0, 0, 0, 250, 500, 500, 9000, 9000, 9000].map(|at| bucket.take(start + Duration::from_millis(at)));
        assert_eq!(passed.map(|taken| taken.is_ok()), [true, true, false, false, true, false, true, true, false]);
        assert_eq!(passed[3], Err(Duration::from_millis(250)));
    }

    #[test]
    fn work_under_way_follows_the_file() {
        let file = |secrets: &[&str], host: &str| {
            let digests = Vec::from_iter(secrets.iter().map(|secret| sha256(&[secret.as_bytes()])));
            format!("[[token]]\nname = 'ci'\nrepositories = ['{host}']\nsha256 = {digests:?}")
        };
        let tokens = Tokens::default();
        tokens.replace(&file(&["old", "new"], "a.invalid")).unwrap();
        let [(caller, old), (_, new)] = ["Bearer old", "Bearer new"].map(|header| {
            let headers = http::HeaderMap::from_iter([(http::header::AUTHORIZATION, header.parse().unwrap())]);
            tokens.authenticate(&headers).unwrap()
        });
        let job = tokens.0.lock().unwrap().holders["ci"].0.revoked.clone();
        let repository = patchsleuth_domain::RepoSource::parse(b"https://a.invalid/r").unwrap();
        let admitted = || crate::Access::Everything.admit(&caller, &repository).is_ok();
        assert!(admitted());

        tokens.replace(&file(&["new"], "b.invalid")).unwrap();
        assert!(!admitted());
        assert_eq!([&old, &new, &job].map(CancellationToken::is_cancelled), [true, false, false]);
        tokens.replace("").unwrap();
        assert!(new.is_cancelled() && job.is_cancelled());
    }

    #[test]
    fn a_bad_file_changes_nothing_and_is_not_quoted() {
        let entry = |rest: &str| format!("[[token]]\nname = 'ci'\nrepositories = ['*']\n{rest}\n");
        let good = entry(&format!("sha256 = ['{}']", sha256(&[b"x"])));
        let tokens = Tokens::default();
        tokens.replace(&good).unwrap();
        for bad in [
            entry("sha256 = ['hunter2']"),
            entry("sha256 = 'hunter2'"),
            entry("secret = 'hunter2'"),
            entry("sha256 = hunter2"),
            entry(&format!("sha256 = ['{}']", sha256(&[]))),
            format!("{good}requests-per-second = nan"),
            good.replace('*', "git.invalid/*"),
            good.repeat(2),
        ] {
            assert!(!tokens.replace(&bad).unwrap_err().0.contains("hunter2"), "{bad}");
            assert!(tokens.caller("ci").is_some());
        }
    }
}
