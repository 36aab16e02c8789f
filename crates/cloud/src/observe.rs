//! Reads what there is of each stack, listing once a region, and changes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use alloy_host_diagnostic::Diagnostic;
use jiff::{SignedDuration, Timestamp};

use crate::api::fleet::{RemotePipeline, Tenant};
use crate::api::grafana::{Grafana, Instance, Policy, Stack, Status, Token};
use crate::clock;
use crate::code::Code;
use crate::credential::{self, Credential, LIFETIME, Purpose};
use crate::input::Wanted;
use crate::input::names::{HostName, Name, choices};
use crate::input::request::Request;
use crate::options::Selection;
use crate::record::{Record, Stored};
use crate::session::Session;
use crate::store::Entry;

/// How long a new token may take to be accepted.
const PROPAGATION_TIME: SignedDuration = SignedDuration::from_mins(5);

pub struct Observation<'a> {
    pub stacks: Vec<Observed<'a>>,
    /// The refusals of requests that have no usable stack.
    pub refusals: Vec<Diagnostic>,
    /// Whether a request that is not in the directory can be taken as removed.
    pub directory_is_ours: bool,
}

pub struct Observed<'a> {
    /// `None` once the request is removed.
    pub wanted: Option<&'a Wanted>,
    /// The stack's record. For a new stack it is blank, at revision 0.
    pub stored: Stored,
    /// The stack as it is now, or as recorded if it is not active or has no request.
    pub stack: Stack,
    /// Without a request, it is looked up only if its deletion is due.
    pub status: Status,
    /// The policies that have our names, whoever made them.
    pub policies: BTreeMap<Purpose, Policy>,
    /// Every token under those policies, and our tokens whose policy is gone.
    pub tokens: Vec<(Purpose, Token)>,
    /// By path: the stack's documents and its hosts' copies.
    pub documents: BTreeMap<String, Entry>,
    /// The paths of other documents in the stack's folder.
    pub strays: Vec<String>,
    /// The hosts whose access still exists. It is looked up only once the request is removed.
    pub granted: BTreeSet<HostName>,
    /// `None` where there is no token to look with, or no reason to.
    pub pipelines: Option<Result<Vec<RemotePipeline>, Diagnostic>>,
    /// Counted only before a deletion.
    pub active_collectors: usize,
}

/// One region's policies and tokens, indexed so that each stack finds its own at once.
struct Region {
    policies: HashMap<String, Policy>,
    /// The tokens, by the name of their policy.
    tokens: HashMap<String, Vec<Token>>,
}

impl Observed<'_> {
    pub fn document(&self, path: &str) -> Option<&serde_json::Value> {
        self.documents.get(path)?.data.as_ref()
    }

    /// The stored credential, if Grafana Cloud has its token and that has not expired.
    pub fn credential(&self, purpose: Purpose) -> Option<Credential> {
        let document = self.document(&self.stored.record.document_path(purpose))?;
        let mut credential = Credential::from_document(document)?;
        let policy = self.policies.get(&purpose)?;
        let (_, token) = self.tokens.iter().find(|(_, token)| {
            token.name == credential.token_name && token.access_policy_id == policy.id
        })?;
        credential.expires_at = self.expiry(token)?;
        (credential.expires_at > clock::now()).then_some(credential)
    }

    /// The earlier of the token's recorded and present expiry, as either may have been changed by hand.
    pub fn expiry(&self, token: &Token) -> Option<Timestamp> {
        let recorded = self.stored.record.tokens.get(&token.name).map(|token| token.expires_at);
        recorded.into_iter().chain(token.expires_at).min()
    }
}

pub fn tenant<'a>(stack: &'a Stack, credential: &'a Credential) -> Tenant<'a> {
    let token_is_new =
        credential.expires_at.duration_since(clock::now()) > LIFETIME - PROPAGATION_TIME;
    Tenant { stack, token: &credential.token, token_is_new }
}

