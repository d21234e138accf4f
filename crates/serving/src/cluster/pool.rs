//! Tracks the healthy servers behind some host names. DNS lists them, and a health check gives each one's id.

use std::{
    collections::HashMap,
    net::SocketAddr,
    sync::{Arc, Once, RwLock, Weak},
    time::{Duration, Instant},
};

use futures::future::join_all;
use opentelemetry::KeyValue;
use patchsleuth_domain::Invalid;
use tokio::{sync::Mutex, time::timeout};
use tonic::Status;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::{Address, Connection, Dialer, MEMBER_HEADER, with_retry_delay};

const REFRESH: Duration = Duration::from_secs(2);
/// While no server is healthy, calls trigger a refresh themselves, at most this often.
const URGENT_REFRESH: Duration = Duration::from_millis(100);
/// The timeout of DNS lookups and health checks. It is long, because dropping a busy shard makes another index its
/// repositories.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Member {
    /// The id of a shard's data folder. An indexer and a retriever that share the folder have the same id.
    pub id: String,
    pub machine: SocketAddr,
    pub connection: Connection,
}

pub struct ServerPool {
    role: &'static str,
    names: Vec<Address>,
    dialer: Dialer,
    watching: Once,
    survey: Mutex<Survey>,
    /// The healthy servers, or the reason why there are none.
    members: RwLock<Result<Vec<Member>, String>>,
}

#[derive(Default)]
struct Survey {
    ended: Option<Instant>,
    machines: HashMap<Address, HashMap<SocketAddr, Connection>>,
}

impl ServerPool {
    /// `role` names the servers in errors and metrics. Nothing is contacted before the first call.
    pub fn new(role: &'static str, names: Vec<Address>, dialer: Dialer) -> Result<Arc<Self>, Invalid> {
        // Report invalid TLS settings at startup, instead of at the first call.
        names.iter().try_for_each(|name| dialer.connect(name).map(drop))?;
        let members = RwLock::new(Err(String::new()));
        Ok(Arc::new(Self { role, names, dialer, watching: Once::new(), survey: Mutex::default(), members }))
    }

    async fn watch(pool: Weak<Self>) {
        loop {
            tokio::time::sleep(REFRESH).await;
            let Some(pool) = pool.upgrade() else { return };
            pool.refresh().await;
        }
    }

    /// Returns at least one healthy server, or an error.
    pub(crate) async fn members(self: &Arc<Self>) -> Result<Vec<Member>, Status> {
        self.watching.call_once(|| drop(tokio::spawn(Self::watch(Arc::downgrade(self)))));
        if self.members.read().unwrap().is_err() {
            self.refresh().await;
        }
        let members = self.members.read().unwrap().clone();
        members.map_err(|cause| {
            with_retry_delay(Status::unavailable(format!("no {} answers: {cause}", self.role)), REFRESH)
        })
    }

    /// Leaves a server out until it passes a health check again.
    pub(crate) fn suspend(&self, member: &Member, failure: &Status) {
        tracing::warn!(role = self.role, machine = %member.machine, cause = failure.message(), "failing over");
        let mut members = self.members.write().unwrap();
        if let Ok(rest) = &mut *members {
            rest.retain(|other| other.machine != member.machine);
            if rest.is_empty() {
                *members = Err(failure.message().to_owned());
            }
        }
    }

    async fn refresh(&self) {
        let mut survey = self.survey.lock().await;
        if survey.ended.is_some_and(|ended| ended.elapsed() < URGENT_REFRESH) {
            return;
        }
        let mut cause = String::new();
        for name in &self.names {
            let machines = survey.machines.entry(name.clone()).or_default();
            // When DNS fails, the machines that it last named are probably still there.
            match timeout(PATIENCE, tokio::net::lookup_host((name.host(), name.port()))).await {
                Ok(Ok(found)) => {
                    let connect =
                        |at| Some((at, machines.get(&at).cloned().or_else(|| self.dialer.connect_at(name, at).ok())?));
                    *machines = found.filter_map(connect).collect();
                }
                _ => cause = format!("DNS has no address for {}", name.host()),
            }
        }
        let checks =
            survey.machines.values().flatten().map(|(machine, connection)| check(*machine, connection.clone()));
        let mut members = Vec::new();
        for checked in join_all(checks.collect::<Vec<_>>()).await {
            match checked {
                Ok(member) => members.push(member),
                Err(failure) => cause = failure,
            }
        }
        // One server may have several addresses.
        members.sort_by(|a, b| (&a.id, a.machine).cmp(&(&b.id, b.machine)));
        members.dedup_by(|a, b| a.id == b.id);
        self.publish(members, cause);
        survey.ended = Some(Instant::now());
    }

    fn publish(&self, members: Vec<Member>, cause: String) {
        let (role, count) = (self.role, members.len());
        let meter = patchsleuth_telemetry::meter();
        let gauge = meter.u64_gauge("patchsleuth.pool.members");
        gauge.with_description("Servers that answer").build().record(count as u64, &[KeyValue::new("role", role)]);
        let mut published = self.members.write().unwrap();
        if published.as_ref().map_or(0, Vec::len) != count {
            tracing::info!(role, count, "servers changed");
        }
        *published = if members.is_empty() { Err(cause) } else { Ok(members) };
    }
}

async fn check(machine: SocketAddr, connection: Connection) -> Result<Member, String> {
    let mut client = HealthClient::new(connection.clone());
    let answer = timeout(PATIENCE, client.check(HealthCheckRequest::default())).await;
    let answer = answer.map_err(|_| format!("{machine} is silent"))?.map_err(|failure| failure.message().to_owned())?;
    let id = answer.metadata().get(MEMBER_HEADER).and_then(|id| id.to_str().ok());
    Ok(Member { id: id.map_or_else(|| machine.to_string(), str::to_owned), machine, connection })
}