/// Retained and deleted stacks need nothing more from `apply`, so only `status` asks for `closed`.
pub fn stacks<'a>(
    session: &'a Session,
    grafana: &Grafana,
    selection: &Selection,
    closed: bool,
) -> Result<Observation<'a>, Diagnostic> {
    let Session { inputs, progress, .. } = session;
    progress.set_message("reading the records");
    let records = session.records(selection)?;
    let instances = grafana.instances(&inputs.platform.organisation)?;
    let mut pairing = Pairing::new(&instances, records);
    let is_recorded = |wanted: &Wanted| pairing.live.contains_key(&wanted.request.name);
    let directory_is_ours = inputs.directory_is_marked || inputs.wanted.iter().any(is_recorded);

    let (mut stacks, mut refusals) = (Vec::new(), Vec::new());
    let mut observer = Observer { session, grafana, regions: HashMap::new() };
    session.begin("observing", inputs.wanted.len());
    for wanted in progress.wrap_iter(inputs.wanted.iter()) {
        let paired = pairing.claim(&wanted.request);
        if !selection.includes(&wanted.request.name) {
            continue;
        }
        let (instance, stored) = match paired {
            Ok(pair) => pair,
            Err(refusal) => {
                refusals.push(refusal);
                continue;
            }
        };
        let stack = match (instance.status, &stored) {
            (Status::Active, _) => grafana.stack(instance)?,
            (_, Some(stored)) if stored.record.stage.is_live() => Some(stored.record.stack.clone()),
            _ => None,
        };
        let Some(stack) = stack else {
            refusals.push(unusable(&wanted.request, instance.status));
            continue;
        };
        let blank = || Record::new(&inputs.platform, &wanted.request, stack.clone());
        let stored = stored.unwrap_or_else(|| Stored::unsaved(blank()));
        stacks.push(observer.stack(Some(wanted), stored, stack, instance.status)?);
    }
    for stored in pairing.records.into_values() {
        let Record { name, stage, stack, .. } = stored.record.clone();
        if selection.includes(&name) && (closed || !stage.is_closed()) {
            let status = if stage.is_due() { grafana.status(stack.id)? } else { Status::Active };
            stacks.push(observer.stack(None, stored, stack, status)?);
        }
    }
    Ok(Observation { stacks, refusals, directory_is_ours })
}

/// Matches each request with its stack and its record. Any record that is left has lost its request.
struct Pairing<'a> {
    instances: BTreeMap<&'a str, &'a Instance>,
    /// The records, by their stack's id.
    records: BTreeMap<u64, Stored>,
    /// The stack of each recorded request, and the other way round.
    live: HashMap<Name, u64>,
    owners: HashMap<u64, Name>,
}

impl<'a> Pairing<'a> {
    fn new(instances: &'a [Instance], records: Vec<Stored>) -> Self {
        let live = records.iter().map(|stored| &stored.record).filter(|r| r.stage.is_live());
        Self {
            instances: instances.iter().map(|instance| (&*instance.slug, instance)).collect(),
            owners: live.clone().map(|record| (record.stack.id, record.name.clone())).collect(),
            live: live.map(|record| (record.name.clone(), record.stack.id)).collect(),
            records: records.into_iter().map(|stored| (stored.record.stack.id, stored)).collect(),
        }
    }

    fn claim(&mut self, request: &Request) -> Result<(&'a Instance, Option<Stored>), Diagnostic> {
        let Request { name, stack, .. } = request;
        let refuse = |code: Code, message: String, help: String| {
            Err(request.source.at(&["stack"], code.error(message).help(help)))
        };
        let own = self.live.get(name).and_then(|id| self.records.remove(id));
        let Some(&instance) = self.instances.get(&**stack) else {
            let message = format!("the organisation has no stack `{stack}`, and none is created");
            return refuse(
                Code::UnknownStack,
                message,
                choices(stack, self.instances.keys().copied()),
            );
        };
        if let Some(own) = own {
            let Stack { id, slug, .. } = &own.record.stack;
            if *id == instance.id {
                return Ok((instance, Some(own)));
            }
            let message = format!("`{name}` was made for stack `{slug}` (id {id}), and can't move");
            return refuse(
                Code::ImmutableKey,
                message,
                "make a new request for the other stack".into(),
            );
        }
        if let Some(owner) = self.owners.get(&instance.id) {
            let message = format!("stack `{stack}` belongs to the request `{owner}`");
            let help =
                format!("a request can't be renamed: remove `{owner}`, apply, then add this");
            return refuse(Code::ImmutableKey, message, help);
        }
        Ok((instance, self.records.remove(&instance.id)))
    }
}

fn unusable(Request { stack, source, .. }: &Request, status: Status) -> Diagnostic {
    let error = if status == Status::Archived {
        Code::StackArchived
            .error(format!("stack `{stack}` is archived"))
            .help("have it restored, or request another")
    } else {
        let message = format!("stack `{stack}` lacks an https endpoint that hosts need");
        Code::UnknownStack.error(message).help(
            "it needs Prometheus, Loki, OTLP and Fleet Management: see the Grafana Cloud portal",
        )
    };
    source.at(&["stack"], error)
}

struct Observer<'a> {
    session: &'a Session,
    grafana: &'a Grafana,
    regions: HashMap<Name, Region>,
}

impl Observer<'_> {
    fn stack<'a>(
        &mut self,
        wanted: Option<&'a Wanted>,
        stored: Stored,
        stack: Stack,
        status: Status,
    ) -> Result<Observed<'a>, Diagnostic> {
        let mut observed = Observed {
            wanted,
            stored,
            stack,
            status,
            policies: BTreeMap::new(),
            tokens: Vec::new(),
            documents: BTreeMap::new(),
            strays: Vec::new(),
            granted: BTreeSet::new(),
            pipelines: None,
            active_collectors: 0,
        };
        self.access_policies(&mut observed)?;
        self.store(&mut observed)?;
        self.fleet(&mut observed);
        Ok(observed)
    }

    fn access_policies(&mut self, observed: &mut Observed) -> Result<(), Diagnostic> {
        let record = &observed.stored.record;
        if !self.regions.contains_key(&record.stack.region) {
            let region = Region::list(self.grafana, &record.stack.region)?;
            self.regions.insert(record.stack.region.clone(), region);
        }
        let Some(region) = self.regions.get_mut(&record.stack.region) else { return Ok(()) };
        for purpose in Purpose::ALL {
            let name = record.policy_name(purpose);
            observed.policies.extend(region.policies.remove(&name).map(|policy| (purpose, policy)));
            let tokens = region.tokens.remove(&name).unwrap_or_default();
            observed.tokens.extend(tokens.into_iter().map(|token| (purpose, token)));
        }
        Ok(())
    }

    fn store(&self, observed: &mut Observed) -> Result<(), Diagnostic> {
        let (store, record) = (&self.session.store, &observed.stored.record);
        let copies = record.hosts.values().flat_map(|host| host.access.copies());
        let own = Purpose::ALL.map(|purpose| record.document_path(purpose));
        for path in own.iter().cloned().chain(copies.map(|(_, path)| path)) {
            let entry = store.get(&path)?;
            if entry.data.as_ref().is_some_and(credential::is_newer) {
                let message = format!("{} was written by a newer alloy-host", store.show(&path));
                return Err(Code::StoreFailed.error(message).help("upgrade alloy-host"));
            }
            observed.documents.insert(path, entry);
        }
        if observed.wanted.is_none_or(|wanted| wanted.request.wants_deletion()) {
            let folder = record.documents_folder();
            let paths = store.list(&folder)?.into_iter().map(|name| format!("{folder}/{name}"));
            observed.strays = paths.filter(|path| !own.contains(path)).collect();
        }
        if observed.wanted.is_none() {
            for (name, host) in &record.hosts {
                if store.is_granted(&host.access)? {
                    observed.granted.insert(name.clone());
                }
            }
        }
        Ok(())
    }

    fn fleet(&self, observed: &mut Observed) {
        let record = &observed.stored.record;
        let is_deleting =
            observed.wanted.is_none() && record.stage.is_due() && !record.pipelines_deleted;
        if observed.status == Status::Active
            && (observed.wanted.is_some() || is_deleting)
            && let Some(credential) = observed.credential(Purpose::FleetSync)
        {
            let (fleet, tenant) = (&self.session.fleet, tenant(&observed.stack, &credential));
            let pipelines = fleet.pipelines(tenant);
            if is_deleting && pipelines.is_ok() {
                let collectors = fleet.collectors(tenant).unwrap_or_default();
                observed.active_collectors = collectors.iter().filter(|c| c.is_active()).count();
            }
            observed.pipelines = Some(pipelines);
        }
    }
}

impl Region {
    fn list(grafana: &Grafana, region: &Name) -> Result<Self, Diagnostic> {
        let policies = grafana.policies(region)?;
        let names: HashMap<_, _> =
            policies.iter().map(|policy| (&policy.id, &policy.name)).collect();
        let mut tokens: HashMap<_, Vec<_>> = HashMap::new();
        for token in grafana.tokens(region)? {
            // A token whose policy is gone still has the policy's name in its own.
            let stem = token.name.rsplit_once('-').map_or("", |(stem, _)| stem);
            let policy = names.get(&token.access_policy_id).map_or(stem, |name| name).to_owned();
            tokens.entry(policy).or_default().push(token);
        }
        let policies = policies.into_iter().map(|policy| (policy.name.clone(), policy)).collect();
        Ok(Self { policies, tokens })
    }
}
